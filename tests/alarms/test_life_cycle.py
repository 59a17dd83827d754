from typing import get_args

import pytest

from firedamp.alarms.lifecycle import TRANSITIONS, possible_actions, refusal
from firedamp.errors import InputError
from firedamp.runtime.checkpoint import dump_state
from firedamp.runtime.offline import run_offline
from firedamp.runtime.stage import Setup
from firedamp.schemas.alarms import Alarm, AlarmAction, BackfillEnded, Change, SystemCondition
from firedamp.schemas.detections import LimitState
from firedamp.schemas.reasons import Code
from firedamp_alert_grader.stage import WRITERS, AlertGrader
from firedamp_forecaster.stage import Forecaster
from firedamp_presentation.sentences import sentence
from firedamp_reporting_api.routes.alarms import check_shelving
from firedamp_risk_scorer.stage import RiskScorer
from tests.support.contract import only
from tests.support.control_room import (
    ControlRoom,
    at,
    drivers,
    forecasts,
    health,
    limit,
    source,
    tick,
    warning,
)
from tests.support.intake import LiveIngest
from tests.support.mines import frames_of, sensors_with, small_site

HOUR = 3600


@pytest.fixture
def room():
    return ControlRoom()


def site_with(airflow=(), **changes):
    return small_site(sensors=sensors_with(**changes), airflow=list(airflow))


def test_the_table_has_every_change():
    assert {"raised", *TRANSITIONS} == set(get_args(Change))


def test_an_alarm_says_what_where_since_when_why_and_what_to_do():
    room = ControlRoom(small_site(alarms={"response_plan": {"gas_warning": "Ring 4411."}}))
    (raised,) = room.hear(limit(10, "warning", value=1.1))
    assert raised.what == "RETURN is at or above its warning limit of 1.0 %CH4: it read 1.1 %CH4"
    assert (raised.where, raised.since_ms, raised.action) == ("RETURN, small", at(10), "Ring 4411.")
    room.hear(drivers(10))
    assert room.alarm().why == (
        "Air at AIR fell from 2.0 to 1.1 m/s, first seen at 00:00. That alone makes the gas 1.8 times as high.",
        "Check the doors, the regulators and the fan, and look for a fall in the airway.",
    )
    assert room.horns == [("limit", "warning")]


def test_an_explanation_may_come_first_but_not_from_another_time(room):
    room.hear(drivers(10), limit(10, "warning"))
    assert room.alarm().why
    room.hear(limit(100, None), limit(900, "warning"))
    assert not room.alarm().why


def test_reversed_air_is_named(room):
    room.hear(limit(0, "alarm", "AIR", "low", value=-0.4))
    assert "reversed" in room.alarm().what
    assert room.alarm().action == sentence(Code.ACTION_AIR_ALARM())


def test_a_misspelt_situation_in_the_response_plan_is_refused():
    with pytest.raises(InputError, match="Did you mean 'gas_alarm'"):
        small_site(alarms={"response_plan": {"gas_alram": "Run."}})


def test_an_alarm_leaves_the_board_only_when_it_has_both_returned_and_been_acknowledged(room):
    room.hear(limit(0, "warning"), limit(100, None))
    assert room.alarm().state == "returned_unacknowledged"
    room.do(110, "acknowledge")
    room.hear(limit(200, "warning"))
    room.do(210, "acknowledge", comment="Face told")
    assert (room.alarm().state, room.alarm().user, room.alarm().changed_ms) == ("acknowledged", "jan", at(210))
    room.hear(limit(300, None))
    assert [(alarm.state, alarm.user) for alarm in room.alarms] == [("normal", "jan"), ("normal", None)]


def test_near_simultaneous_messages_raise_one_alarm_which_clears(room):
    """Field failure 10."""
    room.hear(limit(0, "warning"), limit(0, "warning"), limit(0.001, "alarm"), limit(0.001, "alarm"), limit(90, None))
    assert [(alarm.active, alarm.worst) for alarm in room.alarms] == [(False, "alarm")]


def test_a_value_that_flickers_at_the_limit_is_one_alarm():
    """Field failure 11."""
    setup = Setup(small_site())
    frames = frames_of(setup.site, RETURN=[0.9, 1.0, 0.9, 0.9, 1.0, 0.8] * 50 + [0.5] * 10)
    changes = only(Alarm, run_offline([frames], [LiveIngest(setup)], AlertGrader(setup)))
    assert [alarm.change for alarm in changes] == ["raised", "returned"]
    assert changes[0].since_ms == at(10)


def test_a_mistaken_acknowledgement_is_undone(room):
    """Field failure 12."""
    room.hear(limit(0, "warning"))
    room.do(5, "acknowledge")
    assert possible_actions(room.alarm()) == ("undo_acknowledge", "shelve")
    room.do(8, "undo_acknowledge")
    room.hear(tick(9), tick(129))
    assert (room.alarm().state, room.alarm().escalated) == ("unacknowledged", True)


def test_an_impossible_action_changes_nothing(room):
    room.hear(limit(0, "warning"))
    action = AlarmAction(action_id="a", alarm_id=room.alarm().alarm_id, action="unshelve", user="jan", wall_ms=0)
    assert refusal(room.alarm(), action) == "Cannot unshelve an alarm that is unacknowledged."
    assert room.hear(action) == []


def test_acknowledging_a_warning_does_not_silence_the_alarm_that_it_has_become(room):
    room.hear(limit(0, "warning"), limit(5, "alarm"))
    assert room.do(5, "acknowledge", seen_severity="warning") == []


@pytest.mark.parametrize("action", ["acknowledge", "shelve"])
def test_a_rise_in_severity_alarms_again(room, action):
    room.hear(limit(0, "warning"))
    room.do(5, action, until_ms=at(HOUR))
    room.hear(limit(30, "alarm"))
    assert room.horns == [("limit", "warning"), ("limit", "alarm")]
    assert (room.alarm().shelved_until_ms, room.alarm().action) == (None, sentence(Code.ACTION_GAS_ALARM()))


def test_shelving_covers_repeats_until_it_expires(room):
    room.hear(limit(0, "warning"))
    room.do(5, "shelve", until_ms=at(HOUR), comment="Drilling")
    room.hear(limit(100, None), limit(200, "warning"), tick(HOUR - 1))
    assert [alarm.state for alarm in room.alarms] == ["normal", "shelved"]
    room.hear(tick(HOUR))
    assert room.horns == [("limit", "warning")] * 2


def test_shelving_does_not_cover_a_worse_repeat_and_ends_quietly_if_all_is_well(room):
    room.hear(limit(0, "warning"))
    room.do(5, "shelve", until_ms=at(HOUR))
    room.hear(limit(100, None), limit(200, "alarm"))
    assert room.alarm().state == "unacknowledged"
    room.do(205, "shelve", until_ms=at(100 * HOUR))
    room.hear(limit(300, None), tick(205 + 8 * HOUR))
    assert room.alarm().state == "normal"


@pytest.mark.parametrize(("comment", "until_s"), [(" ", 60), ("Why", None), ("Why", -1), ("Why", 8 * HOUR + 1)])
def test_shelving_needs_a_reason_and_ends_within_a_shift(comment, until_s):
    request = {"action_id": "a", "alarm_id": "x", "action": "shelve", "user": "jan", "wall_ms": at(0)}
    check_shelving(AlarmAction(**request, comment="Why", until_ms=at(8 * HOUR)), small_site().alarms)
    with pytest.raises(InputError):
        check_shelving(AlarmAction(**request, comment=comment, until_ms=until_s and at(until_s)), small_site().alarms)


def test_an_unanswered_alarm_escalates_once_even_if_it_comes_and_goes(room):
    room.hear(tick(0), limit(0, "warning"), tick(1), limit(70, None), limit(100, "warning"), tick(120))
    assert not room.alarm().escalated
    room.hear(tick(121), tick(500))
    assert [alarm.change for alarm in only(Alarm, room.said)].count("escalated") == 1
    assert room.alarm().missed == 1


def test_old_readings_do_not_escalate_at_the_first_tick(room):
    room.hear(limit(0, "warning"), tick(1000 * HOUR))
    assert not room.alarm().escalated


def test_an_alarm_whose_sensor_goes_blind_stands_and_says_so(room):
    room.hear(limit(0, "alarm"), health(100, "silent"))
    blind = room.alarm()
    assert (blind.active, blind.blind_since_ms) == (True, at(40))
    assert blind.blind == "The sensor is silent; last seen at 1.6 %CH4"
    room.hear(health(200, "ok"))
    assert (room.alarm().active, room.alarm().blind) == (True, "")


def test_a_silent_source_is_one_alarm_and_blinds_the_others(room):
    room.hear(limit(0, "alarm"), forecasts(0, "g"), tick(1), source(60, True), source(61, True), tick(600))
    assert room.horns == [("limit", "alarm"), ("system", "alarm")]
    assert room.alarm().blind == "No readings arrive"


def test_system_conditions_are_alarms_of_their_own(room):
    for key, active in [("a", True), ("a", True), ("b", True), ("a", False), ("c", False)]:
        room.hear(SystemCondition(key=key, active=active, what=f"{key} is down", wall_ms=at(0)))
    assert [(alarm.what, alarm.active) for alarm in room.alarms] == [("a is down", False), ("b is down", True)]


def test_one_build_up_sounds_once_ahead_and_once_at_the_limit(room):
    room.hear(forecasts(0, "gbb"), warning(150, True), forecasts(3, "oo"), limit(270, "warning"), forecasts(5, "rr"))
    assert room.horns == [("early_warning", "advisory"), ("limit", "warning")]
    assert [alarm.state for alarm in room.alarms] == ["suppressed", "suppressed", "unacknowledged"]
    room.hear(limit(500, None), tick(501), warning(600, False), forecasts(7, "g" * 12))
    assert [alarm.state for alarm in room.alarms] == ["normal", "normal", "returned_unacknowledged"]
    assert len(room.horns) == 2


def test_a_red_forecast_is_heard_over_an_early_warning_and_other_gas_silences_neither(room):
    room.hear(limit(0, "alarm", "FACE"), warning(10, True), forecasts(1, "r"))
    assert room.horns == [("limit", "alarm"), ("early_warning", "advisory"), ("forecast", "warning")]


@pytest.mark.parametrize(
    ("airflow", "later_s", "horns"), [([["FACE", "RETURN"]], 60, 1), ([["FACE", "RETURN"]], 61, 2), ([], 0, 2)]
)
def test_warnings_that_begin_together_in_the_same_air_sound_once(airflow, later_s, horns):
    room = ControlRoom(site_with(airflow, FACE={"target": True}))
    room.hear(warning(0, True, "FACE"), warning(later_s, True))
    assert len(room.horns) == horns


def test_sensors_that_fail_together_sound_once_and_the_last_is_not_forgotten(room):
    room.hear(*(health(100, "silent", name) for name in ("AIR", "FACE", "RETURN", "BARO")), tick(101))
    assert room.horns == [("sensor_fault", "warning")]
    assert room.alarms[0].why == ("FACE, RETURN and BARO failed at the same time",)
    room.hear(health(200, "ok", "AIR"), health(200, "ok", "FACE"), tick(201), tick(202))
    assert [alarm.state for alarm in room.alarms[2:]] == ["unacknowledged", "suppressed"]


def test_a_backfill_sounds_nothing_but_a_warning_that_is_still_on_does(room):
    room.hear(warning(0, True), warning(100, False), warning(200, True), forecasts(0, "rrr"), backfill=True)
    room.hear(tick(400), BackfillEnded(stage="dependency-analyzer"))
    assert room.alarms == []
    room.hear(BackfillEnded(stage="risk-scorer"))
    assert [(alarm.kind, alarm.since_ms) for alarm in room.alarms] == [("early_warning", at(200))]
    assert room.horns == [("early_warning", "advisory")]


def test_a_backfill_ends_a_live_warning(room):
    room.hear(warning(0, True))
    room.hear(warning(100, False), backfill=True)
    assert not room.alarm("early_warning").active


def test_live_readings_get_the_time_to_end_what_old_history_left_standing(room):
    room.hear(warning(0, True), warning(0, True, "FACE"), backfill=True)
    room.hear(tick(9000), BackfillEnded(stage="risk-scorer"), warning(9010, False, "FACE"), tick(9119))
    assert room.alarms == []
    room.hear(tick(9120))
    assert [alarm.sensor for alarm in room.alarms] == ["RETURN"]


def test_a_forecast_alarm_needs_a_forecast_from_live_readings(room):
    room.hear(forecasts(0, "rrr"), backfill=True)
    room.hear(forecasts(3, "r"), BackfillEnded(stage="forecaster"))
    assert room.alarms == []
    room.hear(forecasts(4, "r"))
    assert room.horns == [("forecast", "warning")]


def test_writers_are_known_by_their_real_names():
    assert set(WRITERS.values()) == {RiskScorer.name, Forecaster.name}


@pytest.mark.parametrize("detector_first", [True, False])
def test_a_retired_sensor_closes_its_alarm_and_is_not_called_clear(room, detector_first):
    gone = LimitState(sensor="FACE", direction="high", at_ms=at(9), severity=None, value=None, limit=1.0)
    rest = [limit(5, "alarm", "FACE"), gone]
    room.hear(limit(0, "warning", "FACE"), *rest if detector_first else [])
    room.adopt(site_with(FACE=None))
    room.hear(*[] if detector_first else rest)
    assert [(alarm.change, alarm.state, alarm.active) for alarm in room.alarms] == [("retired", "normal", False)]
    room.adopt(small_site())
    room.hear(limit(100, "warning", "FACE"))
    assert room.alarm().state == "unacknowledged"


def test_a_change_of_limits_keeps_an_alarm_and_its_acknowledgement(room):
    room.hear(limit(0, "warning"))
    room.do(5, "acknowledge")
    room.adopt(site_with(RETURN={"warning": 0.8, "location": "tailgate"}))
    assert [(alarm.state, alarm.where) for alarm in room.alarms] == [("acknowledged", "RETURN, tailgate, small")]


def test_state_stays_small_if_nobody_ever_acknowledges(room):
    for start in range(0, 300_000, 300):
        room.grader.step(room.state, tick(start))
        for message in (warning(start, True), limit(start, "alarm"), limit(start + 9, None), warning(start + 9, False)):
            room.grader.step(room.state, message)
    assert len(dump_state(room.grader, room.state)) < 1500
