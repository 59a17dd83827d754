"""firedamp init"""

import pytest
from click.testing import CliRunner

from firedamp.errors import InputError
from firedamp.site import load_site, parse_site
from firedamp_cli.main import main
from tests.support.exports import read_path
from tests.support.mines import REAL_DATA, needs_real_data

EXPORT = "Czas;CH4 wylot [%];MM1;AN2;x: y #1;NO;Uwagi\n" + "".join(
    f"06/01/2020 00:{minute:02}:00;0,{5 + minute % 2};0,2{minute % 2};2,{minute % 3};1010;{minute % 2};ok\n"
    for minute in range(20)
)


def init(export, out, *options):
    return CliRunner().invoke(main, ["init", str(export), "--out", str(out), *options])


def confirmed(path):
    return parse_site(path.read_text(encoding="utf-8").replace("limits_confirmed: false", "limits_confirmed: true"))


def test_a_draft_runs_only_once_its_limits_are_confirmed(tmp_path):
    export, out = tmp_path / "Ściana 3.csv", tmp_path / "site.yaml"
    export.write_text(EXPORT, encoding="utf-8")
    refused = init(export, out)
    assert (refused.exit_code, "--date-order" in refused.output, out.exists()) == (1, True, False)

    assert init(export, out, "--date-order", "day-first", "--timezone", "Europe/Warsaw").exit_code == 0
    with pytest.raises(InputError, match="limits in this file were guessed"):
        load_site(out)
    assert "no numbers: Uwagi" in out.read_text(encoding="utf-8")

    site = confirmed(out)
    assert (site.site, site.timezone.key, site.interval_s, site.targets) == (
        "Ściana-3",
        "Europe/Warsaw",
        60,
        ("CH4 wylot",),
    )
    assert {name: (sensor.subsystem, sensor.resolution) for name, sensor in site.sensors.items()} == {
        "CH4 wylot": ("methane", 0.1),
        "MM1": ("methane", 0.01),
        "AN2": ("ventilation", 0.1),
        "x: y #1": ("environment", None),
        "NO": ("operation", 1),
    }
    result = read_path(export, site)
    assert (result.utc[0], result.report.missing_sensors) == ("2020-01-05T23:00:00.000", [])


def test_a_long_file_is_drafted_with_each_sensors_own_pace(tmp_path):
    paces = {"MM1": 10, "MM2": 10, "BA1": 600}
    rows = (f"{1_578_268_800 + at},{name},0.4\n" for name, pace in paces.items() for at in range(0, 7200, pace))
    (tmp_path / "long.csv").write_text("t,point,level\n" + "".join(rows))
    assert init(tmp_path / "long.csv", tmp_path / "site.yaml").exit_code == 0
    site = confirmed(tmp_path / "site.yaml")
    assert (site.names, site.interval_s, site.silent_after_ms("BA1")) == (tuple(paces), 10, 2_400_000)


def test_an_existing_file_is_never_overwritten(tmp_path):
    (tmp_path / "export.csv").write_text(EXPORT, encoding="utf-8")
    (tmp_path / "site.yaml").write_text("mine")
    assert "exists already" in init(tmp_path / "export.csv", tmp_path / "site.yaml").output
    assert (tmp_path / "site.yaml").read_text() == "mine"


def test_an_unknown_zone_is_refused(tmp_path):
    assert "'Mars' is not a time zone" in init(tmp_path, tmp_path / "site.yaml", "--timezone", "Mars").output


@needs_real_data
@pytest.mark.parametrize("name", ["longwall-30s", "working-faces-15s"])
def test_drafts_of_real_files_agree_with_their_site_files(tmp_path, name):
    assert init(REAL_DATA / name, tmp_path / "site.yaml").exit_code == 0
    drafted, real = confirmed(tmp_path / "site.yaml"), load_site(REAL_DATA / name / "site.yaml")
    assert drafted.interval_s == pytest.approx(real.interval_s, abs=1)
    assert {name: sensor.subsystem for name, sensor in drafted.sensors.items()} == {
        name: sensor.subsystem for name, sensor in real.sensors.items()
    }
