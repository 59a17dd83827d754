import pytest

from firedamp.schemas.control import CalibrationDeclared
from firedamp.schemas.frames import Frames, Quality, StrayFrames
from tests.support.contract import only
from tests.support.intake import Feed, cells, frame, full, gas, ms, strays
from tests.support.mines import sensors_with, small_site

SITE = small_site()


@pytest.fixture
def feed():
    feed = Feed(SITE)
    feed.step(CalibrationDeclared(sensor="FACE", start_ms=ms(5), end_ms=ms(100), test_gas=2.2, user="engineer"))
    return feed


def qualities(said, sensor="FACE"):
    return [Quality(code) for frames in only(Frames, said) for code in frames.quality[SITE.rows[sensor]]]


def test_only_that_meter_is_marked_up_to_the_test_gas_and_from_the_start(feed):
    said = feed.post(full(0, FACE=2.0), full(10, FACE=2.2, RETURN=2.2), full(20, FACE=2.3), full(30, FACE=-2), at=30)
    assert qualities(said) == [Quality.GOOD, Quality.CALIBRATION, Quality.GOOD, Quality.OUT_OF_RANGE]
    assert set(qualities(said, "RETURN")) == {Quality.GOOD}


def test_test_gas_is_not_held_for_an_alarm_and_is_harmless_when_sent_again_later(feed):
    assert not only(StrayFrames, feed.post(frame(10, FACE=2.0), at=10))
    feed.post(full(20), at=20)
    assert gas(feed.tick(101) + feed.post(frame(10, FACE=2.0), at=200)) == []


def test_a_slow_clock_at_the_source_does_not_lengthen_it(feed):
    assert qualities(feed.post(full(50, FACE=2.0), at=101)) == [Quality.GOOD]


def test_a_backfill_is_marked_afterwards(feed):
    feed.tick(5000)
    said = feed.post(full(50, FACE=2.0), at=5000, backfill=True)
    assert qualities([said[0].body]) == [Quality.CALIBRATION]


@pytest.mark.parametrize(("afterwards", "expected"), [({}, {100.501: 1.2}), ({"FACE": 0.3}, {})])
def test_the_last_change_of_a_changes_only_meter_loses_its_mark_at_the_end(afterwards, expected):
    feed = Feed(small_site(sensors=sensors_with(FACE={"changes_only": True})))
    feed.step(CalibrationDeclared(sensor="FACE", start_ms=ms(5), end_ms=ms(100), test_gas=2.2, user="engineer"))
    feed.post(frame(90, FACE=1.2), frame(100.5, **afterwards), at=97)
    feed.tick(100)
    said = feed.tick(101) + feed.tick(105)
    assert {at: value for frames in only(Frames, said) for at, value in cells(frames, "FACE").items()} == expected
    assert Quality.CALIBRATION not in qualities(said)


def test_a_meter_that_is_still_high_at_the_end_alarms_without_another_reading(feed):
    feed.post(full(90, FACE=2.0), at=90)
    assert feed.tick(100) == []
    [said] = feed.tick(101)
    assert strays([said], "held") == {90: 2.0}
    assert qualities([said.frames]) == [Quality.GOOD]
    assert feed.tick(102) == []
