"""Exported findings, as `train`, `evaluate` and `analyze` take them."""

import csv
import json
from datetime import datetime

import numpy as np
import pytest
from click.testing import CliRunner

from firedamp.errors import InputError
from firedamp.schemas.blocks import join
from firedamp.schemas.frames import Quality
from firedamp_cli.main import main
from firedamp_ingest.files import open_export
from firedamp_ingest.files.exclusions import Exclusion, Exclusions
from firedamp_ingest.files.findings_file import read_findings
from firedamp_presentation.sheets import Sheet, to_csv, to_xlsx
from firedamp_reporting_api.times import format_time
from tests.support.mines import SMALL_SITE, START_MS, sensors_with, small_site
from tests.support.results import gas

ID = "small-RETURN-high-20200106T002010Z"
EXPORTED = (
    "site,sensor,start_utc,end_utc,peak,cause,status,suggested,action,who,signed_utc,exceedance_id\r\n"
    f'small,RETURN,2020-01-06T00:20:10Z,2020-01-06T00:21:20Z,2.2,gas_test,confirmed,,"Zażółć, ""a"";\nb",ewa,,{ID}\r\n'
    "small,RETURN,2020-01-06T00:53:20Z,2020-01-06T00:54:50Z,1.2,meter_fault,unconfirmed,,Looks odd,jan,,\r\n"
    "small,FACE,2020-01-06T00:53:20Z,2020-01-06T00:54:50Z,1.2,cutting,signed,,Slowed,jan,,\r\n"
)
METHANE = gas((0.4, 120), (0.9, 1), (2.2, 8), (0.9, 1), (0.4, 190), (1.2, 10), (0.4, 90))
TESTED = ("RETURN", START_MS + 1_210_000, START_MS + 1_280_000, "gas_test")
WARSAW = small_site(timezone="Europe/Warsaw")
BY_HAND = "Sensor,Start,End,Cause\nreturn,{},{},Gas test\n"


def saved_again(*times):
    text = EXPORTED.replace("2020-01-06T00:20:10Z", times[0]).replace("2020-01-06T00:21:20Z", times[1])
    rows = csv.reader(text.splitlines(keepends=True))
    return "Findings;;\r\n\r\n" + "".join(
        ";".join(to_csv([[it or " "]]).strip() for it in row) + "\r\n" for row in rows
    )


def read(tmp_path, content):
    (file := tmp_path / "findings").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_findings(file, WARSAW)


def write_readings(folder, values):
    rows = [(format_time(START_MS + 10_000 * index), value, 0.3, 2.0) for index, value in enumerate(values.tolist())]
    (folder / "readings.csv").write_text(to_csv([("time", "RETURN", "FACE", "AIR"), *rows]))
    return folder / "readings.csv"


@pytest.mark.parametrize(
    "content",
    [
        EXPORTED,
        EXPORTED.encode("utf-16"),
        saved_again("06.01.2020 00:20:10", "06.01.2020 00:21:20").encode("cp1250"),
        saved_again("1/6/2020 12:20:10 AM", "1/6/2020 12:21:20 AM"),
        saved_again("43836.0140046296", "43836.0148148148"),
        EXPORTED.replace("small,RETURN", "small,43831"),
        BY_HAND.format("2020-01-06 01:20:10", "2020-01-06 01:21:20"),
        to_xlsx(
            [
                Sheet(
                    "A",
                    ("sensor", "start_utc", "end_utc", "cause"),
                    [("RETURN", *(datetime.fromisoformat(format_time(ms)) for ms in TESTED[1:3]), "gas_test")],
                )
            ]
        ),
    ],
    ids=["as exported", "utf-16", "Polish", "American", "serial days", "mangled tag", "site's clock", "xlsx"],
)
def test_the_file_reads_the_same_however_it_was_saved(tmp_path, content):
    assert [it[:4] for it in read(tmp_path, content).excluded] == [TESTED]


def test_a_span_whose_seconds_were_dropped_still_covers_its_exceedance(tmp_path):
    (span,) = read(tmp_path, saved_again("2020/1/6 0:20", "2020/1/6 0:21")).excluded
    assert span.start_ms == TESTED[1] and span.end_ms <= TESTED[2] <= span.end_ms + span.rounding_ms


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("time,RETURN\n2020-01-06T00:00:00Z,0.4\n", "holds no findings"),
        (EXPORTED.replace("small,", "other,"), "line 2: this is a finding of the site 'other'"),
        (EXPORTED.replace("meter_fault", "meter_falt"), "line 4: the cause is 'meter_falt'"),
        (EXPORTED.replace("T00:20:10Z", "T01:20:10Z"), "the exceedance_id says 20200106T002010Z"),
        (EXPORTED.replace('b",', "b,"), "Check its quotes"),
        (f"{EXPORTED}small,RETURN,,,,cutting,signed,,,,,{ID}", "line 6: line 2 has another finding"),
        (BY_HAND.format("06/01/2020 01:20", "06/01/2020 01:21"), "more than one way"),
        (BY_HAND.format("2020-01-06", "2020-01-06"), "Write a time"),
        (BY_HAND.format("2020-10-25 02:20", "2020-10-25 02:21"), "twice"),
        (BY_HAND.format("2020-01-06 01:20", "2020-01-05 01:21"), "before the start"),
    ],
)
def test_what_could_be_misread_is_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


@pytest.mark.parametrize(
    ("changes_only", "marked"), [(False, [*range(115, 131), *range(132, 135)]), (True, [*range(115, 129)])]
)
def test_the_rise_and_fall_are_unknown_too_but_no_other_exceedance_is(tmp_path, changes_only, marked):
    site = small_site(sensors=sensors_with(RETURN={"changes_only": changes_only}))
    values = np.where(np.arange(len(METHANE)) == 131, 1.6, METHANE)
    export = open_export(write_readings(tmp_path, values), site, exclusions=Exclusions(site, [Exclusion(*TESTED, 2)]))
    rows, columns = np.nonzero(join(list(export.blocks())).quality == Quality.CALIBRATION)
    assert set(rows) == {site.rows["RETURN"]} and columns.tolist() == marked


def test_analyze_keeps_a_confirmed_gas_test_in_the_register_and_out_of_the_verdict(tmp_path):
    (tmp_path / "site.yaml").write_text(SMALL_SITE)
    (tmp_path / "findings.csv").write_text(EXPORTED, "utf-8")
    options = {"--site": "site.yaml", "--out": "out", "--findings": "findings.csv"}
    arguments = [str(part) for name, path in options.items() for part in (name, tmp_path / path)]
    done = CliRunner().invoke(main, ["analyze", str(write_readings(tmp_path, METHANE)), "--no-forecast", *arguments])
    assert "1 event, 0 of them at the alarm limit." in done.output
    assert "1 gas test or meter fault counted as unknown time" in done.output and "counted as gas: 1." in done.output
    register = csv.DictReader((tmp_path / "out" / "exceedances.csv").read_text().splitlines())
    assert [(row["peak"], row["finding"]) for row in register] == [("2.2", "gas_test"), ("1.2", "")]
    assert json.loads((tmp_path / "out" / "summary.json").read_text())["unobserved_s"]["RETURN"] >= 190
    assert "Gas test, confirmed: not counted as gas" in (tmp_path / "out" / "report.html").read_text("utf-8")
