"""Derived sensors: their formulas, and their state when inputs come apart, late or not at all."""

from math import nan

import numpy as np
import pytest

from firedamp.schemas.blocks import join
from firedamp.schemas.control import CalibrationDeclared
from firedamp.schemas.detections import LimitState, SensorHealth
from firedamp.schemas.frames import Frames, Quality
from firedamp.schemas.ingest import Backfilled
from firedamp_ingest.cleaning.derived import with_derived
from tests.support.contract import assert_same, cut, only
from tests.support.fire_gases import FRESH, GRAHAM, MAKE, gas_site, measured_frames
from tests.support.intake import Feed, cells, frame, full, ms
from tests.support.mines import rough_frames

FLOW = {"kind": "air_flow", "air": "AIR", "area_m2": 12}
CAPTURE = {"kind": "drainage_capture", "drained": "PUMP", "make": "MAKE"}
CO_MAKE = {"kind": "co_make", "gas": "CO", "air": "AIR", "area_m2": 12}
IN_PPM = {"unit": "ppm", "warning": 10_000, "alarm": 15_000}


# Air of 2 m/s in 12 m2 is 24 m3/s. With 0.3% in and 0.8% out, the face makes 1440 * 0.005 = 7.2 m3/min.
@pytest.mark.parametrize(
    ("derived", "sensors", "readings", "expected"),
    [
        (FLOW, {}, {}, 1440),
        (FLOW, {"AIR": {"unit": "m/min"}}, {}, 24),
        (MAKE, {}, {}, 7.2),
        (MAKE | {"air": "FLOW", "area_m2": None, "intake": None}, {}, {}, 11.52),
        (MAKE, {"RETURN": {"unit": "%LEL"}, "FACE": IN_PPM}, {"RETURN": 16, "FACE": 3000}, 7.2),
        (CAPTURE, {}, {"PUMP": 10.8}, 0.6),
        (CAPTURE | {"purity": "PURITY", "unit": "%"}, {"PUMP": {"unit": "m³/h"}}, {"PUMP": 288}, 25),
        (CAPTURE, {}, {"PUMP": 0, "RETURN": 0.3}, nan),
        (CO_MAKE, {}, {"CO": 10}, 14.4),
        (CO_MAKE, {"CO": {"unit": "%"}}, {"CO": 0.001}, 14.4),
        # Nitrogen is 79.995, which came in with 21.198675 of oxygen. So 0.5 / 1.198675.
        (GRAHAM, {}, {"CO": 50, "O2": 20}, 0.4171272),
        # Nitrogen is 78.795, so 0.5 / 0.880675.
        (GRAHAM | {"co2": "CO2", "ch4": "RETURN"}, {}, {"CO": 50, "O2": 20, "CO2": 0.4}, 0.5677463),
        (GRAHAM, {}, {"CO": 50, "O2": 20.72}, nan),  # a deficiency of 0.288
    ],
)
def test_formulas_give_the_values_worked_by_hand(derived, sensors, readings, expected):
    site = gas_site(sensors, derived={"X": derived, "MAKE": MAKE, "FLOW": FLOW})
    series = {name: [value] for name, value in ({"RETURN": 0.8} | readings).items()}
    frames = with_derived(site, {}, measured_frames(site, **series))
    assert frames.values[site.rows["X"], 0] == pytest.approx(expected, nan_ok=True)
    assert frames.quality[site.rows["X"], 0] == Quality.GOOD


def test_an_input_stands_until_it_is_bad_or_silent():
    site = gas_site(derived={"MAKE": MAKE})
    air = [2, nan, nan, nan, 1, -255, nan, 2]
    frames = with_derived(site, {}, measured_frames(site, [0, 30, 60, 70, 80, 90, 100, 110], AIR=air))
    np.testing.assert_allclose(frames.values[-1], [1.44, 1.44, 1.44, nan, 0.72, nan, nan, 1.44])
    assert frames.usable[-1].tolist() == (~np.isnan(frames.values[-1])).tolist()


@pytest.mark.parametrize("changes_only", [False, True])
def test_results_do_not_depend_on_blocks(changes_only):
    site = gas_site({"AIR": {"changes_only": changes_only}}, derived={"MAKE": MAKE, "CAPTURE": CAPTURE})
    frames, held = rough_frames(site.measured, 1), {}
    singly = join([with_derived(site, held, piece) for piece in cut([frames], "every")])
    assert_same(with_derived(site, {}, frames), singly)
    assert 0 < singly.usable[-1].mean() < 1


def changes(feed, name):
    return [((it.at_ms - ms(0)) / 1000, it.severity) for it in only(LimitState, feed.said) if it.sensor == name]


def stream(feed, name):
    return cells(join(only(Frames, feed.said)), name)


def test_it_alarms_without_waiting_for_a_gateway_that_lags():
    feed = Feed(gas_site(derived={"MAKE": MAKE | {"warning": 7.2}}))
    for second in range(0, 300, 10):
        feed.tick(second)
        feed.post(frame(second - 50, AIR=2), at=second, source="air")
        gas = 0.8 if second == 100 else 0.4
        feed.post(frame(second, RETURN=gas, FACE=0.3), at=second, source="gas")
        if second == 100:
            assert changes(feed, "MAKE") == [(100, "warning")] and feed.present.readings["MAKE"].value == 7.2
    assert changes(feed, "MAKE") == [(100, "warning"), (170, None)]
    assert [stream(feed, "MAKE")[second] for second in (90, 100, 110)] == [1.44, 7.2, 1.44]


def test_an_input_that_sends_only_changes_holds():
    feed = Feed(gas_site({"AIR": {"changes_only": True}}, derived={"MAKE": MAKE | {"warning": 7}}))
    feed.post(full(0, **FRESH), at=0)
    for second in range(10, 400, 10):
        feed.tick(second)
        feed.post(frame(second, RETURN=0.8 if second >= 300 else 0.4, FACE=0.3), at=second)
    assert changes(feed, "MAKE") == [(300, "warning")]
    assert stream(feed, "MAKE")[290] == 1.44


def test_a_silent_input_ends_no_alarm_and_only_it_is_at_fault():
    feed = Feed(gas_site(derived={"MAKE": MAKE | {"warning": 7}}))
    for second in range(0, 300, 10):
        feed.tick(second)
        feed.post(full(second, **FRESH, RETURN=0.8 if second < 50 else 0.4, AIR=None if second else 2), at=second)
    assert changes(feed, "MAKE") == [(0, "warning")]
    assert {it.sensor for it in only(SensorHealth, feed.said)} == {"AIR"}
    assert feed.present.readings["MAKE"].fresh_until_ms == ms(60) and np.isnan(stream(feed, "MAKE")[70])


def test_test_gas_makes_it_unknown():
    feed = Feed(gas_site(derived={"MAKE": MAKE | {"warning": 7}}))
    feed.step(CalibrationDeclared(sensor="RETURN", start_ms=ms(5), end_ms=ms(25), test_gas=2.5, user="fitter"))
    for second, gas in enumerate([0.4, 2.2, 2.2, 0.4]):
        feed.post(full(10 * second, **FRESH, RETURN=gas), at=10 * second)
    assert not changes(feed, "MAKE")
    np.testing.assert_allclose(list(stream(feed, "MAKE").values()), [1.44, nan, nan, 1.44])


def test_a_blank_ratio_is_no_fault_and_lets_its_alarm_end():
    feed = Feed(gas_site(derived={"GRAHAM": GRAHAM | {"warning": 0.4}}))
    for second in range(0, 300, 10):
        feed.tick(second)
        feed.post(full(second, **FRESH | {"CO": 50, "O2": 20 if second == 100 else 20.9}), at=second)
    assert changes(feed, "GRAHAM") == [(100, "warning"), (170, None)] and not only(SensorHealth, feed.said)
    assert (feed.present.readings["GRAHAM"].value, feed.present.readings["GRAHAM"].quality) == (None, Quality.GOOD)


def test_history_is_derived_and_sounds_nothing():
    feed = Feed(gas_site(derived={"MAKE": MAKE | {"warning": 7}}))
    feed.post(full(1000, **FRESH), at=1000)
    said = feed.post(full(0, **FRESH), frame(10, RETURN=0.8), at=1001, backfill=True)
    assert cells(only(Backfilled, said)[0].body, "MAKE") == {0: 1.44, 10: 7.2} and not changes(feed, "MAKE")


def test_it_can_be_added_and_removed_while_readings_arrive():
    holding = {"AIR": {"changes_only": True}}
    feed = Feed(gas_site(holding))
    feed.post(full(0, **FRESH, RETURN=0.8), at=0)
    feed.adopt(gas_site(holding, derived={"MAKE": MAKE | {"warning": 7}}))
    feed.post(frame(10, RETURN=0.9, FACE=0.3), at=10)
    assert cells(only(Frames, feed.adopt(gas_site(holding)))[-1], "MAKE") == {10: 8.64}
    assert changes(feed, "MAKE") == [(0, "warning"), (10, None)] and not feed.present.limits
