"""Order, strays, repeats and silence. The site has a frame every 10 s and a grace of 3 s."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from firedamp.runtime.stage import Setup
from firedamp.schemas.blocks import join, take
from firedamp.schemas.control import EndOfStream, MeterChanged, SetupChanged, SourceHealth
from firedamp.schemas.frames import Frames, Quality, StrayFrames
from firedamp.schemas.ingest import Received
from firedamp.schemas.present import PresentState
from firedamp_ingest import repeats
from firedamp_ingest.stage import Ingest
from tests.support.contract import assert_same, check_contract, cuts, only, run
from tests.support.intake import Feed, cells, frame, full, gas, limits, ms, ordered, strays
from tests.support.mines import RESTING, rough_frames, sensors_with, small_site

SITE = small_site()
YEAR_S = 365 * 86_400


@pytest.fixture
def feed():
    return Feed(SITE)


def received(frames, **fields):
    arrays = {name: getattr(frames, name) for name in ("times_ms", "sensors", "values", "quality")}
    return Received(**arrays, received_ms=ms(YEAR_S), **fields)


def health(said):
    return [message.silent for message in only(SourceHealth, said)]


def test_complete_frames_in_order_never_wait(feed):
    assert ordered(feed.post(full(0), at=0)) == [0]
    said = feed.post(full(10, FACE=1.6), full(20), at=20)
    assert ordered(said) == [10, 20]
    assert not only(StrayFrames, said)


def test_one_post_for_each_sensor_makes_one_frame(feed):
    said = [only(Frames, feed.post(frame(0, **{name: value}), at=0.1)) for name, value in RESTING.items()]
    assert said[:-1] == [[]] * 4
    assert said[-1][0].values[:, 0].tolist() == list(RESTING.values())


def test_sensors_at_different_rates_keep_their_own_times_and_are_not_filled_in(feed):
    said = feed.post(frame(0, FACE=0.3), frame(1, FACE=0.4), frame(2, FACE=0.5), at=2)
    said += feed.post(frame(1, AIR=2.0), frame(1.5, BARO=1010), at=2.5)
    frames = join(only(Frames, said + feed.tick(80)))
    assert cells(frames, "FACE") == {0: 0.3, 1: 0.4, 2: 0.5}
    assert cells(frames, "AIR") == {1: 2.0}
    assert ordered([frames]) == [0, 1, 1.5, 2]


def test_the_end_of_a_batch_is_released_by_the_clock(feed):
    assert ordered(feed.post(frame(0, FACE=0.3), frame(10, FACE=0.3), at=100)) == [0]
    assert ordered(feed.tick(102)) == []
    assert ordered(feed.tick(103)) == [10]


@pytest.mark.parametrize(("sensor", "value"), [("FACE", 1.0), ("AIR", 0.4)])
def test_a_waiting_reading_past_a_limit_alarms_at_once_and_only_once(feed, sensor, value):
    feed.post(full(-10), at=-10)
    reading = frame(0, **{sensor: value})
    assert len(limits(feed.post(reading, at=0))) == 1
    assert feed.post(reading, at=1) == []
    assert cells(*only(Frames, feed.tick(3)), sensor) == {0: value}


def test_a_complete_frame_waits_for_one_that_it_overtook():
    feed = Feed(small_site(interval_s=1))
    feed.post(full(0), at=0)
    assert ordered(feed.post(full(2), at=2)) == []
    assert ordered(feed.post(full(1), at=2.1)) == [1, 2]


@pytest.mark.parametrize("values", [(1.6, 0.3), (0.3, 1.6)])
def test_of_two_values_for_one_time_the_gas_wins(feed, values):
    assert gas(feed.post(*(full(0, FACE=value) for value in values), at=0)) == [0]


def test_a_fault_value_does_not_displace_a_real_loss_of_air(feed):
    [frames] = only(Frames, feed.post(full(0, AIR=0.4), full(0, AIR=-255), at=0))
    assert cells(frames, "AIR") == {0: 0.4}


def test_late_gas_is_passed_on_and_leaves_the_ordered_stream_alone(feed):
    """Field failure 13."""
    feed.post(full(0), full(10), full(20), at=20)
    said = feed.post(frame(5, FACE=1.7), full(30), at=30)
    assert strays(said, "late") == {5: 1.7}
    assert ordered(said) == [30]


def test_a_reading_is_in_order_until_a_later_frame_has_gone_on(feed):
    feed.post(full(0), at=0)
    feed.post(full(100), at=100)
    assert ordered(feed.post(full(50, FACE=1.2), at=100) + feed.tick(103)) == [50, 100]


def test_an_older_batch_sent_again_brings_no_gas(feed):
    batch = [full(0), full(10, FACE=1.2), full(20, FACE=1.7), full(30), full(40, FACE=1.1)]
    assert gas(feed.post(*batch, at=40)) == [10, 20, 40]
    feed.post(*(full(seconds) for seconds in range(50, 5000, 10)), at=5000)
    for again in (batch, batch[2:], batch[1:2]):
        assert feed.post(*again, at=5001) == []


def test_a_calm_batch_sent_again_under_a_lowered_limit_brings_no_gas(feed):
    batch = [full(0, FACE=1.2), full(10, FACE=1.3), full(20)]
    feed.stage = Ingest(Setup(small_site(sensors=sensors_with(FACE={"warning": 1.4}))))
    feed.post(*batch, at=20)
    feed.stage = Ingest(Setup(small_site()))
    assert gas(feed.post(*batch, at=21)) == []
    assert gas(feed.post(full(5, FACE=1.2), full(10, FACE=1.4), at=22)) == [5, 10]


def test_a_repeat_hides_no_new_gas_in_the_same_batch(feed):
    feed.post(full(0, FACE=1.2), full(10, FACE=1.2), full(20), full(30, FACE=1.2), full(40), at=40)
    again = [full(0, FACE=1.2), full(10, FACE=1.9), full(20, FACE=1.2), full(25, FACE=1.1), full(30, FACE=1.2)]
    assert gas(feed.post(*again, at=41)) == [10, 20, 25]
    assert gas(feed.post(*again, at=42)) == []


def test_the_memory_of_gas_is_bounded_and_forgets_towards_alarming(feed, monkeypatch):
    monkeypatch.setattr(repeats, "RECENT_FRAMES", 4)
    monkeypatch.setattr(repeats, "RECENT_EXCEEDING_READINGS", 10)
    flicker = [full(seconds * 10, FACE=1.0 - seconds % 2 / 10) for seconds in range(22)]
    feed.post(*flicker, at=YEAR_S)
    assert gas(feed.post(flicker[0], flicker[2], at=YEAR_S)) == [0]


def test_a_clock_that_jumps_ahead_makes_nothing_late_and_hides_no_gas(feed):
    """Field failure 7."""
    feed.post(full(0), at=0)
    assert strays(feed.post(full(YEAR_S, FACE=1.6), at=10), "future") == {YEAR_S: 1.6}
    assert gas(feed.post(full(YEAR_S, FACE=1.6), at=11)) == []
    assert ordered(feed.post(full(10), at=12)) == [10]


def test_silence_is_noticed_without_another_message(feed):
    """Field failure 14."""
    assert health(feed.post(full(0), at=0)) == [False]
    assert health(feed.tick(59)) == []
    assert only(SourceHealth, feed.tick(60)) == [SourceHealth(silent=True, wall_ms=ms(60), last_received_ms=ms(0))]
    assert health(feed.tick(61)) == []
    assert health(feed.post(full(70), at=70)) == [False]


def test_a_site_that_never_sent_falls_silent(feed):
    assert health(feed.tick(0)) == []
    assert only(SourceHealth, feed.tick(60)) == [SourceHealth(silent=True, wall_ms=ms(60), last_received_ms=None)]


def test_heartbeats_keep_a_steady_source_alive_and_invent_no_reading(feed):
    """Field failure 8."""
    feed.post(full(0), at=0)
    said = [message for s in range(10, 200, 10) for message in feed.post(frame(s), at=s) + feed.tick(s + 5)]
    assert health(said) == []
    assert ordered(said) == list(range(10, 200, 10))
    assert (join(only(Frames, said)).quality == Quality.MISSING).all()


@pytest.mark.parametrize("change", [SetupChanged(site_version=2), MeterChanged(sensor="FACE")])
def test_changes_are_passed_on_after_the_readings_that_came_before_them(feed, change):
    feed.post(frame(0, FACE=0.3), at=0)
    waited, passed_on = feed.step(change)
    assert (ordered([waited]), passed_on) == ([0], change)


def test_a_new_site_file_takes_over_between_two_readings(feed):
    feed.post(frame(0, FACE=0.3), at=0)
    in_flight = received(take(rough_frames(SITE, 0), slice(1)))
    before, feed.stage = feed.stage, Ingest(Setup(small_site(sensors={"NEW": {"subsystem": "methane"}}, airflow=[])))
    [waited] = only(Frames, feed.stage.adopt(feed.state, before.setup))
    [after] = only(Frames, feed.step(in_flight) + feed.step(EndOfStream()))
    assert (waited.sensors, after.sensors) == (SITE.names, ("NEW",))


class WithoutRestating(Ingest):
    """The present state is restated after a message, wherever that ends."""

    def step(self, state, message):
        return [said for said in super().step(state, message) if not isinstance(said, PresentState)]


@given(st.integers(0, 1000), cuts)
def test_contract(seed, places):
    check_contract(WithoutRestating(Setup(SITE)), [received(rough_frames(SITE, seed, 60))], places)


@given(st.integers(0, 1000))
def test_cells_shuffled_within_the_grace_and_sent_twice_give_the_same_frames(seed):
    site, rng = small_site(interval_s=1), np.random.default_rng(seed)
    frames = rough_frames(site, seed, 30)
    places = np.tile(np.argwhere(frames.quality != Quality.MISSING), (2, 1))
    arrivals_ms = frames.times_ms[places[:, 1]] + rng.integers(0, 300 if seed % 2 else 2900, len(places))
    messages = [
        Received(
            times_ms=frames.times_ms[[column]],
            sensors=(site.names[row],),
            values=frames.values[[[row]], column],
            quality=np.zeros((1, 1), np.int8),
            received_ms=int(arrival_ms),
        )
        for arrival_ms, (row, column) in sorted(zip(arrivals_ms, places.tolist(), strict=True))
    ]
    said = run(Ingest(Setup(site)), messages)
    assert_same(join(only(Frames, said)), take(frames, np.unique(places[:, 1])))
    assert all(value < 1 for value in strays(said, "late").values())


def gateway(*names, lag_s=0, every_s=1, token="token", **values):
    """It reads each second, and sends what it has every few. A value is a function of the reading's second."""

    def turn(feed, second):
        seconds = range(second - lag_s - every_s + 1, second - lag_s + 1)
        if second % every_s == 0 and seconds[-1] >= min(1, every_s - 1):
            read = [{name: values[name](it) if name in values else RESTING[name] for name in names} for it in seconds]
            feed.post(
                *(frame(it, **row) for it, row in zip(seconds, read, strict=True) if it >= 0), at=second, token=token
            )

    return turn


@pytest.mark.parametrize(("lag_s", "every_s"), [(5, 1), (60, 1), (0, 60), (20, 30)])
@pytest.mark.parametrize("token", ["token", "another"])
def test_all_readings_of_a_gateway_that_lags_or_sends_batches_are_in_order(lag_s, every_s, token):
    feed = Feed(small_site(interval_s=1))
    methane = gateway("FACE", "RETURN", lag_s=lag_s, every_s=every_s, token=token)
    feed.play(0, 200, gateway("AIR", "BARO", "CUTTER"), methane)
    frames = join(only(Frames, feed.said))
    assert ordered([frames])[:140] == list(range(140))
    assert (frames.quality[:, 1:] == Quality.GOOD).all()
    assert only(StrayFrames, feed.said) == []
    assert all(not (it.faults or it.troubles) for it in only(PresentState, feed.said))


def test_frames_wait_for_a_gateway_that_stalls_and_go_on_without_one_that_has_died():
    feed, air, methane = Feed(small_site(interval_s=1)), gateway("AIR", "BARO", "CUTTER"), gateway("FACE", "RETURN")
    feed.play(0, 10, air, methane)
    feed.play(11, 49, air)
    feed.play(50, 50, air, gateway("FACE", "RETURN", every_s=50))
    assert cells(join(only(Frames, feed.said)), "FACE") == dict.fromkeys(range(51), 0.3)
    feed.play(51, 130, air)
    assert ordered(feed.said)[-1] >= 126


def test_a_slow_sensor_with_requests_of_its_own_holds_no_frame_back():
    feed, waits_s = Feed(small_site(interval_s=1)), []

    def barometer(feed, second):
        waits_s.append(second - ordered(feed.said)[-1] if second > 5 else 0)
        return second % 30 or feed.post(frame(second, BARO=1010), at=second)

    feed.play(0, 130, gateway("AIR", "FACE", "RETURN", "CUTTER"), barometer)
    assert max(waits_s) == 3


def test_one_frame_far_ahead_makes_nothing_late(feed):
    feed.post(full(0), at=0)
    assert strays(feed.post(full(300), at=10), "future") == {300: 0.3}
    assert ordered(feed.post(full(20), at=20) + feed.tick(23)) == [20]


def test_a_clock_that_stays_a_little_ahead_is_followed(feed):
    assert ordered([it for second in (0, 10, 20) for it in feed.post(full(second + 200), at=second)]) == [210, 220]


@pytest.mark.parametrize("interval_s", [120, 3600])
def test_at_a_long_interval_frames_still_wait_for_a_gateway_that_lags(interval_s):
    feed = Feed(small_site(interval_s=interval_s))
    for second in range(0, 6 * interval_s, interval_s):
        feed.post(frame(second, AIR=2, BARO=1010, CUTTER=0), at=second, token="air")
        feed.tick(second + 40)
        feed.post(frame(second, FACE=0.3, RETURN=0.4), at=second + 40, token="methane")
    assert [second for second in strays(feed.said, "late") if second >= 2 * interval_s] == []
    assert ordered(feed.said)[-1] == 5 * interval_s


def test_frames_do_not_wait_for_a_gateway_that_has_turned_to_sending_old_readings():
    def catching_up(feed, second):
        return second % 5 or feed.post(frame(20 * second - 86_400, AIR=2, BARO=1010, CUTTER=0), at=second)

    feed, methane = Feed(small_site(interval_s=1)), gateway("FACE", "RETURN")
    feed.play(0, 10, gateway("AIR", "BARO", "CUTTER"), methane)
    feed.play(11, 100, catching_up, methane)
    assert ordered(feed.said)[-1] >= 96
