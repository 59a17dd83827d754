import pytest

from firedamp.schemas.control import EndOfStream, SetupChanged
from firedamp.schemas.frames import Frames
from firedamp.schemas.ingest import Backfilled
from tests.support.contract import only
from tests.support.intake import Feed, frame, full, gas, ms, ordered, strays
from tests.support.mines import small_site


def span(first_s, last_s, **values):
    return [full(seconds, **values) for seconds in range(first_s, last_s + 1, 10)]


def story(said):
    """Each backfilled block as (lane, first, last), and each lane's end as (lane, 'end')."""
    return [
        (m.lane, "end") if isinstance(m.body, EndOfStream) else (m.lane, ordered([m.body])[0], ordered([m.body])[-1])
        for m in only(Backfilled, said)
        if isinstance(m.body, Frames | EndOfStream)
    ]


def lane(first_s):
    return f"backfill-{ms(first_s)}"


@pytest.fixture
def feed():
    """Live from 1000 to 1100 s, and again from 2000 s."""
    feed = Feed(small_site())
    feed.post(*span(1000, 1100), *span(2000, 2100), at=2100)
    return feed


def test_history_ahead_of_the_watermark_runs_on_the_main_state_and_is_no_sign_of_life():
    said = Feed(small_site()).post(*span(0, 90, FACE=1.6), frame(100, FACE=1.6), at=5000, backfill=True)
    assert story(said) == [("", 0, 100)]
    assert said == only(Backfilled, said)


def test_an_outage_is_filled_on_one_lane_which_ends_when_it_meets_the_live_readings(feed):
    assert story(feed.post(*span(1050, 1500), at=2101, backfill=True)) == [(lane(1110), 1110, 1500)]
    assert story(feed.post(*span(1510, 2050), at=2102, backfill=True)) == [
        (lane(1110), 1510, 1990),
        (lane(1110), "end"),
    ]
    assert ordered(feed.post(full(2110), at=2110)) == [2110]


def test_one_backfill_over_everything_fills_each_gap_and_then_moves_the_watermark(feed):
    assert story(feed.post(*span(0, 2200), at=2200, backfill=True)) == [
        (lane(0), 0, 990),
        (lane(0), "end"),
        (lane(1110), 1110, 1990),
        (lane(1110), "end"),
        ("", 2110, 2200),
    ]


def test_a_backfill_sent_again_gives_no_results(feed):
    feed.post(*span(0, 500, FACE=1.6), at=2101, backfill=True)
    said = feed.post(*span(0, 500, FACE=1.6), at=2102, backfill=True)
    assert story(said) == []
    assert gas(said + [message.body for message in only(Backfilled, said)]) == []


def test_history_sent_newest_first_is_all_used(feed):
    feed.post(*span(500, 900), at=2101, backfill=True)
    said = feed.post(*span(0, 490), at=2102, backfill=True)
    assert story(said) == [(lane(500), "end"), (lane(0), 0, 490), (lane(0), "end")]


def test_new_gas_in_a_span_with_results_is_registered_as_late_and_sounds_nothing(feed):
    [said] = feed.post(frame(1055, FACE=1.6), at=2101, backfill=True)
    assert (type(said), said.lane, strays([said.body], "late")) == (Backfilled, "", {1055: 1.6})


def test_a_lane_ends_when_nothing_more_comes_or_the_setup_changes(feed):
    feed.post(*span(0, 100), at=2101, backfill=True)
    assert story(feed.tick(2110)) == []
    assert story(feed.tick(2116)) == [(lane(0), "end")]
    feed.post(*span(110, 200), at=2117, backfill=True)
    assert story(feed.step(SetupChanged(site_version=2))) == [(lane(110), "end")]


def test_a_waiting_live_reading_is_never_passed_off_as_history(feed):
    feed.post(frame(3000, FACE=1.6), at=3000)
    said = feed.post(*span(2110, 2990), at=3001, backfill=True)
    assert gas(said) == [3000]
    assert story(said) == [(lane(2110), 2110, 2990), (lane(2110), "end")]
