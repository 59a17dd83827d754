"""Exports in the shapes that historians and loggers write, through `init` and `analyze`."""

import csv
import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from firedamp.errors import InputError
from firedamp.schemas.frames import Quality
from firedamp.site import load_site
from firedamp_cli.main import main
from tests.files.test_init import confirmed, init
from tests.support.exports import read_path

CASES = Path(__file__).with_name("cases")


def read_case(name, **files):
    site = load_site(CASES / name / "site.yaml")
    site = site.model_copy(update={"files": site.files.model_copy(update=files)})
    return read_path(CASES / name / "input.csv", site)


def drafted(tmp_path, name):
    done = init(CASES / name / "input.csv", tmp_path / "site.yaml", "--timezone", "UTC")
    assert done.exit_code == 0, done.output
    return confirmed(tmp_path / "site.yaml")


def past_limits(result, site):
    return {
        (name, time[:16], value)
        for name, sensor in site.sensors.items()
        for time, value in zip(result.utc, result.of(name), strict=True)
        if sensor.warning and value and value >= sensor.warning
    }


def peak(sensor, first="2024-03-19T14:05", second="2024-03-19T14:06"):
    return {(sensor, first, 1.72), (sensor, second, 1.64)}


# By case: the gas under its own site file, and under a draft if that differs.
GAS = {
    "ampm-spanish": [peak("CH4_A")],
    "empty-rows-first": [peak("CH4_A")],
    "long-extra-numbers": [peak("CH4_A")],
    "long-row-per-station": [peak("Return"), peak("Return ch4")],
    "midnight-timestamp": [peak("CH4_A", "2024-03-19T00:00", "2024-03-20T00:00")],
    "offset-in-title": [peak("CH4_A", "2024-07-19T13:05", "2024-07-19T13:06")],
    "ppm-units": [set()],
    "repeated-header-init": [peak("CH4_A")],
    "repeated-title": [peak("CH4_A")],
    "space-aligned": [peak("CH4_A")],
    "time-per-sensor": [peak(name, "2024-03-19T14:25", "2024-03-19T14:30") for name in ("CH4_B", "CH4_B ValueY")],
}


@pytest.mark.parametrize("name", GAS)
def test_the_same_gas_is_found_under_the_site_file_and_under_a_draft(tmp_path, name):
    for site, gas in ((load_site(CASES / name / "site.yaml"), GAS[name][0]), (drafted(tmp_path, name), GAS[name][-1])):
        result = read_path(CASES / name / "input.csv", site)
        assert past_limits(result, site) == gas
        report = result.report
        assert (report.problems, report.repeats, report.missing_sensors) == ([], 0, [])
        assert all(sum(value is not None for value in result.of(sensor)) == 12 for sensor in site.names)


def test_a_second_key_is_named_and_a_draft_keeps_its_meters_apart(tmp_path):
    with pytest.raises(InputError, match=r"column 'quantity'.*\[meter, quantity\]"):
        read_case("long-two-keys")
    site = drafted(tmp_path, "long-two-keys")
    assert {name: sensor.subsystem for name, sensor in site.sensors.items()} == {
        f"CH4_{meter} {quantity}": subsystem
        for meter in "AB"
        for quantity, subsystem in (("ch4", "methane"), ("temp", "environment"))
    }
    assert past_limits(read_path(CASES / "long-two-keys/input.csv", site), site) == peak("CH4_A ch4")


def test_a_validity_column_is_asked_about_and_can_be_mapped(tmp_path):
    with pytest.raises(InputError, match=r"'Validity' seems to say .* holds 0, 1"):
        read_case("validity-flag")
    result = read_case("validity-flag", validity={"Validity": (1,)})
    assert result.frames.quality[0].tolist() == [Quality.GOOD] * 3 + [Quality.BAD] * 7 + [Quality.GOOD] * 2
    assert not read_case("validity-flag", validity={"Validity": "ignore"}).frames.quality.any()

    export, out = CASES / "validity-flag/input.csv", tmp_path / "site.yaml"
    assert "--validity" in init(export, out).output
    assert init(export, out, "--validity", "Validity=1").exit_code == 0
    assert read_path(export, confirmed(out)).frames.quality.tolist() == result.frames.quality.tolist()


def test_a_stated_unit_is_drafted_with_limits_in_it(tmp_path):
    sensor = drafted(tmp_path, "ppm-units").sensors["CH4_A"]
    assert (sensor.unit, sensor.warning, sensor.alarm) == ("ppm", 10_000, 15_000)


def test_each_gas_gets_limits_in_the_direction_of_its_hazard(tmp_path):
    sensors = drafted(tmp_path, "other-gases").sensors
    assert {name: it.gas for name, it in sensors.items() if it.gas} == {"TG_CO": "co", "TG_O2": "o2", "TG_CO2": "co2"}
    assert {name: (it.unit, it.low_warning, it.warning) for name, it in sensors.items()} == {
        "TG_CH4": ("%", None, 1.0),
        "TG_CO": ("ppm", None, 24),
        "TG_O2": ("%", 19.5, None),
        "TG_CO2": ("%", None, 0.5),
        "TG_Vel": ("m/s", 1.0, None),
        "TG_Q": ("m3/min", 900, None),
        "MG_CH4": ("%LEL", None, 20),
        "Fan_Run": ("", None, None),
    }


def analyzed(tmp_path, name):
    folder = CASES / name
    options = "--site", folder / "site.yaml", "--out", tmp_path, "--no-forecast"
    done = CliRunner().invoke(main, ["analyze", *map(str, (folder / "input.csv", *options))])
    assert done.exit_code == 0, done.output
    with (tmp_path / "exceedances.csv").open(encoding="utf-8-sig") as register:
        return list(csv.DictReader(register)), json.loads((tmp_path / "summary.json").read_text())


def test_a_fault_code_is_neither_gas_nor_a_gas_test(tmp_path):
    exceedances, summary = analyzed(tmp_path, "fault-code-as-gas-test")
    assert [row["sensor"] for row in exceedances] == ["CH4_A"]
    assert "gas_test" not in json.dumps(summary)
    assert read_case("fault-code-as-gas-test").frames.quality[1, 9] == Quality.UNREADABLE


def test_a_widened_float_reaches_its_limit(tmp_path):
    [row], _ = analyzed(tmp_path, "widened-float")
    assert (row["severity"], row["start"][11:16]) == ("warning", "14:05")
