import pytest

from firedamp.errors import InputError
from firedamp.site import load_site, parse_site
from firedamp.site.loader import parse_stored_site
from tests.support.mines import REAL_DATA, SMALL_SITE, needs_real_data, small_site


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("low_alarm", "low_alram", r"line 7: sensors.AIR.low_alram: unknown key. Did you mean 'low_alarm'\?"),
        ("baseline_s", "Baseline", r"line 5: Baseline: unknown key. Did you mean 'baseline_s'\?"),
        ("interval_s: 10", "interval_s: 0,5", r"line 4: interval_s: .*valid number.*'0,5'"),
        ("UTC", "Europe/Katowice", r"line 3: timezone: invalid timezone"),
        ("subsystem: operation, ", "", r"line 11: sensors.CUTTER.subsystem: this key is required"),
        ("alarm: 1.5, target", "alarm: 0.5, target", r"line 9: sensors.RETURN.alarm: 0.5 is below warning"),
        ("warning: 1.0, alarm: 1.5, target", "target", r"line 9: sensors.RETURN.target: a target needs"),
        ("alarm: 1.5, target", "alarm: nan, target", r"line 9: sensors.RETURN.alarm: .*finite"),
        ("[-5, 5]", "[0.8, 5]", r"line 7: sensors.AIR.low_alarm: 0.5 is outside the sensor's range"),
        ("FACE, RETURN]", "FACE, RETRUN]", r"line 12: airflow: 'RETRUN' is not a sensor. Did you mean 'RETURN'"),
        ("  BARO:", "  FACE:", r"line 10: 'FACE' is given twice"),
        ("resolution: 1}", "resolution: 1", r"line 12: not valid YAML"),
        ("  BARO:", "\tBARO:", r"line 10: not valid YAML.*Use plain spaces"),
        ("site: small", "site:\xa0small", r"not valid YAML.*Use plain spaces"),
        ("timezone: UTC", "timezone:", r"line 3: timezone: this key needs a value"),
        ("sensors:", "limits_confirmed: false\nsensors:", r"line 6: limits_confirmed: .*guessed"),
    ],
)
def test_an_error_names_the_key_and_the_line(old, new, said):
    with pytest.raises(InputError, match=said):
        parse_site(SMALL_SITE.replace(old, new))


def test_names_that_yaml_would_take_for_other_types_stay_names():
    assert parse_site(SMALL_SITE.replace("BARO", "NO").replace("CUTTER", "007")).names[-2:] == ("NO", "007")


def test_sensors_can_share_keys_through_an_anchor():
    text = SMALL_SITE.replace("FACE: {", "FACE: &meter {").replace(
        "airflow:", "  TAIL: {<<: *meter, alarm: 2}\nairflow:"
    )
    tail = parse_site(text).sensors["TAIL"]
    assert (tail.warning, tail.alarm) == (1.0, 2.0)


def test_a_key_in_the_file_wins_over_the_preset():
    site = small_site(preset="paper", risk={"early_level": 0.2})
    assert (site.risk.early_level, site.risk.high_level, site.network.min_rho) == (0.2, 0.55, 0.2)


@pytest.mark.parametrize(
    "text",
    [
        "a: " + "[" * 5000,
        "a: &a [*a]",
        "l0: &l0 [x]\n" + "".join(f"l{n + 1}: &l{n + 1} [{', '.join([f'*l{n}'] * 10)}]\n" for n in range(9)),
        "#" * 1_000_001,
    ],
    ids=["deep", "circular", "expanding", "long"],
)
def test_a_file_past_the_limits_is_refused(text):
    with pytest.raises(InputError, match=r"nested|larger"):
        parse_site(text)


def test_upstream_sensors_are_found_across_chains():
    site = small_site(airflow=[["FACE", "RETURN"], ["AIR", "FACE"]])
    assert site.upstream_of("RETURN") == ("FACE", "AIR")


@needs_real_data
def test_the_real_site_files_need_no_other_key():
    assert [len(load_site(path).targets) for path in sorted(REAL_DATA.glob("*/site.yaml"))] == [1, 3, 2]


@pytest.mark.parametrize(
    ("later", "today"),
    [
        ("seismic: {quiet_s: 60}\ndust: [1, 2]", ""),
        ("risk: {use_peaks: false, memory_s: 5, decay: 1}", "risk: {use_peaks: false}"),
        ("risk: {subsystem_weights: {methane: 2, seismic: 1}}", "risk: {subsystem_weights: {methane: 2}}"),
        ("alarms: {response_plan: {rising: Slow., red: Stop.}}", "alarms: {response_plan: {red: Stop.}}"),
        ("forecast: {model: oracle, most_epochs: 3}", "forecast: {most_epochs: 3}"),
        ("preset: paper\nforecast: {model: oracle}", "preset: paper"),
        ("files: {date_order: week-first}", ""),
    ],
)
def test_what_a_later_release_added_is_refused_when_published_and_skipped_when_stored(later, today):
    with pytest.raises(InputError):
        parse_site(SMALL_SITE + later)
    site, skipped = parse_stored_site(SMALL_SITE + later)
    assert site.model_dump() == parse_site(SMALL_SITE + today).model_dump()
    assert parse_site(SMALL_SITE + later, keeping=skipped).model_dump() == site.model_dump()


def test_a_sensor_of_a_later_subsystem_keeps_its_limits():
    site, skipped = parse_stored_site(SMALL_SITE.replace("FACE: {subsystem: methane", "FACE: {rise: 1, subsystem: co"))
    assert site.sensors["FACE"].limits == parse_site(SMALL_SITE).sensors["FACE"].limits
    assert skipped == {("sensors", "FACE", "rise"): "1", ("sensors", "FACE", "subsystem"): "co"}


def test_an_edit_may_keep_what_was_skipped_but_not_change_it_or_add_to_it():
    _, skipped = parse_stored_site(SMALL_SITE + "dust: 1")
    for edited in ("dust: 2", "dust: 1\nsmoke: 1"):
        with pytest.raises(InputError, match="unknown key"):
            parse_site(SMALL_SITE + edited, keeping=skipped)


def test_a_stored_file_is_never_mended_by_dropping_a_limit():
    with pytest.raises(InputError, match=r"sensors\.FACE\.warning"):
        parse_stored_site(SMALL_SITE.replace("warning: 1.0, alarm: 1.5}", "warning: high, alarm: 1.5}"))
