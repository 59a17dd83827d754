import numpy as np
import pytest
from msgspec.structs import replace

from firedamp.clock import DAY_MS, HOUR_MS, MINUTE_MS
from firedamp.runtime.checkpoint import dump_state
from firedamp.runtime.stage import Setup
from firedamp.schemas.blocks import take
from firedamp.schemas.control import ExcludedSpan, ReadingsExcluded
from firedamp.schemas.frames import Quality, StrayFrames
from firedamp.schemas.outlooks import Outlook, ShiftOutcome, ShiftPlan
from firedamp_forecaster.outlook.stage import ShiftOutlook
from tests.support.contract import check_contract, only, run
from tests.support.mines import frames_of, rough_frames, sensors_with, small_site
from tests.support.shifts import FIRST_SHIFT_MS, SHIFT_MS, working_days

SITE = small_site(interval_s=1800)
FRAMES = working_days(SITE, 10)
LAST_MS = FIRST_SHIFT_MS + 10 * DAY_MS  # the start of the shift after them


def said(*messages, site=SITE, ahead=False):
    return run(ShiftOutlook(Setup(site), ahead=ahead), messages)


def codes(outlook):
    return [reason.code for reason in outlook.reason_codes]


def between(frames, start_ms, end_ms):
    return take(frames, (frames.times_ms >= start_ms) & (frames.times_ms < end_ms))


@pytest.fixture(scope="module")
def usual():
    return only(Outlook, said(FRAMES, ahead=True))


def test_results_do_not_depend_on_cuts_restarts_or_later_readings():
    site = small_site(interval_s=3600, sensors=sensors_with(FACE={"target": True, "changes_only": True}))
    plan = ShiftPlan(start_ms=FIRST_SHIFT_MS + 8 * DAY_MS, cutting_hours=3, pressure_change_hpa=-2)
    check_contract(ShiftOutlook(Setup(site)), [plan, working_days(site, 8.1)], [0.3, 0.92, 0.95, 0.96, 0.99])


def test_the_same_holds_for_rough_readings_and_uneven_shifts():
    site = small_site(interval_s=600, reports={"shifts": {"A": "05:50", "B": "06:30", "C": "19:15"}})
    check_contract(ShiftOutlook(Setup(site)), [rough_frames(site, 1, 90)], "every")


def test_each_shift_has_an_outlook_an_hour_before_it_and_one_at_its_start(usual):
    starts_ms = range(FIRST_SHIFT_MS + SHIFT_MS, LAST_MS + 1, SHIFT_MS)
    expected = [(ms, ahead, ms - ahead * HOUR_MS - SITE.interval_ms) for ms in starts_ms for ahead in (True, False)]
    assert [(it.start_ms, it.ahead, it.made_ms) for it in usual[1:]] == expected


def test_it_is_unknown_for_about_a_week_and_says_why(usual):
    early = [it for it in usual if it.start_ms < FIRST_SHIFT_MS + 7 * DAY_MS]
    assert {(it.probability, it.targets[0].peak, *codes(it)) for it in early} == {
        (None, None, "outlook_too_little_history")
    }
    assert early[-1].reasons == ("There is too little history of RETURN: 149 h of the 168 h that are needed.",)
    for it in usual[-12:]:
        (target,) = it.targets
        assert 0 < it.probability == target.probability < 1
        assert 0.3 <= target.peak_low <= target.peak <= target.peak_high < 2
        assert codes(it)[0] == "outlook_usual_peak"


def test_a_shift_that_was_not_observed_is_neither_quiet_nor_learned(usual):
    frames, blind = take(FRAMES, np.arange(len(FRAMES))), slice(-3 * 16 + 4, None)
    frames.quality[SITE.rows["RETURN"], blind], frames.values[SITE.rows["RETURN"], -3 * 16 :] = Quality.BAD, 0.0
    messages = said(frames)
    assert [it.reached for it in only(ShiftOutcome, messages)[-3:]] == [None] * 3
    assert [(it.probability, *codes(it)) for it in only(Outlook, messages)[-3:]] == [(None, "outlook_unobserved")] * 3

    # A long silence adds no history, and each shift in it is on record as unknown.
    messages = said(between(FRAMES, 0, FIRST_SHIFT_MS + DAY_MS), between(FRAMES, LAST_MS - DAY_MS, LAST_MS))
    assert [it.reached is None for it in only(ShiftOutcome, messages)] == [False] * 3 + [True] * 24 + [False] * 3
    assert [it.probability for it in only(Outlook, messages)] == [None] * 31


def test_one_unknown_target_makes_the_site_unknown():
    site = small_site(interval_s=1800, sensors=sensors_with(FACE={"target": True}))
    frames = working_days(site, 9)
    frames.quality[site.rows["FACE"], -16:] = Quality.MISSING
    *_, before, after = only(Outlook, said(frames, site=site))
    assert before.probability >= before.targets[0].probability > before.targets[1].probability
    assert (after.probability, after.reasons) == (None, after.targets[1].reasons)
    assert [(it.sensor, it.probability is None) for it in after.targets] == [("RETURN", False), ("FACE", True)]


def test_a_plan_moves_the_chance_and_says_by_how_much(usual):
    def planned(**figures):
        until_ahead = between(FRAMES, 0, LAST_MS - HOUR_MS)
        *_, plain, revised = only(Outlook, said(until_ahead, ShiftPlan(start_ms=LAST_MS, **figures), ahead=True))
        assert plain == usual[-2]
        assert revised.probability_without_plan == plain.probability
        return revised

    idle, busy = planned(cutting_hours=0), planned(cutting_hours=8, pressure_change_hpa=-3)
    assert idle.probability < 0.1 < 0.6 < busy.probability
    assert codes(busy)[-2:] == ["outlook_planned_cutting", "outlook_pressure_fall"]
    assert idle.reason_codes[-1].params["chance_before"] == usual[-2].probability


def test_more_cutting_never_lowers_the_chance(usual):
    frames = take(FRAMES, np.arange(len(FRAMES)))
    frames.values[SITE.rows["CUTTER"]] = 80 - frames.values[SITE.rows["CUTTER"]]
    last = only(Outlook, said(ShiftPlan(start_ms=LAST_MS, cutting_hours=8), frames))[-1]
    assert (last.probability, last.probability_without_plan) == (usual[-1].probability, None)


def test_a_plan_that_history_cannot_judge_is_said_to_be_unused(usual):
    site = small_site(interval_s=1800, sensors=sensors_with(CUTTER=None, BARO=None))
    plan = ShiftPlan(start_ms=LAST_MS, cutting_hours=0, pressure_change_hpa=3)
    last = only(Outlook, said(plan, working_days(site, 10), site=site))[-1]
    assert (last.probability, last.probability_without_plan) == (usual[-1].probability, None)
    assert codes(last)[-2:] == ["outlook_cutting_unused", "outlook_pressure_unused"]


def test_older_history_that_comes_after_live_readings_is_learned_from(usual):
    stage, live_ms = ShiftOutlook(Setup(SITE)), LAST_MS - 100 * MINUTE_MS
    state, lane = stage.start(), stage.start()
    live = stage.step(state, between(FRAMES, live_ms, LAST_MS - HOUR_MS))
    assert [it.probability for it in live] == [None, None]
    stage.step_history(lane, between(FRAMES, 0, live_ms))
    revised = only(Outlook, stage.absorb(state, lane))
    assert [replace(it, made_ms=0) for it in revised] == [replace(it, made_ms=0) for it in usual[-3:-1]]


def test_test_gas_is_no_exceedance_but_real_gas_in_the_same_hour_is():
    site = small_site(interval_s=60)
    gas = np.full(15 * 60, 0.4)
    gas[7 * 60 + 10 : 7 * 60 + 12] = 2.2
    frames = frames_of(site, RETURN=gas)
    test = ReadingsExcluded(spans=(ExcludedSpan("RETURN", *frames.times_ms[[430, 431]].tolist()),))
    late = StrayFrames(reason="late", frames=frames_of(site, [7.7 * 3600], RETURN=[1.0]), received_ms=0)

    def reached(*messages):
        outcomes = only(ShiftOutcome, said(*messages, site=site))
        return [it.reached for it in outcomes if it.start_ms == FIRST_SHIFT_MS]

    assert reached(frames, test, test, ReadingsExcluded(spans=())) == [True, False, True]
    assert reached(frames, test, late) == [True, False, True]
    frames.quality[site.rows["RETURN"], 430:432] = Quality.CALIBRATION
    assert reached(frames) == [False]


def test_a_reading_at_a_limit_that_32_bits_cannot_hold_reaches_it():
    site = small_site(interval_s=3600, sensors=sensors_with(RETURN={"warning": 1.3}))
    outcomes = only(ShiftOutcome, said(frames_of(site, RETURN=[1.2] * 14 + [1.3] * 8), site=site))
    assert [it.reached for it in outcomes] == [None, False, True]


def test_a_new_limit_is_applied_to_the_whole_history_at_once(usual):
    stage, lower = (
        ShiftOutlook(Setup(SITE), ahead=False),
        small_site(interval_s=1800, sensors=sensors_with(RETURN={"warning": 0.4})),
    )
    stage.step(state := stage.start(), between(FRAMES, 0, LAST_MS - 2 * HOUR_MS))
    (revised,) = ShiftOutlook(Setup(lower)).adopt(state, stage.setup)
    assert (revised.start_ms, revised.targets[0].limit) == (usual[-3].start_ms, 0.4)
    assert revised.probability > 0.9 > usual[-3].probability


def test_the_checkpoint_stays_small():
    site = small_site(interval_s=3600, reports={"shifts": {"Day": "06:00"}})
    stage = ShiftOutlook(Setup(site), ahead=False)
    stage.step(state := stage.start(), working_days(site, 90))
    assert len(state.history.ends_ms) <= 85 * 24
    assert len(dump_state(stage, state)) < 20_000
