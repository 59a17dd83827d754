"""Gas that someone has answered sounds again when it doubles."""

import pytest

from tests.support.control_room import ControlRoom, at, limit, present

HOUR = 3600


@pytest.fixture
def room():
    return ControlRoom()


def reads(seconds, value, **peaks):
    return present(seconds, limit(0, "alarm", since=0, value=value, **peaks))


@pytest.mark.parametrize(("action", "answered"), [("acknowledge", "acknowledged"), ("shelve", "shelved")])
def test_it_sounds_at_twice_the_reading_that_was_answered_and_again_at_twice_that(room, action, answered):
    room.hear(reads(0, 1.5), reads(2, 1.7))
    room.do(5, action, until_ms=at(HOUR))
    assert room.hear(reads(10, 3.3)) == []
    (again,) = room.hear(reads(12, 3.4), reads(14, 7.0))
    assert (again.change, again.state, again.value) == ("worsened", "unacknowledged", 3.4)
    assert again.what == f"RETURN has doubled since it was {answered}: it read 3.4 %CH4, up from 1.7 %CH4"
    room.do(15, action, until_ms=at(HOUR))
    assert room.hear(reads(20, 13.9)) == []
    room.hear(reads(22, 14.0))
    assert len(room.horns) == 3


def test_a_pulse_between_two_restatements_counts_and_an_earlier_peak_does_not(room):
    room.hear(reads(0, 1.6, peak=5.0))
    room.do(5, "acknowledge")
    assert room.hear(reads(6, 1.6, peak=5.0, recent_peak=1.7)) == []
    assert room.hear(reads(8, 1.6, peak=5.0, recent_peak=3.2))


def test_gas_that_was_answered_in_a_lull_sounds_only_past_a_limit(room):
    room.hear(reads(0, 1.6), reads(10, 0.3))
    room.do(11, "acknowledge")
    assert room.hear(reads(12, 0.9)) == []
    assert room.hear(reads(14, 1.0))


def test_a_rise_in_severity_that_also_doubles_sounds_once(room):
    room.hear(limit(0, "warning", since=0))
    room.do(5, "acknowledge")
    assert len(room.hear(limit(9, "alarm", since=0, value=4.0), reads(9, 4.0, recent_peak=4.0))) == 1


@pytest.mark.parametrize(("value", "state"), [(2.9, "shelved"), (6.0, "unacknowledged")])
def test_a_shelf_covers_a_later_occurrence_only_until_it_doubles(room, value, state):
    room.hear(limit(0, "alarm"))
    room.do(5, "shelve", until_ms=at(HOUR))
    room.hear(limit(100, None), limit(200, "alarm"), limit(300, None), limit(400, "alarm", value=value))
    assert room.alarm().state == state


def test_what_was_shelved_after_it_returned_is_measured_from_its_peak(room):
    room.hear(reads(0, 1.6, peak=2.0), limit(100, None, value=0.2))
    room.do(105, "shelve", until_ms=at(HOUR))
    room.hear(limit(200, "alarm", value=3.9))
    assert room.alarm().state == "shelved"
    room.hear(limit(200, "alarm", value=4.0))
    assert room.alarm().state == "unacknowledged"


def test_a_low_limit_does_not_double(room):
    room.hear(limit(0, "alarm", "AIR", "low", value=0.5))
    room.do(5, "acknowledge")
    assert room.hear(present(9, limit(0, "alarm", "AIR", "low", value=1.6))) == []


@pytest.mark.parametrize("action", ["acknowledge", "shelve"])
def test_a_screen_that_has_not_shown_the_latest_sounding_silences_nothing(room, action):
    room.hear(reads(0, 1.6))
    (shown,) = room.do(5, "acknowledge", seen_revision=1)
    (again,) = room.hear(reads(9, 3.2))
    assert room.do(10, action, seen_revision=shown.revision, seen_severity="alarm") == []
    assert room.do(11, action, seen_revision=again.revision)
