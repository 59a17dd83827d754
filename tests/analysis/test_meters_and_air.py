"""Suspect meters, lost air, falling pressure and the gas-test label."""

import csv
from datetime import datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from firedamp.runtime.stage import Setup
from firedamp.schemas.advisories import Advisory
from firedamp.schemas.blocks import join, take
from firedamp.schemas.control import MeterChanged, SuspicionCleared
from firedamp.schemas.detections import Exceedance
from firedamp.site import parse_site
from firedamp_cli.analysis.run import analyze
from firedamp_event_detector.stage import EventDetector
from firedamp_ingest.files import open_export
from firedamp_lab.simulator import Disturbance, draw_plan, simulate
from tests.support.contract import check_contract, only, run
from tests.support.mines import REAL_DATA, START_MS, frames_of, needs_real_data, sensors_with, small_site
from tests.support.working_face import COVERS, working_face

SITE = small_site(interval_s=60, sensors=sensors_with(FACE={"resolution": 0.01}))


def advisories(site, *messages):
    """Kind, sensor, and the minutes at which each began and ended."""
    said = only(Advisory, run(EventDetector(Setup(site)), messages))
    return [
        (it.kind, it.sensor, (it.start_ms - START_MS) // 60_000, (it.at_ms - START_MS) // 60_000)
        for it in said
        if not it.ongoing
    ]


def covered(cover, sensor="RETURN", start=600, end=1200, minutes=1500):
    series = working_face(minutes)
    series[sensor][start:end] = COVERS[cover](series[sensor][start:end], SITE.sensors[sensor].resolution)
    return frames_of(SITE, **series)


def test_a_healthy_face_raises_nothing_whether_it_works_or_rests():
    series = working_face(1500)
    for name, level in {"FACE": 0.3, "RETURN": 0.7, "CUTTER": 0}.items():
        series[name][600:1200] = level
    assert advisories(SITE, frames_of(SITE, **series)) == []


@pytest.mark.parametrize("sensor", ["FACE", "RETURN"])
@pytest.mark.parametrize("cover", COVERS)
def test_a_covered_meter_is_suspect_once_for_as_long_as_it_is_covered(cover, sensor):
    [(kind, blamed, start, end)] = advisories(SITE, covered(cover, sensor))
    assert (kind, blamed) == ("suspect_meter", sensor)
    assert 600 < start <= 780 and 1200 <= end <= 1320


def test_a_cover_is_never_learned_as_normal():
    [(*_, end)] = advisories(SITE, covered("40%", end=7000, minutes=7000))
    assert end == 6999


def test_a_meter_that_reads_high_does_not_put_the_blame_on_its_neighbour():
    series = working_face(1500)
    series["FACE"][600:] *= 2.5
    assert advisories(SITE, frames_of(SITE, **series)) == []


@pytest.mark.parametrize("cover", ["40%", "held"])
def test_a_cleared_meter_that_is_still_covered_becomes_suspect_again(cover):
    frames = covered(cover)
    parts = take(frames, slice(850)), SuspicionCleared(sensor="RETURN"), take(frames, slice(850, None))
    (*_, cleared), (_, _, again, _) = advisories(SITE, *parts)
    assert cleared == 849 and 900 < again <= 1030


def test_a_meter_that_was_moved_is_learned_afresh():
    frames = covered("40%", end=1500)
    parts = take(frames, slice(850)), MeterChanged(sensor="RETURN"), take(frames, slice(850, None))
    assert [end for *_, end in advisories(SITE, *parts)] == [849]


@pytest.mark.parametrize(("level", "found"), [(-0.1, []), (-0.2, [("suspect_meter", "RETURN", 89, 209)])])
def test_a_meter_more_than_a_step_below_zero_is_suspect(level, found):
    assert advisories(SITE, frames_of(SITE, RETURN=[0.0] * 60 + [level] * 120 + [0.0] * 60)) == found


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("left", "minutes", "found"), [(1.5, 240, [(62, 305)]), (-1, 3, [(62, 68)]), (1.0, 1, []), (1.6, 240, [])]
)
def test_air_a_quarter_under_its_normal_for_two_minutes_is_lost(left, minutes, found, sign):
    air = sign * np.array([2.0] * 60 + [left] * minutes + [2.0] * 60)
    assert advisories(SITE, frames_of(SITE, AIR=air)) == [("air_loss", "AIR", *span) for span in found]


@pytest.mark.parametrize(("left", "end"), [(1.2, 62 + 1440), (0.0, 2059)])
def test_less_air_is_the_normal_after_a_day_but_no_air_never_is(left, end):
    assert advisories(SITE, frames_of(SITE, AIR=[2.0] * 60 + [left] * 2000)) == [("air_loss", "AIR", 62, end)]


@pytest.mark.parametrize(("fall_hpa", "minutes", "count"), [(4, 180, 1), (4, 360, 0), (-4, 60, 0)])
@pytest.mark.parametrize(("unit", "per_hpa"), [("hPa", 1), ("kPa", 0.1)])
def test_a_fall_of_three_hectopascals_in_three_hours_does_not_sound(fall_hpa, minutes, count, unit, per_hpa):
    site = small_site(interval_s=60, sensors=sensors_with(BARO={"unit": unit}))
    pressure = per_hpa * np.interp(np.arange(900), [60, 60 + minutes], [1010, 1010 - fall_hpa])
    said = only(Advisory, run(EventDetector(Setup(site)), [frames_of(site, BARO=pressure)], end=False))
    assert [(it.kind, it.sounds) for it in said] == [("pressure_fall", False)] * 2 * count


@given(places=st.lists(st.floats(0, 1), min_size=1, max_size=30), cover=st.sampled_from(list(COVERS)))
@settings(max_examples=8)
def test_advisories_depend_on_no_cut_or_restart(places, cover):
    series = working_face(1000)
    series["RETURN"][500:800] = COVERS[cover](series["RETURN"][500:800], 0.1)
    series["RETURN"][::17] = np.nan
    series["AIR"], series["BARO"] = np.repeat([2.0, 1.2, 2.0, 0.0], 250), np.repeat([1010.0, 1005.0], 500)
    site = small_site(interval_s=20, sensors=sensors_with(FACE={"resolution": 0.01}))
    frames = frames_of(site, **{name: values.repeat(3) for name, values in series.items()})
    assert {kind for kind, *_ in advisories(site, frames)} == {"air_loss", "pressure_fall", "suspect_meter"}
    check_contract(EventDetector(Setup(site)), [frames], places)


@pytest.mark.parametrize(
    ("shape", "label"),
    [
        ([1.5] * 18 + [2.2] * 24, "likely_gas_test"),
        ([2.2] * 12, "likely_gas_test"),
        ([2.2] * 5 + list(np.linspace(2.2, 1.0, 20)), None),
        (list(np.linspace(1.0, 2.2, 20)) + [2.2] * 5, None),
        ([2.2] * 90, None),
    ],
)
def test_on_a_face_that_runs_high_only_a_square_step_is_a_likely_gas_test(shape, label):
    site = small_site()
    frames = frames_of(site, RETURN=[0.9] * 9 + shape + [0.8] * 40)
    said = run(EventDetector(Setup(site)), [frames])
    assert [it.label for it in only(Exceedance, said) if not it.ongoing] == [label]
    check_contract(EventDetector(Setup(site)), [frames], "every")


def test_the_simulators_covered_meter_is_found_and_its_heating_leaves_the_rest_as_it_was():
    plan = (*draw_plan(1, 1), Disturbance("covered_meter", 13 * 3600, 11 * 3600, 0.2, "MM256"))
    covering, heating = (
        simulate(1, 1, plan=plan),
        simulate(1, 1, plan=(*plan, Disturbance("heating", 43_200, 43_200, 60))),
    )
    frames, heated = join(list(covering.blocks())), join(list(heating.blocks()))
    np.testing.assert_array_equal(frames.values, heated.values[:-1])
    assert heated.values[-1, :43_200].max() < 10 and heated.values[-1, -600:].min() > 50
    assert [it[1] for it in advisories(covering.site, frames) if it[0] == "suspect_meter"] == ["MM256"]


def analysed(tmp_path, folder, readings="readings.csv", site="site.yaml"):
    setup = Setup(parse_site((REAL_DATA / folder / site).read_text()))
    findings = analyze(REAL_DATA / folder / readings, setup, tmp_path, forecast=False)
    header, *rows = csv.reader((tmp_path / "advisories.csv").read_text().splitlines())
    assert header == ["kind", "sensor", "start", "end", "rule"]
    return findings, rows


@needs_real_data
def test_the_real_longwall_loses_its_air_once_has_one_gas_test_and_no_suspect_meter(tmp_path):
    findings, rows = analysed(tmp_path, "longwall-30s")
    assert [(sensor, start[8:16], end[8:16]) for kind, sensor, start, end, _ in rows if kind != "pressure_fall"] == [
        ("PG072", "08T02:41", "08T04:44"),
        ("AS038", "08T02:43", "08T04:51"),
    ]
    tests_ms = [it.start_ms for it in findings.exceedances if it.label]
    assert tests_ms == [datetime.fromisoformat("2020-01-06T13:13Z").timestamp() * 1000]
    assert "The air at AS038 has fallen to 1.6 m/s" in (tmp_path / "report.html").read_text()


@needs_real_data
def test_the_other_real_mines_have_no_suspect_meter(tmp_path):
    assert analysed(tmp_path, "working-faces-15s")[1] == []
    kinds = [kind for kind, *_ in analysed(tmp_path, "silesia-2014", "hourly-highs.csv", "hourly-highs.yaml")[1]]
    assert (kinds.count("pressure_fall"), kinds.count("suspect_meter")) == (13, 0)


@needs_real_data
@pytest.mark.parametrize("cover", COVERS)
def test_a_meter_covered_on_the_real_longwall_is_suspect_within_three_hours(cover):
    site = parse_site((REAL_DATA / "longwall-30s" / "site.yaml").read_text())
    healthy = join(list(open_export(REAL_DATA / "longwall-30s" / "readings.csv", site).blocks()))
    for hour in (15, 22, 32, 45, 93, 105):
        frames = take(healthy, np.arange((hour + 3) * 120))
        meter = frames.values[site.rows["MM116"], hour * 120 :]
        meter[:] = COVERS[cover](meter, 0.1)
        suspects = [it for it in advisories(site, frames) if it[0] == "suspect_meter"]
        assert [(sensor, start > hour * 60) for _, sensor, start, _ in suspects] == [("MM116", True)], hour
