import json

import numpy as np
import pytest
import yaml
from sqlalchemy import event, func, select

from firedamp.errors import InputError
from firedamp.schemas.blocks import take
from firedamp.schemas.frames import Quality, StrayFrames
from firedamp.site import parse_site
from firedamp.store.history.levels import FRAMES
from firedamp.store.history.reading import read_frames
from firedamp.store.tables import READINGS, set_aside
from firedamp_ingest.store import record_readings
from firedamp_reporting_api.shifts import day_at
from firedamp_reporting_api.store.readings import latest_readings, reading_summary, reading_trend
from firedamp_reporting_api.store.setups import publish_site
from firedamp_reporting_api.store.trends import bucket_width_ms
from tests.support.contract import assert_same, cut
from tests.support.mines import SMALL_SITE, START_MS, frames_of, rough_frames, small_site
from tests.support.results import record

SITE = small_site()
HOUR_MS = 3_600_000
ALWAYS = 0, 2 * START_MS
# For what does not depend on the database.
sqlite_only = pytest.mark.parametrize("url", ["sqlite"], indirect=True)


def stray(frames, reason="late"):
    return StrayFrames(reason=reason, frames=frames, received_ms=0)


def stored(db, sensor):
    return read_frames(db, "small", [sensor], *ALWAYS).values[0].tolist()


def test_values_come_back_exactly(engine, db):
    values = [1.3, 0.1 + 0.2, 1e-300, 1013.25, -255.0, np.nan]
    frames = frames_of(SITE, RETURN=values)
    record(engine, record_readings, frames)
    assert_same(read_frames(db, "small", SITE.names, *ALWAYS), frames, tolerance=0)
    assert reading_summary(db, "small", ["FACE"], *ALWAYS)["FACE"].mean == 0.3


@pytest.mark.parametrize("seed", [1, 3])
def test_every_span_agrees_with_the_readings_however_they_arrived(engine, db, seed):
    rng = np.random.default_rng(seed)
    frames = rough_frames(SITE, seed, count=6000)
    late = (rng.random(len(frames)) < 0.02) & (np.arange(len(frames)) < 5000)
    in_order = take(frames, ~late)
    pieces = [*cut([take(in_order, slice(-150))], rng.random(8).tolist()), stray(take(frames, late))]
    for piece in [*pieces, pieces[2], pieces[-1], *cut([take(in_order, slice(-150, None))], "every")]:
        record(engine, record_readings, piece)

    first_ms, last_ms = frames.times_ms[[0, -1]].tolist()
    for start_ms, end_ms in [ALWAYS, (last_ms - 99_999, last_ms), *np.sort(rng.integers(first_ms, last_ms, (6, 2)))]:
        start_ms, end_ms = int(start_ms), int(end_ms)
        part = take(frames, slice(*frames.times_ms.searchsorted([start_ms, end_ms])))
        assert_same(read_frames(db, "small", SITE.names, start_ms, end_ms), part, tolerance=0)
        assert_same(read_frames(db, "small", SITE.names, start_ms, end_ms, 70), take(part, slice(70)), tolerance=0)
        usable = np.where(part.usable, part.values, np.nan)[2]
        summary = reading_summary(db, "small", SITE.names, start_ms, end_ms)["RETURN"]
        assert (summary.low, summary.high) == (np.nanmin(usable), np.nanmax(usable))
        assert (summary.high_ms, summary.readings) == (part.times_ms[np.nanargmax(usable)], part.usable[2].sum())
        assert summary.mean == pytest.approx(np.nanmean(usable))
        for points in (2, 30, 1000):
            trend = reading_trend(db, "small", ["RETURN"], start_ms, end_ms, points)
            buckets = part.times_ms // trend.width_ms * trend.width_ms
            assert trend.times_ms.tolist() == np.unique(buckets).tolist()
            assert len(trend.times_ms) <= points
            highs = [np.fmax.reduce(usable[buckets == bucket]) for bucket in trend.times_ms]
            np.testing.assert_array_equal(trend.high[0], highs)


def test_one_second_of_gas_shows_in_a_trend_of_a_month(engine, db):
    values = np.full(30 * 144, 0.3)
    values[1234] = 1.7
    record(engine, record_readings, frames_of(SITE, np.arange(len(values)) * 600, RETURN=values))
    trend = reading_trend(db, "small", ["RETURN"], START_MS, START_MS + 720 * HOUR_MS, 100)
    assert sorted(trend.high[0])[-2:] == [0.3, 1.7]
    assert trend.high_ms[0, trend.high[0].argmax()] == START_MS + 1234 * 600_000


@pytest.mark.parametrize(
    ("zone", "day_of_year", "hours"), [("Europe/Warsaw", 88, 23), ("Europe/Warsaw", 298, 25), ("Asia/Kathmandu", 9, 24)]
)
@sqlite_only
def test_a_local_day_has_its_own_readings_and_no_others(engine, db, zone, day_of_year, hours):
    site = small_site(timezone=zone)
    day = day_at(site, START_MS + ((day_of_year - 5) * 24 + 6) * HOUR_MS)
    times_s = np.arange(day.start_ms - HOUR_MS, day.end_ms + HOUR_MS, 60_000) / 1000 - START_MS / 1000
    values = np.concatenate([np.full(60, 4.0), np.full(len(times_s) - 120, 0.5), np.full(60, 4.0)])
    record(engine, record_readings, frames_of(site, times_s, RETURN=values))
    summary = reading_summary(db, "small", ["RETURN"], day.start_ms, day.end_ms)["RETURN"]
    assert (summary.high, summary.readings) == (0.5, hours * 60)


@sqlite_only
def test_marked_readings_are_kept_out_of_the_maximum_but_not_hidden(engine, db):
    frames = frames_of(SITE, RETURN=[0.4, 2.2, 0.6])
    frames.quality[2, 1] = Quality.CALIBRATION
    record(engine, record_readings, frames)
    summary = reading_summary(db, "small", ["RETURN"], *ALWAYS)["RETURN"]
    assert (summary.high, summary.mean, summary.marked_high) == (0.6, 0.5, 2.2)


def test_late_future_and_backfilled_readings_never_become_the_latest(engine, db):
    record(engine, record_readings, frames_of(SITE, [100, 110], RETURN=[0.4, 0.5], FACE=[0.2, np.nan]))
    record(engine, record_readings, stray(frames_of(SITE, [105], RETURN=[0.9])))
    record(engine, record_readings, stray(frames_of(SITE, [9999], RETURN=[0.1]), "future"))
    record(engine, record_readings, stray(frames_of(SITE, [120], RETURN=[1.9]), "held"))
    record(engine, record_readings, frames_of(SITE, [10], RETURN=[0.7]), lane="old")
    latest = latest_readings(db, "small")
    assert latest["RETURN"][:3] == (START_MS + 110_000, 0.5, Quality.GOOD)
    assert latest["FACE"][:2] == (START_MS + 100_000, 0.2)
    assert stored(db, "RETURN") == [0.7, 0.4, 0.9, 0.5]
    assert db.scalars(select(set_aside.c.reason)).all() == ["future"]


def test_a_second_value_for_the_same_time_is_set_aside_and_a_blank_is_filled(engine, db):
    record(engine, record_readings, frames_of(SITE, RETURN=[0.4, np.nan]))
    again = frames_of(SITE, RETURN=[1.6, 0.5])
    record(engine, record_readings, stray(again))
    record(engine, record_readings, stray(again))
    assert stored(db, "RETURN") == [0.4, 0.5]
    assert reading_summary(db, "small", ["RETURN"], *ALWAYS)["RETURN"].readings == 2
    (row,) = db.execute(select(set_aside))
    assert (row.reason, row.time_ms, json.loads(row.readings)) == ("conflict", START_MS, {"RETURN": [1.6, 0]})


@sqlite_only
def test_the_sensors_of_a_site_can_change(engine, db):
    changed = small_site(sensors={"NEW": {"subsystem": "methane"}, "RETURN": {"subsystem": "methane"}}, airflow=[])
    record(engine, record_readings, frames_of(SITE, RETURN=[0.4] * 50))
    record(engine, record_readings, frames_of(changed, 500 + np.arange(200), RETURN=[0.8] * 200, NEW=[0.1] * 200))
    summary = reading_summary(db, "small", ["FACE", "RETURN", "NEW", "NEVER"], *ALWAYS)
    assert [(it.high, it.readings) for it in summary.values()] == [(0.3, 50), (0.8, 250), (0.1, 200), (None, 0)]


@pytest.mark.parametrize("lane", ["", "old"])
@sqlite_only
def test_a_sensor_that_sends_only_changes_keeps_its_value_in_statistics(engine, db, lane):
    document = yaml.safe_load(SMALL_SITE)
    document["sensors"]["RETURN"]["changes_only"] = True
    text = yaml.safe_dump(document, sort_keys=False)
    with engine.begin() as connection:
        publish_site(connection, text, "engineer", "test")
    frames = frames_of(parse_site(text), RETURN=[1.2, np.nan, np.nan, np.nan, 0.3])
    for piece in cut([frames], "every"):
        record(engine, record_readings, piece, site_version=1, lane=lane)
    summary = reading_summary(db, "small", ["RETURN"], START_MS + 10_000, START_MS + 50_000)["RETURN"]
    assert (summary.high, summary.mean) == (1.2, pytest.approx(0.975))
    assert_same(read_frames(db, "small", SITE.names, *ALWAYS), frames)


def test_blocks_of_a_backlog_wait_in_the_tail_and_then_settle_together(engine, db, monkeypatch):
    monkeypatch.undo()
    rows = []
    for first in range(0, 4000, 500):
        record(engine, record_readings, frames_of(SITE, first + np.arange(500), RETURN=[0.4] * 500))
        rows.append(db.scalar(select(func.count()).select_from(READINGS.tails)))
        assert reading_summary(db, "small", ["RETURN"], *ALWAYS)["RETURN"].readings == first + 500
    assert rows[:3] == [1, 2, 3]
    assert 0 in rows


def test_sites_that_had_a_backlog_together_do_not_all_settle_at_their_next_live_frame(engine, db, monkeypatch):
    monkeypatch.undo()
    sites = [f"site-{number}" for number in range(20)]
    for seconds in (np.arange(700), [700]):
        for site in sites:
            record(engine, record_readings, frames_of(SITE, seconds, RETURN=[0.4] * len(seconds)), site=site)
    assert db.scalar(select(func.count()).select_from(READINGS.tails)) == 2 * len(sites)


@sqlite_only
def test_readings_that_are_sent_again_write_no_statistics(engine, db, monkeypatch):
    frames, pages = frames_of(SITE, RETURN=[0.4] * 300), READINGS.pages.c
    record(engine, record_readings, frames)
    monkeypatch.setattr("firedamp.store.history.writing.now_ms", lambda: 1)
    record(engine, record_readings, stray(frames))
    assert set(db.scalars(select(pages.width_ms).where(pages.stored_ms == 1))) == {FRAMES.width_ms}


def test_a_tail_that_settles_during_a_query_is_counted_once(engine, db):
    record(engine, record_readings, frames_of(SITE, RETURN=[0.4] * 30))
    more = [frames_of(SITE, 1000 + np.arange(200), RETURN=[0.5] * 200)]

    @event.listens_for(db, "before_cursor_execute")
    def settle(connection, cursor, statement, *_):
        if "reading_pages" in statement and more:
            record(engine, record_readings, more.pop())

    assert reading_summary(db, "small", ["RETURN"], *ALWAYS)["RETURN"].readings == 30
    assert not more
    assert db.scalar(select(func.count()).select_from(READINGS.tails)) == 0
    assert reading_summary(db, "small", ["RETURN"], *ALWAYS)["RETURN"].readings == 230


@sqlite_only
def test_a_newer_packing_is_refused(engine, db):
    record(engine, record_readings, frames_of(SITE, RETURN=[0.4]))
    with engine.begin() as connection:
        connection.execute(READINGS.heads.update().values(grid=b"\x02later"))
    with pytest.raises(InputError, match="has format 2; this release reads up to 1"):
        latest_readings(db, "small")


@pytest.mark.parametrize("span_ms", [1, 59_999, HOUR_MS, 106 * 24 * HOUR_MS, 10**14])
@pytest.mark.parametrize("points", [2, 7, 1000])
def test_buckets_never_outnumber_the_points_asked_for(span_ms, points):
    start_ms = START_MS + 12_345_678
    width_ms = bucket_width_ms(start_ms, start_ms + span_ms, points)
    assert (start_ms + span_ms - 1) // width_ms - start_ms // width_ms + 1 <= points
