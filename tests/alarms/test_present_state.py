"""The alarm list follows what ingest restates, whatever was lost before."""

import pytest
from msgspec.structs import replace

from firedamp.schemas.alarms import Alarm, BackfillEnded, SystemCondition
from firedamp.schemas.present import LOST_READINGS, WRONG_CLOCK
from firedamp_alert_grader.conditions import fault_condition, limit_condition
from tests.support.contract import only
from tests.support.control_room import ControlRoom, at, health, limit, present, source, tick, warning, warning_states
from tests.support.mines import sensors_with, small_site


@pytest.fixture
def room():
    return ControlRoom()


def trouble(key, what="Something is wrong"):
    return SystemCondition(key=key, active=True, what=what, wall_ms=at(0))


def test_what_is_listed_is_raised_once_and_returns_when_it_no_longer_is(room):
    standing = (
        limit(0, "alarm", since=0),
        health(0, "silent", "FACE"),
        trouble(WRONG_CLOCK),
        trouble(LOST_READINGS),
    )
    room.hear(warning(0, True, "FACE"), trouble("service/forecaster"), present(1, *standing, source(1, True)))
    assert room.horns[2:] == [
        ("limit", "alarm"),
        ("sensor_fault", "warning"),
        *[("system", "warning")] * 2,
        ("system", "alarm"),
    ]
    assert room.hear(present(3, *standing, source(1, True))) == []
    room.hear(present(5))
    assert [alarm.active for alarm in room.alarms] == [True, True, False, False, False, False, True]
    assert (room.alarm().ended_ms, room.alarm().value) == (at(5), 0.5)
    room.hear(present(7, source(7, False)))
    assert not room.alarm("system").active


def test_severity_follows_the_list(room):
    for seconds, severity in enumerate(["warning", "alarm", "alarm", "warning"]):
        room.hear(present(seconds, limit(seconds, severity, since=0)))
    assert [alarm.change for alarm in room.said] == ["raised", "worsened", "eased"]


def test_lost_changes_give_the_same_alarm(room):
    room.hear(limit(0, "warning", since=0), limit(70, None), limit(100, "warning", since=100))
    deaf = ControlRoom()
    deaf.hear(present(130, limit(120, "alarm", since=100, value=0.9, peak=1.7)))
    assert (deaf.alarm().alarm_id, deaf.alarm().since_ms) == (room.alarm().alarm_id, at(100))
    assert deaf.alarm().what.endswith("it read 1.7 %CH4")


@pytest.mark.parametrize("listed", [True, False])
def test_another_start_is_another_alarm_though_the_first_was_acknowledged(room, listed):
    room.hear(limit(0, "alarm", since=0, value=2.0))
    room.do(5, "acknowledge")
    again = limit(300, "warning", since=300, value=1.1)
    room.hear(present(301, again) if listed else again)
    assert [(alarm.state, alarm.peak) for alarm in room.alarms] == [("normal", 2.0), ("unacknowledged", 1.1)]
    assert len(room.horns) == 2


def test_a_start_that_is_not_known_is_the_same_occurrence(room):
    room.hear(limit(0, "warning"), present(9, limit(8, "warning", since=8)), limit(10, "warning"))
    assert len(room.said) == 1
    room.hear(present(200, limit(199, "warning", since=199)))
    assert len(room.horns) == 2


def test_a_start_that_comes_again_gets_an_id_of_its_own(room):
    for start in (50, 0, 50, 50):
        room.hear(limit(start, "warning", since=start), limit(start, None))
    assert len(room.alarms) == 4


def test_gas_is_not_called_clear_without_a_reading(room):
    room.hear(limit(0, "alarm"), present(10, unread=["RETURN"]))
    assert room.alarm().active


def test_a_trouble_is_reworded_now_and_then_and_does_not_sound_again(room):
    room.hear(tick(0), present(0, trouble(WRONG_CLOCK, "0 s behind")))
    room.do(1, "acknowledge", "system")
    for seconds in range(2, 400, 2):
        room.hear(tick(seconds), present(seconds, trouble(WRONG_CLOCK, f"{seconds} s behind")))
    assert [(alarm.what, alarm.state) for alarm in only(Alarm, room.said)[2:]] == [
        ("2 s behind", "acknowledged"),
        ("302 s behind", "acknowledged"),
    ]


def test_a_fault_says_why_beside_those_that_failed_with_it(room):
    faults = replace(health(0, "silent"), why="Its gateway is silent"), health(0, "silent", "FACE")
    room.hear(present(1, *faults))
    assert room.alarms[0].why == ("Its gateway is silent", "FACE failed at the same time")
    assert room.hear(present(3, *faults)) == []


def test_blindness_follows_the_list(room):
    gas = limit(0, "alarm", since=0)
    room.hear(present(0, gas), present(100, gas, health(100, "faulty")))
    assert room.alarm().blind.startswith("The sensor is faulty")
    room.hear(present(102, gas, source(102, True)), present(104, gas))
    assert room.alarm().blind == "No readings arrive"
    room.hear(present(106, gas, source(106, False)))
    assert room.alarm().blind == ""


def test_each_revision_has_the_figures_and_a_new_value_is_no_revision(room):
    room.hear(limit(0, "warning", since=0, value=1.1), present(2, limit(0, "warning", since=0, value=1.2, peak=1.4)))
    room.do(3, "acknowledge")
    room.hear(limit(100, None, value=0.4))
    assert [(alarm.value, alarm.peak, alarm.limit, alarm.unit) for alarm in room.said] == [
        (1.1, 1.1, 1.0, "%CH4"),
        (1.2, 1.4, 1.0, "%CH4"),
        (0.4, 1.4, 1.0, "%CH4"),
    ]


@pytest.mark.parametrize("ingest_first", [True, False])
def test_a_retired_meter_stays_retired_whoever_adopts_the_site_file_first(room, ingest_first):
    standing, gone = present(1, limit(0, "alarm", "FACE", since=0)), present(2, unread=["FACE"])
    room.hear(standing, gone if ingest_first else standing)
    room.adopt(small_site(sensors=sensors_with(FACE=None), airflow=[]))
    room.hear(gone if ingest_first else standing, gone)
    assert [alarm.change for alarm in room.said] == ["raised", "retired"]


def test_a_meter_that_only_ingest_knows_yet_sounds(room):
    room.hear(*[present(1, limit(0, "alarm", "NEW", since=0))] * 2)
    assert [alarm.change for alarm in room.said] == ["raised"]


def test_a_limit_or_fault_that_an_earlier_release_deferred_raises_nothing(room):
    site = room.grader.site
    for held in limit_condition(site, limit(0, "alarm")), fault_condition(site, health(0, "faulty")):
        room.state.deferred[held.key], room.state.due_ms[held.key] = held, at(5)
    room.hear()
    room.hear(BackfillEnded(stage="event-detector"), tick(10))
    assert room.alarms == []


def test_lost_switches_of_the_early_warning_are_made_up_for(room):
    room.hear(warning_states(0, "0011"), warning_states(40, "100"))
    assert [(alarm.change, alarm.since_ms, alarm.ended_ms) for alarm in room.said] == [
        ("raised", at(20), None),
        ("returned", at(20), at(50)),
    ]


def test_restated_warnings_from_before_the_last_switch_change_nothing(room):
    room.hear(warning(5, True), warning(15, False), warning(25, True))
    assert room.hear(warning_states(0, "010"), warning_states(30, "1")) == []


def test_a_warning_from_a_backfill_sounds_once_it_is_restated_live(room):
    room.hear(warning_states(0, "011"), backfill=True)
    assert room.alarms == []
    room.hear(warning_states(30, "1"))
    assert room.horns == [("early_warning", "advisory")]
