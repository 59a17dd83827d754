import pytest
from msgspec.structs import replace

from firedamp.schemas.control import CalibrationDeclared
from firedamp.schemas.frames import Frames, Quality
from tests.support.contract import only
from tests.support.intake import Feed, cells, frame, full, gas, limits, ms
from tests.support.mines import sensors_with, small_site

SITE = small_site()
DECLARED = CalibrationDeclared(sensor="FACE", start_ms=ms(5), end_ms=ms(100), test_gas=2.2, user="engineer")


@pytest.fixture
def feed():
    feed = Feed(SITE)
    feed.step(DECLARED)
    return feed


def qualities(said, sensor="FACE"):
    return [Quality(code) for frames in only(Frames, said) for code in frames.quality[SITE.rows[sensor]]]


def test_only_that_meter_is_marked_up_to_the_test_gas_and_from_the_start(feed):
    said = feed.post(full(0, FACE=2.0), full(10, FACE=2.2, RETURN=2.2), full(20, FACE=2.3), full(30, FACE=-2), at=30)
    assert qualities(said) == [Quality.GOOD, Quality.CALIBRATION, Quality.GOOD, Quality.OUT_OF_RANGE]
    assert set(qualities(said, "RETURN")) == {Quality.GOOD}


def test_test_gas_raises_nothing_and_is_harmless_when_sent_again_later(feed):
    feed.post(frame(10, FACE=2.0), at=10)
    feed.post(full(20), at=20)
    feed.tick(101)
    assert gas(feed.post(frame(10, FACE=2.0), at=200)) == limits(feed.said) == []


def test_a_slow_clock_at_the_source_does_not_lengthen_it(feed):
    assert qualities(feed.post(full(50, FACE=2.0), at=101)) == [Quality.GOOD]


def test_a_backfill_is_marked_afterwards(feed):
    feed.tick(5000)
    said = feed.post(full(50, FACE=2.0), at=5000, backfill=True)
    assert qualities([said[0].body]) == [Quality.CALIBRATION]


def test_the_last_change_of_a_changes_only_meter_loses_its_mark_at_the_end():
    feed = Feed(small_site(sensors=sensors_with(FACE={"changes_only": True})))
    feed.step(DECLARED)
    feed.post(frame(90, FACE=1.2), at=90)
    feed.play(91, 101)
    said = feed.post(frame(102), at=102) + feed.tick(105)
    assert (cells(only(Frames, said)[-1], "FACE"), qualities(said)[-1]) == ({102: 1.2}, Quality.GOOD)


@pytest.mark.parametrize(("last", "expected"), [(2.0, [(101, "alarm")]), (0.3, [])])
def test_a_meter_that_is_still_high_at_the_end_alarms_without_another_reading(feed, last, expected):
    feed.post(full(80, FACE=2.0), full(90, FACE=last), at=90)
    feed.play(91, 105)
    assert limits(feed.said) == expected


def test_one_that_is_ended_early_stays_ended(feed):
    feed.post(full(10, FACE=2.0), at=10)
    for declared in (replace(DECLARED, end_ms=ms(15)), DECLARED):
        feed.step(declared)
    assert limits(feed.tick(16)) == [(16, "alarm")]
    assert qualities(feed.post(full(20, FACE=2.0), at=20)) == [Quality.GOOD]


@pytest.mark.parametrize("backfill", [False, True])
def test_test_gas_that_was_queued_until_after_the_end_alarms_if_it_is_still_the_present_value(backfill):
    feed = Feed(small_site(sensors=sensors_with(FACE={"changes_only": True})))
    feed.step(DECLARED)
    feed.post(full(0), at=0)
    feed.tick(101)
    feed.post(frame(99, FACE=2.0), at=99, backfill=backfill)
    assert limits(feed.tick(102)) == [(102, "alarm")]


def test_the_end_of_one_calibration_raises_nothing_during_the_next(feed):
    feed.step(replace(DECLARED, start_ms=ms(90), end_ms=ms(200)))
    feed.post(full(95, FACE=2.0), at=95)
    assert limits(feed.tick(101)) == []
    assert limits(feed.tick(201)) == [(201, "alarm")]
