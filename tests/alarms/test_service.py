"""Meters out of service, and closed faces."""

import pytest

from firedamp.schemas.alarms import ServiceState, SystemCondition
from tests.support.control_room import ControlRoom, at, health, limit, service, source, tick, warning
from tests.support.mines import sensors_with, small_site

DAY = 86_400


@pytest.fixture
def room():
    return ControlRoom()


def stored(seconds, closed=False, **until):
    return ServiceState(wall_ms=at(seconds), closed=closed, out_until_ms={name: at(s) for name, s in until.items()})


def test_a_meter_out_of_service_is_silent_until_it_comes_back(room):
    room.hear(service(0, "RETURN", False), limit(10, "warning"), limit(20, "alarm"), tick(21), tick(900))
    assert (room.alarm().state, room.horns) == ("out_of_service", [])
    room.hear(service(1000, "RETURN", True))
    assert room.horns == [("limit", "alarm")]


@pytest.mark.parametrize(("until", "end"), [(None, DAY), (60, 60), (30 * DAY, 7 * DAY)])
def test_standing_gas_sounds_when_the_spell_ends(room, until, end):
    room.hear(service(0, "RETURN", False, until), limit(10, "alarm"), tick(end - 1))
    assert room.horns == []
    room.hear(tick(end), stored(end - 1, RETURN=end))
    assert (room.alarm().change, room.horns) == ("returned_to_service", [("limit", "alarm")])


def test_a_spell_is_renewed(room):
    room.hear(service(0, "RETURN", False, 60), limit(10, "alarm"), service(50, "RETURN", False, 200), tick(199))
    assert room.horns == []


def test_the_store_sets_right_what_was_lost_but_not_what_has_just_changed(room):
    room.hear(limit(0, "alarm"), stored(5, RETURN=DAY), stored(9, RETURN=DAY), stored(13))
    assert [alarm.state for alarm in room.said] == ["unacknowledged", "out_of_service", "unacknowledged"]
    room.hear(service(20, "RETURN", False), stored(19.9))
    assert room.alarm().state == "out_of_service"
    room.hear(stored(24))
    assert room.alarm().state == "unacknowledged"


@pytest.mark.parametrize("closing", [service(0, None, False), stored(0, closed=True)])
def test_a_closed_face_sounds_for_gas_and_for_what_would_hide_it(room, closing):
    room.hear(closing, limit(1, "alarm", "AIR", "low"), health(1, "silent", "AIR"), warning(1, True), tick(30 * DAY))
    assert room.horns == []
    down = SystemCondition(key="service/ingest", active=True, what="Down", wall_ms=at(0))
    room.hear(limit(2, "alarm", value=4.5), health(200, "faulty", "FACE"), source(300, True), down)
    assert room.horns == [("limit", "alarm"), ("sensor_fault", "warning"), ("system", "alarm"), ("system", "warning")]


def test_gas_that_an_earlier_release_silenced_on_a_closed_face_sounds(room):
    room.hear(service(0, "RETURN", False), limit(1, "alarm"))
    room.state.out_of_service, room.state.out_until_ms = [""], {}
    room.hear(tick(2))
    assert room.horns == [("limit", "alarm")]


def test_reopening_a_face_leaves_a_meter_out_of_service(room):
    room.hear(limit(0, "warning"), service(1, "RETURN", False), service(2, None, False))
    room.hear(limit(2, "warning", "AIR", "low"), service(3, None, True))
    assert [alarm.state for alarm in room.alarms] == ["out_of_service", "unacknowledged"]


def test_a_meter_that_is_retired_and_added_again_is_in_service(room):
    room.hear(service(0, "FACE", False))
    room.adopt(small_site(sensors=sensors_with(FACE=None), airflow=[]))
    room.adopt(small_site())
    room.hear(limit(10, "alarm", "FACE"))
    assert room.horns == [("limit", "alarm")]
