"""Gases, derived sensors and rules in the site file."""

import pytest

from firedamp.alarms.out_of_service import is_silenced
from firedamp.errors import InputError
from firedamp.site import Sensor, Site, parse_site
from firedamp.site.loader import parse_stored_site
from firedamp_reporting_api.actions.calibration import highest_test_gas

TEXT = """site: small
timezone: UTC
interval_s: 10
baseline_s: 600
sensors:
  AIR: {subsystem: ventilation, unit: m/s}
  RETURN: {subsystem: methane, range: [0, 5], warning: 1.0, target: true}
  CO: {subsystem: atmosphere, gas: co, warning: 26}
  O2: {gas: o2, low_warning: 20}
derived:
  MAKE: {kind: methane_make, gas: RETURN, air: AIR, area_m2: 12, warning: 20}
  GRAHAM: {kind: grahams_ratio, co: CO, o2: O2}
rules:
  - name: Level 2
    when:
      - {sensor: RETURN, at_least: 0.8}
      - {sensor: MAKE, rises_by: 3, within_s: 600}
    for_s: 900
  - {name: Level 3, when: [{sensor: GRAHAM, at_least: 1}], severity: alarm}
"""


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("gas: co,", "gas: c0,", r"line 8: sensors.CO.gas: .*'co'"),
        ("atmosphere", "methane", r"line 8: .*belongs to 'atmosphere'"),
        ("warning: 26", "unit: '%LEL'", r"line 8: .*in ppm or %"),
        ("warning: 26", "warning: 26, target: true", r"line 8: .*about methane"),
        ("low_warning: 20", "warning: 19", r"line 9: .*use low_warning"),
        ("ventilation", "derived", r"line 6: .*section 'derived'"),
        ("methane_make", "make", r"line 11: derived.MAKE.kind"),
        ("gas: RETURN", "gas: RETRUN", r"line 11: .*Did you mean 'RETURN'"),
        ("gas: RETURN", "gas: CO", r"line 11: .*not a sensor of the methane subsystem"),
        ("air: AIR", "air: MAKE", r"line 11: .*cannot be this input"),
        ("area_m2: 12, ", "", r"line 11: .*area of its roadway"),
        ("m/s", "m3/s", r"line 11: .*leave the area out"),
        ("m/s", "Pa", r"line 11: .*not a ventilation sensor in m/s"),
        ("12, warning: 20", "12, warning: 20, alarm: 10", r"line 11: derived.MAKE.alarm: 10 is below warning"),
        ("12, warning: 20", "12, unit: L/s", r"line 11: .*is in m³/min"),
        (", o2: O2", "", r"line 12: derived.GRAHAM.o2: .*needs this key"),
        ("o2: O2", "o2: O2, air: AIR", r"line 12: .*no such input"),
        ("  GRAHAM:", "  AIR:", r"line 12: .*already has this name"),
        ("derived:", "airflow: [[AIR, MAKE]]\nderived:", r"line 10: airflow: 'MAKE' is not a sensor"),
        ("sensor: MAKE", "sensor: MAEK", r"line 17: rules.0.when.1.sensor: .*Did you mean 'MAKE'"),
        ("at_least: 0.8", "above: 0.8", r"line 16: .*unknown key"),
        (", at_least: 0.8", "", r"line 16: .*say what to test"),
        ("at_least: 0.8", "at_least: 8", r"line 16: .*no good reading of RETURN"),
        ("at_least: 0.8", "at_least: 0.8, at_most: 0.5", r"line 16: .*at least 0.8 and at most 0.5"),
        ("at_least: 0.8", "at_least: 0.8, within_s: 60", r"line 16: .*use for_s"),
        (", within_s: 600", "", r"line 17: .*within_s"),
        ("within_s: 600", "within_s: 5", r"line 17: .*between readings"),
        ("for_s: 900", "for_s: -1", r"line 18: rules.0.for_s"),
        ("Level 3", "Level 2", r"line 19: .*already called"),
        ("severity: alarm", "severity: red", r"line 19: rules.1.severity"),
        ("[{sensor: GRAHAM, at_least: 1}]", "[]", r"line 19: rules.1.when"),
    ],
)
def test_a_mistake_is_refused_with_its_line(old, new, said):
    assert old in TEXT
    with pytest.raises(InputError, match=said):
        parse_site(TEXT.replace(old, new))


def test_derived_sensors_follow_the_meters_and_are_written_back_apart():
    site = parse_site(TEXT)
    assert site.names == (*site.measured.names, "MAKE", "GRAHAM") and site.sensors["MAKE"].high_limit.warning == 20
    assert Site.model_validate(site.model_dump(mode="json", exclude_unset=True)).sensors == site.sensors


def test_a_later_kind_costs_only_what_uses_it():
    text = TEXT.replace("methane_make", "later_kind")
    site, skipped = parse_stored_site(text)
    assert (list(site.derived), [rule.name for rule in site.rules]) == (["GRAHAM"], ["Level 3"])
    assert parse_site(text, keeping=skipped) == site


def test_what_rests_on_a_meter_is_out_of_service_with_it():
    site = parse_site(TEXT)
    alarms = [("limit", "MAKE", "high"), ("rule", "RETURN", "met/Level 2"), ("rule", "GRAHAM", "met/Level 3")]
    assert [is_silenced(site, {"AIR"}, *alarm) for alarm in alarms] == [True, True, False]


def test_a_gas_has_its_unit_and_direction():
    co, oxygen = (parse_site(TEXT).sensors[name] for name in ("CO", "O2"))
    assert (co.unit, co.hazard, oxygen.unit, oxygen.hazard) == ("ppm", "high", "%", "low")
    assert 20 + oxygen.clearing_margin(20) < 20.9  # fresh air ends its alarm


@pytest.mark.parametrize(("unit", "one_percent"), [("", 1), ("%CH4", 1), ("ppm", 10_000), ("% LEL", 20)])
def test_figures_for_methane_follow_its_unit(unit, one_percent):
    sensor = Sensor(subsystem="methane", unit=unit, warning=one_percent)
    assert (sensor.valid_range[0], highest_test_gas(sensor)) == (-0.5 * one_percent, 3 * one_percent)
