"""Each meter's present state, as timelines. The site has a frame every 10 s, and off-delay and silence are 60 s."""

import pytest

from firedamp.schemas.blocks import join
from firedamp.schemas.control import SourceHealth
from firedamp.schemas.detections import LimitState, SensorHealth
from firedamp.schemas.frames import Frames, Quality
from firedamp.schemas.ingest import ReadingsLost, Sender
from firedamp.schemas.present import LOST_READINGS, PresentState
from tests.support.contract import only
from tests.support.intake import Feed, cells, frame, full, limits, ms
from tests.support.mines import RESTING, START_MS, sensors_with, small_site

CHANGES_ONLY = small_site(sensors=sensors_with(FACE={"changes_only": True}))
OTHERS = {name: value for name, value in RESTING.items() if name != "FACE"}
YEAR_S = 365 * 86_400
CLOCKS = {
    "right": lambda second: second,
    "5 s late": lambda second: second - 5,
    "an hour ahead": lambda second: second + 3600,
    "200 s ahead": lambda second: second + 200,
    "an hour behind": lambda second: second - 3600,
    "frozen": lambda second: min(second, 20),
    "frozen in 2000": lambda second: second if second < 20 else -20 * YEAR_S,
    "reset to 2000": lambda second: second if second < 20 else second - 20 * YEAR_S,
    "one frame 290 s ahead": lambda second: second + 290 * (second == 20),
}


def series(*values, sensor="FACE", feed=None, first_s=0):
    """A frame every 10 s, as it happens. None leaves the sensor out."""
    feed = feed or Feed(small_site())
    for second, value in zip(range(first_s, 10**6, 10), values, strict=False):
        feed.tick(second)
        sent = {name: it for name, it in (RESTING | {sensor: value}).items() if it is not None}
        feed.post(frame(second, **sent), at=second)
    return feed


def others(feed, second):
    return second % 10 or feed.post(frame(second, **OTHERS), at=second, token="others")


def heartbeats(feed, second):
    return second % 10 or feed.post(frame(second), at=second)


def faults(feed):
    return [(it.sensor, (it.at_ms - START_MS) / 1000, it.condition) for it in only(SensorHealth, feed.said)]


def troubles(feed):
    return list(dict.fromkeys(trouble.what for it in only(PresentState, feed.said) for trouble in it.troubles))


def uncertain(value):
    return {"value": value, "quality": "uncertain"}


def test_a_reading_exactly_at_the_limit_raises_and_flicker_is_one_condition():
    assert limits(series(*[1.0, 0.9] * 20, *[0.8] * 10).said) == [(0, "warning"), (460, None)]


def test_reversed_air_passes_the_low_limits():
    assert limits(series(2, 0.9, -1.2, sensor="AIR").said) == [(10, "warning"), (20, "alarm")]


@pytest.mark.parametrize("unseen", [None, -2.0, {"value": 0.1, "quality": "bad"}])
def test_a_condition_stands_while_its_sensor_is_blind(unseen):
    feed = series(1.6, *[unseen] * 20)
    assert limits(feed.said) == [(0, "alarm")]
    assert [it.value for it in feed.present.limits] == [1.6]


def test_a_gap_does_not_count_towards_the_off_delay():
    feed = series(*[0.4] * 7, feed=series(1.6, 0.4), first_s=5000)
    assert limits(feed.said) == [(0, "alarm"), (5060, None)]


@pytest.mark.parametrize("clock", CLOCKS)
@pytest.mark.parametrize("changes_only", [False, True])
def test_gas_returns_and_rises_again_whatever_its_gateways_clock_says(clock, changes_only):
    feed, seen = Feed(CHANGES_ONLY if changes_only else small_site()), {}

    def face(second):
        return 2.0 if 30 <= second < 50 or second >= 130 else 0.3

    def methane(feed, second):
        if second % 5 == 0:
            unchanged = changes_only and second and face(second) == face(second - 5)
            feed.post(frame(CLOCKS[clock](second), **{} if unchanged else {"FACE": face(second)}), at=second)
        seen[second] = [it.severity for it in feed.present.limits]

    feed.play(0, 135, others, methane)
    assert [second for second, standing in seen.items() if standing] == [*range(30, 110), *range(130, 136)]
    assert faults(feed) == []
    assert bool(troubles(feed)) == (clock not in ("right", "5 s late"))
    assert feed.present.readings["FACE"].value == 2.0


@pytest.mark.parametrize(
    ("clock", "words"),
    [("an hour ahead", "1 h ahead"), ("an hour behind", "1 h behind"), ("one frame 290 s ahead", "4 min 50 s ahead")],
)
def test_a_wrong_clock_is_one_trouble_that_gives_the_offset_and_ends_when_it_is_right(clock, words):
    feed = Feed(small_site())
    feed.play(0, 60, others, lambda _, second: feed.post(frame(CLOCKS[clock](second), FACE=0.3), at=second))
    feed.play(61, 140, others, lambda _, second: feed.post(frame(second, FACE=0.3), at=second))
    assert troubles(feed) == [f"The clock of the source of FACE is {words}"]
    assert feed.present.troubles == ()


def test_under_a_frozen_clock_the_last_reading_of_a_batch_is_the_present_beside_anothers_heartbeats():
    feed = Feed(small_site())
    for second, values in [(0, (3.5, 0.3)), (40, (0.3, 0.3)), (80, (0.3, 0.3)), (120, (0.3, 3.5))]:
        feed.post(frame(second), at=second)
        feed.post(*(frame(-30, FACE=value) for value in values), at=second)
    assert [severity for _, severity in limits(feed.said)] == ["alarm", None, "alarm"]


def test_a_backlog_that_catches_up_is_no_wrong_clock_and_is_not_fresh():
    feed = Feed(small_site())
    feed.play(0, 40, lambda _, second: feed.post(full(10 * second - 3600), at=second))
    assert troubles(feed) == []
    assert feed.present.readings["FACE"].fresh_until_ms < ms(40)


def test_a_meter_that_is_always_uncertain_returns():
    assert limits(series(*map(uncertain, [2.0, *[0.3] * 7, 3.5])).said) == [(0, "alarm"), (70, None), (80, "alarm")]


def test_uncertain_readings_do_not_end_gas_that_good_ones_showed_but_new_gas_is_a_new_occurrence():
    feed = series(2.0, *map(uncertain, [0.3] * 8 + [2.0]))
    assert [(it.severity, it.since_ms) for it in only(LimitState, feed.said)] == [("alarm", ms(0)), ("alarm", ms(90))]
    assert limits(series(2.0, *map(uncertain, [0.3] * 8), 0.3).said) == [(0, "alarm"), (90, None)]


def test_what_stands_is_restated_with_its_present_value_and_any_peak_in_between():
    feed = series(1.1)
    feed.post(full(0.2, FACE=1.4), full(0.4, FACE=1.2), at=0.5)
    [limit] = only(PresentState, feed.tick(1))[0].limits
    assert (limit.value, limit.peak, limit.recent_peak, limit.since_ms) == (1.2, 1.4, 1.4, ms(0))
    feed.play(2, 9)
    assert [it.wall_ms for it in only(PresentState, feed.said)[-4:]] == [ms(3), ms(5), ms(7), ms(9)]
    assert feed.present.limits[0].recent_peak is None


def test_a_calm_site_is_restated_every_ten_seconds():
    feed = Feed(small_site(interval_s=1))
    feed.play(1, 35, lambda _, second: feed.post(full(second), at=second))
    assert [it.wall_ms for it in only(PresentState, feed.said)[-3:]] == [ms(11), ms(21), ms(31)]


def test_a_silent_sensor_is_reported_with_its_last_value_and_a_flat_one_is_not():
    feed = series(0.7, *[None] * 10, 0.3)
    assert faults(feed) == [("FACE", 70, "silent"), ("FACE", 110, "ok")]
    assert only(SensorHealth, feed.said)[0].last_value == 0.7


def test_silence_within_a_replayed_batch_goes_by_its_timestamps():
    feed = Feed(small_site())
    feed.post(full(0), *(frame(second, **OTHERS) for second in range(10, 100, 10)), at=100)
    assert faults(feed) == [("FACE", 70, "silent")]


def test_a_fault_value_makes_a_sensor_faulty_and_zero_drift_does_not():
    assert faults(series(-0.2, -2, *[0.3] * 8)) == [("FACE", 10, "faulty"), ("FACE", 80, "ok")]


def test_when_all_stops_no_sensor_is_blamed_then_or_afterwards():
    feed = series(0.3, 0.3, None)
    feed.play(21, 200)
    assert feed.present.source.silent
    assert faults(series(None, 0.3, feed=feed, first_s=210)) == []


@pytest.mark.parametrize("token", ["token", "others"])
def test_a_changes_only_meter_is_known_only_while_its_own_gateway_vouches(token):
    feed = Feed(CHANGES_ONLY)
    feed.post(frame(0, FACE=0.3), at=0, token=token)
    feed.play(1, 100, others, lambda _, second: second % 10 or feed.post(frame(second), at=second, token=token))
    feed.play(101, 200, others)
    assert faults(feed) == [("FACE", 161, "silent")]
    assert feed.present.readings["FACE"].fresh_until_ms == ms(160)
    feed.post(frame(201), at=201, token=token)
    feed.play(202, 215, others)
    assert faults(feed)[1:] == [("FACE", 201, "ok")]
    stream = join(only(Frames, feed.said))
    assert list(cells(stream, "FACE")) == [0, 110, 201]
    assert [Quality(it) for it in stream.quality[1] if it != Quality.MISSING][1:] == [Quality.UNREADABLE, Quality.GOOD]


def test_another_gateways_heartbeat_vouches_for_nothing():
    feed = Feed(CHANGES_ONLY)
    feed.post(frame(0, FACE=0.3), at=0, source="methane")
    feed.play(1, 70, others, heartbeats)
    assert faults(feed) == [("FACE", 61, "silent")]


def test_a_heartbeat_that_may_be_either_of_two_gateways_vouches_for_neither_and_the_alarm_says_why():
    feed = Feed(small_site(sensors=sensors_with(FACE={"changes_only": True}, RETURN={"changes_only": True})))
    rest = {name: value for name, value in OTHERS.items() if name != "RETURN"}

    def periodic(feed, second):
        return second % 10 or feed.post(frame(second, **rest), at=second, token="others")

    feed.post(frame(0, FACE=0.3), at=0)
    feed.post(frame(0, RETURN=0.3), at=0)
    feed.play(1, 70, periodic, heartbeats)
    assert faults(feed) == [("FACE", 61, "silent"), ("RETURN", 61, "silent")]
    assert {it.why_code.code for it in feed.present.faults} == {"gateway_in_doubt"}
    feed.post(frame(71, FACE=0.3, RETURN=0.3), at=71)  # so it was one gateway
    feed.play(72, 200, periodic, heartbeats)
    assert feed.present.faults == ()


@pytest.mark.parametrize(("first", "source"), [(RESTING, ""), ({"FACE": 0.3}, "plc")])
def test_frames_vouch_for_a_meter_that_was_sent_with_them_or_under_their_sources_name(first, source):
    feed = Feed(CHANGES_ONLY)
    feed.post(frame(0, **first), at=0, source=source)
    feed.play(1, 200, lambda _, second: second % 10 or feed.post(frame(second, **OTHERS), at=second, source=source))
    assert faults(feed) == []


def test_a_changes_only_meter_with_its_own_silent_after_must_send_that_often():
    feed = Feed(small_site(sensors=sensors_with(FACE={"changes_only": True, "silent_after_s": 100})))
    assert faults(series(0.3, *[None] * 15, 0.3, feed=feed)) == [("FACE", 110, "silent"), ("FACE", 160, "ok")]


def test_a_null_from_a_changes_only_meter_is_a_fault_until_it_reads_again():
    feed = series(0.3, feed=Feed(CHANGES_ONLY))
    feed.post(full(10, FACE=None), at=10)
    assert faults(series(*[None] * 20, feed=feed, first_s=20)) == [("FACE", 10, "faulty")]


@pytest.mark.parametrize("renamed", [{"CH4": 2.0}, {"CH4": 2.0, **OTHERS}])
def test_a_new_name_casts_doubt_on_the_changes_only_meters_that_it_may_replace(renamed):
    feed = Feed(CHANGES_ONLY)
    feed.post(full(0, EXTRA=1), at=0)
    feed.post(frame(10, EXTRA=2, **OTHERS), at=10)
    assert troubles(feed) == []
    feed.post(frame(20, **renamed), at=20)
    assert faults(feed) == [("FACE", 20, "faulty")]
    assert "sends CH4" in feed.present.faults[0].why


def test_a_loss_is_told_passed_on_and_leaves_only_its_senders_unchanged_values_unknown():
    feed = Feed(CHANGES_ONLY)
    feed.post(frame(0, FACE=0.3), at=0)
    others(feed, 0)
    lost = ReadingsLost(cause="A cable broke.", start_ms=ms(0), end_ms=ms(1), sender=Sender("others"))
    assert only(ReadingsLost, feed.step(lost))[0].sensors == tuple(OTHERS)
    assert ([it.key for it in feed.present.troubles], faults(feed)) == ([LOST_READINGS], [])
    feed.step(ReadingsLost(cause="A cable broke.", start_ms=ms(0), end_ms=ms(1), sender=Sender("token")))
    feed.play(2, 100, others, heartbeats)
    assert (feed.present.troubles, faults(feed)) == ((), [("FACE", 0, "faulty")])


def test_a_calm_straggler_does_not_end_the_gas_of_a_changes_only_meter():
    feed = series(3.0, None, feed=Feed(CHANGES_ONLY))
    feed.post(frame(-500, FACE=0.2), at=12)
    series(*[None] * 20, feed=feed, first_s=20)
    assert (limits(feed.said), feed.present.readings["FACE"].value) == ([(0, "alarm")], 3.0)
    assert cells(join(only(Frames, feed.said)), "FACE") == {0: 3.0}


def test_a_change_that_follows_a_small_step_back_of_the_clock_is_the_present_value():
    feed = series(3.0, None, feed=Feed(CHANGES_ONLY))
    feed.post(frame(-5, FACE=0.2), at=15)
    feed.play(16, 81, lambda _, second: second % 10 or feed.post(frame(second - 20), at=second))
    assert (feed.present.limits, feed.present.readings["FACE"].value) == ((), 0.2)


@pytest.mark.parametrize("second", [-500, YEAR_S])
def test_misdated_gas_of_a_changes_only_meter_stands_and_enters_the_stream(second):
    feed = series(0.3, None, feed=Feed(CHANGES_ONLY))
    feed.tick(14)
    feed.post(frame(second, FACE=1.2), at=15)
    series(*[None] * 20, feed=feed, first_s=20)
    assert limits(feed.said) == [(15, "warning")]
    assert cells(join(only(Frames, feed.said)), "FACE") == {0: 0.3, 20: 1.2}


def test_a_backfill_ends_a_condition_but_raises_none():
    feed, values = series(1.2), [1.6] * 10 + [0.4] * 9 + [1.2]
    feed.post(*(full(10 + 10 * n, FACE=value) for n, value in enumerate(values)), at=210, backfill=True)
    feed.adopt(small_site(sensors=sensors_with(FACE={"warning": 0.9})))
    assert limits(feed.said) == [(0, "warning"), (170, None)]
    assert limits(feed.post(full(200, FACE=1.2), at=211)) == [(200, "warning")]


def test_gas_in_a_backfill_is_neither_the_value_nor_the_peak_of_what_stands():
    feed = series(1.0)
    feed.post(full(10, FACE=2.0), full(20, FACE=0.3), at=30, backfill=True)
    [limit] = only(PresentState, feed.tick(31))[0].limits
    assert (limit.value, limit.peak, limit.recent_peak) == (0.3, 1.0, 0.3)


@pytest.mark.parametrize("present_first", [True, False])
def test_a_backfill_that_holds_the_present_value_of_a_changes_only_meter_alarms(present_first):
    feed = series(0.3, feed=Feed(CHANGES_ONLY))
    feed.play(1, 320)
    if present_first:
        feed.post(frame(320), at=320)
    feed.post(frame(5, FACE=1.2), frame(8, FACE=3.0), frame(15), at=321, backfill=True)
    assert limits(feed.said) == [(8, "alarm")]
    series(*[None] * 20, feed=feed, first_s=330)
    assert [it.value for it in feed.present.limits] == [3.0]


def test_last_years_value_of_a_changes_only_meter_alarms_only_once_its_gateway_vouches_for_it():
    feed = Feed(CHANGES_ONLY)
    feed.post(full(-YEAR_S, FACE=3.0), at=0, backfill=True)
    feed.post(frame(5), at=5, token="another")
    assert limits(feed.said) == []
    assert limits(feed.post(frame(10), at=10)) == [(10, "alarm")]


def test_a_lowered_limit_is_held_against_the_last_reading_and_a_removed_one_ends_its_condition():
    feed = series(0.8)
    assert limits(feed.adopt(small_site(sensors=sensors_with(FACE={"warning": 0.8})))) == [(0, "warning")]
    assert limits(feed.adopt(small_site(sensors=sensors_with(FACE=None), airflow=[]))) == [(0, None)]
    assert (feed.present.limits, list(feed.present.readings)) == ((), list(OTHERS))


def test_setting_the_receivers_clock_back_hides_no_silence():
    feed = series(0.3, 0.3, first_s=3600)
    feed.play(0, 70, others)
    assert ("FACE", 61, "silent") in faults(feed)


def test_a_meter_that_is_silent_on_every_cycle_says_what_to_set():
    def gateway(feed, second):
        values = {name: value for name, value in RESTING.items() if name != "BARO" or second % 200 == 0}
        return second % 10 or feed.post(frame(second, **values), at=second)

    feed = Feed(small_site())
    feed.play(0, 280, gateway)
    assert [it.why for it in only(SensorHealth, feed.said) if it.condition == "silent"] == [
        "",
        "The last readings came 3 min 20 s apart. If that is normal, set sensors.BARO.silent_after_s to 400.",
    ]


@pytest.mark.parametrize(("every_s", "silences"), [(61, 0), (100, 2)])
def test_a_slow_source_is_silent_only_past_its_margin_and_then_says_what_to_set(every_s, silences):
    feed = Feed(small_site())
    feed.play(0, 190, lambda feed, at: at % every_s or feed.post(full(at - 20), full(at - 10), full(at), at=at))
    advice = "The last readings came 1 min 40 s apart. If that is normal, set silent_after_s to 200."
    assert [it.why for it in only(SourceHealth, feed.said) if it.silent] == ["", advice][:silences]


@pytest.mark.parametrize(("interval_s", "age_s"), [(60, 90), (3600, 3630)])
def test_a_reading_that_is_dated_at_the_start_of_a_long_interval_is_fresh_and_no_wrong_clock(interval_s, age_s):
    feed = Feed(small_site(interval_s=interval_s))
    for second in range(0, 4 * interval_s, interval_s):
        feed.post(full(second - age_s), at=second)
        feed.tick(second + 1)
        assert feed.present.readings["FACE"].fresh_until_ms > ms(second + interval_s)
    assert troubles(feed) == []


def test_a_clock_is_wrong_if_all_its_readings_are_kept_apart_as_future():
    feed = Feed(small_site(source={"ahead_s": 5}))
    feed.play(0, 20, lambda feed, second: second % 10 or feed.post(full(second + 30), at=second))
    assert len(troubles(feed)) == 1


def test_a_loss_casts_doubt_on_a_change_whose_clock_is_ahead():
    feed = Feed(CHANGES_ONLY)
    for second in (0, 10):
        feed.post(full(second + 50), at=second)
    feed.step(ReadingsLost(cause="The disk is full.", start_ms=ms(15), end_ms=ms(20)))
    assert feed.present.readings["FACE"].quality == Quality.UNREADABLE


@pytest.mark.parametrize("body", [{}, {"source": "scada"}])
def test_a_slow_sensors_last_sample_is_no_wrong_clock_until_it_is_older_than_its_own_silent_after(body):
    def poll(feed, second):
        if second % 20 == 0:
            feed.post(frame(second, AIR=2, FACE=0.3, RETURN=0.4, CUTTER=0), at=second, **body)
            feed.post(frame(0, BARO=1010), at=second, **body)

    feed = Feed(small_site(sensors=sensors_with(BARO={"silent_after_s": 150})))
    feed.play(0, 145, poll)
    assert troubles(feed) == []
    assert all(
        last.fresh_until_ms > it.wall_ms for it in only(PresentState, feed.said) for last in it.readings.values()
    )
    feed.play(146, 185, poll)
    assert troubles(feed) or not feed.present.readings["BARO"].fresh_until_ms
