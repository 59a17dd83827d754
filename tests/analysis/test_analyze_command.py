import json

import networkx as nx
import polars as pl
import pytest
from click.testing import CliRunner

from firedamp_cli.main import main
from firedamp_ingest.files.archives import NOT_DATA
from tests.support.mines import REAL_DATA, SMALL_SITE, needs_real_data

READINGS = """time,AIR,FACE,RETURN,BARO,CUTTER,DUST
2020-01-06T00:00:00Z,2,0.3,0.4,1010,0,1
2020-01-06T00:00:10Z,2,oops,1.6,1010,0,1
not a time,2,0.3,0.4,1010,0,1
2020-01-06T00:10:00Z,0.9,0.3,0.4,1010,0,1
"""


def analyze(file, site, out, *options):
    return CliRunner().invoke(main, ["analyze", str(file), "--site", str(site), "--out", str(out), *options])


@pytest.fixture
def small(tmp_path):
    def run(readings=READINGS, site=SMALL_SITE):
        (tmp_path / "readings.csv").write_text(readings)
        (tmp_path / "site.yaml").write_text(site)
        return analyze(tmp_path / "readings.csv", tmp_path / "site.yaml", tmp_path / "out")

    return run


def summary_of(folder):
    return json.loads((folder / "summary.json").read_text())


def test_a_small_file_gives_every_output(small, tmp_path):
    result, out = small(), tmp_path / "out"
    assert result.exit_code == 0, result.output
    assert "DUST" in result.output and "line 4" in result.output
    summary = summary_of(out)
    assert [summary[key] for key in ("rows_read", "rows_rejected", "events", "complete")] == [4, 1, 1, True]
    assert summary["unobserved_s"]["RETURN"] == 580
    assert pl.read_csv(out / "exceedances.csv").select("sensor", "start", "end", "severity", "peak").rows() == [
        ("RETURN", "2020-01-06T00:00:10Z", "2020-01-06T00:00:10Z", "alarm", 1.6),
        ("AIR", "2020-01-06T00:10:00Z", "2020-01-06T00:10:00Z", "warning", 0.9),
    ]
    risk = pl.read_parquet(out / "risk.parquet")
    assert risk["time"].dtype.time_zone == "UTC"
    assert risk["stage"].to_list() == [None, 3, None]
    assert pl.read_csv(out / "edges.csv").columns[:6] == ["event_id", "source", "target", "rho", "lag", "weight"]
    assert pl.read_parquet(out / "forecasts.parquet").columns[:6] == [
        "time",
        "sensor",
        "step",
        "mean",
        "lower",
        "upper",
    ]
    assert "RETURN" in (out / "report.html").read_text()


def test_results_in_the_folder_of_exports_are_not_read_as_readings(small, tmp_path):
    assert small().exit_code == 0
    again = analyze(tmp_path, tmp_path / "site.yaml", tmp_path / "out")
    assert again.exit_code == 0, again.output
    assert summary_of(tmp_path / "out")["rows_read"] == 4
    assert [path.name for path in (tmp_path / "out").rglob("*.*") if not NOT_DATA.search(path.name)] == []


def test_each_event_has_a_graphml_file_and_those_of_an_earlier_run_go(small, tmp_path):
    folder = tmp_path / "out" / "networks"
    folder.mkdir(parents=True)
    for name in ("earlier.graphml", "notes.txt"):
        (folder / name).touch()
    assert small().exit_code == 0
    (event_id,) = pl.read_csv(tmp_path / "out" / "events.csv")["event_id"]
    assert {path.name for path in folder.iterdir()} == {f"{event_id}.graphml", "notes.txt"}
    assert nx.read_graphml(folder / f"{event_id}.graphml").graph["event_id"] == event_id


@pytest.mark.parametrize(
    "changes",
    [
        {"readings": READINGS.replace("RETURN", "OTHER")},
        {"readings": READINGS.replace("1.6", "0.4").replace("not a time,2,0.3", "not a time,2,1.7")},
        {"site": SMALL_SITE.replace(", warning: 1.0, alarm: 1.5", "").replace(", target: true", "")},
    ],
    ids=["a sensor with limits is missing", "gas in a rejected row", "no methane limits"],
)
def test_an_incomplete_result_never_reads_as_no_events(small, tmp_path, changes):
    result = small(**changes)
    assert result.output.startswith("Incomplete")
    assert "0 events" not in result.output
    assert summary_of(tmp_path / "out")["complete"] is False
    assert "Incomplete" in (tmp_path / "out" / "report.html").read_text()


@pytest.mark.parametrize("readings", ["", "time,FACE\n", "time,FACE\nnever,1\n"])
def test_a_file_without_readings_gets_a_message_and_spares_earlier_results(small, tmp_path, readings):
    small()
    before = {path: path.is_file() and path.read_bytes() for path in (tmp_path / "out").rglob("*")}
    result = small(readings)
    assert (result.exit_code, result.output[:6]) == (1, "Error:")
    assert {path: path.is_file() and path.read_bytes() for path in (tmp_path / "out").rglob("*")} == before


@needs_real_data
@pytest.mark.parametrize(
    ("file", "events", "alarms", "complete"),
    [
        ("longwall-30s/readings.csv", 33, 12, True),
        ("working-faces-15s/readings.csv", 0, 0, True),
        ("silesia-2014/rise-1hz.csv", 1, 0, False),
    ],
)
def test_real_mines(tmp_path, file, events, alarms, complete):
    result = analyze(REAL_DATA / file, (REAL_DATA / file).with_name("site.yaml"), tmp_path, "--no-forecast")
    assert result.exit_code == 0, result.output
    summary = summary_of(tmp_path)
    assert (summary["events"], summary["alarm_events"], summary["complete"]) == (events, alarms, complete)
    assert summary["warning_share"] < 0.2 or not complete


@needs_real_data
def test_gas_tests_in_real_fragments_are_labelled(tmp_path):
    folder = REAL_DATA / "silesia-2014"
    assert analyze(folder / "fragments-1hz.csv", folder / "site.yaml", tmp_path).exit_code == 0
    assert "likely_gas_test" in pl.read_csv(tmp_path / "exceedances.csv")["label"]
