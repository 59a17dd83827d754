"""Keeping the view `sensor_minutes` filled, on PostgreSQL.

SQL cannot unpack the pages of statistics, so `minute_arrays` holds a copy, with a row for each sensor and hour. A
trigger lists each page that is written in `stale_hours`, whoever writes it: ingest of any release, or a restore.
"""

import asyncio
import time
from collections.abc import Collection

import numpy as np
from sqlalchemy import Connection, Engine, func, select, text

from firedamp.clock import HOUR_MS, MINUTE_MS
from firedamp.runtime.backend import Backend
from firedamp.schemas.base import Floats
from firedamp.schemas.codec import encode
from firedamp.store.history.block import SeriesBlock, concatenate
from firedamp.store.history.statistics import coarsen, statistics_of
from firedamp.store.tables import READINGS

EVERY_S, TAILS_EVERY_S = 1, 30
HOURS_AT_ONCE, TAILS_AT_ONCE = 24, 4
_LOCK_KEY = int.from_bytes(b"fd views")
_TAKE_STALE = text(
    "DELETE FROM stale_hours WHERE ctid = ANY(ARRAY(SELECT ctid FROM stale_hours ORDER BY start_ms DESC LIMIT :most))"
    " RETURNING site, start_ms"
)
_WRITE = text(
    "INSERT INTO minute_arrays SELECT :site, sensor, to_timestamp(:start_s), low::real[], high::real[], mean::real[]"
    " FROM unnest(:sensors, :low, :high, :mean) AS given (sensor, low, high, mean)"
    " ON CONFLICT (site, sensor, hour) DO UPDATE SET low = excluded.low, high = excluded.high, mean = excluded.mean"
    " WHERE (minute_arrays.low, minute_arrays.high, minute_arrays.mean) <> (excluded.low, excluded.high, excluded.mean)"
)


async def keep_views_filled(backend: Backend) -> None:
    """Sites take turns to have their tails copied, so that a thousand of them make no burst of work."""
    waiting: list[str] = []
    tails_due_s = 0.0
    while backend.engine.dialect.name == "postgresql":
        if not waiting and time.monotonic() >= tails_due_s:
            tails_due_s = time.monotonic() + TAILS_EVERY_S
            waiting = await asyncio.to_thread(sites_with_readings, backend.engine)
        in_turn, waiting = waiting[:TAILS_AT_ONCE], waiting[TAILS_AT_ONCE:]
        has_more = await asyncio.to_thread(fill_minutes, backend.engine, in_turn)
        await asyncio.sleep(0.1 if has_more else EVERY_S)


def sites_with_readings(engine: Engine) -> list[str]:
    with engine.connect() as connection:
        return list(connection.scalars(select(READINGS.heads.c.site).order_by(READINGS.heads.c.site)))


def fill_minutes(engine: Engine, with_tails: Collection[str]) -> bool:
    """Copy some stale hours, and these sites' readings that are not in pages yet. Gives whether more may be stale."""
    with engine.begin() as connection:
        if not connection.scalar(select(func.pg_try_advisory_xact_lock(_LOCK_KEY))):
            return False  # Another replica is at it.
        stale = connection.execute(_TAKE_STALE, {"most": HOURS_AT_ONCE}).all()
        for site in {*with_tails, *(site for site, _ in stale)}:
            # If the tail is flushed between this and the page, the hour is listed as stale again.
            tails = connection.scalars(select(READINGS.tails.c.grid).filter_by(site=site))
            tail = coarsen(
                statistics_of(concatenate([SeriesBlock.empty(2), *map(SeriesBlock.unpack, tails)])), MINUTE_MS
            )
            hours = set((tail.times_ms // HOUR_MS * HOUR_MS).tolist()) if site in with_tails else set()
            for start_ms in hours | {start_ms for of, start_ms in stale if of == site}:
                _copy_hour(connection, site, start_ms, tail.between(start_ms, start_ms + HOUR_MS))
    return len(stale) == HOURS_AT_ONCE


def _copy_hour(connection: Connection, site: str, start_ms: int, tail: SeriesBlock) -> None:
    pages = connection.scalars(
        select(READINGS.pages.c.grid).filter_by(site=site, width_ms=MINUTE_MS, start_ms=start_ms)
    )
    minutes = coarsen(concatenate([*map(SeriesBlock.unpack, pages), tail]), MINUTE_MS)
    low, high, _, total, count, _ = minutes.cells
    rows = np.flatnonzero((count > 0).any(axis=1))
    if len(rows):
        hour = np.full((3, len(rows), HOUR_MS // MINUTE_MS), np.nan)
        mean = total / np.where(count > 0, count, np.nan)
        mean[np.isclose(mean, (low + high) / 2, rtol=1e-9, atol=0)] = np.nan  # The view fills in these two.
        high = np.where(high == low, np.nan, high)
        hour[..., (minutes.times_ms - start_ms) // MINUTE_MS] = np.array([low, high, mean])[:, rows]
        arrays = dict(zip(("low", "high", "mean"), map(_array_literals, hour), strict=True))
        sensors = [minutes.sensors[row] for row in rows]
        connection.execute(_WRITE, {"site": site, "start_s": start_ms // 1000, "sensors": sensors, **arrays})


def _array_literals(rows: Floats) -> list[str]:
    """JSON's numbers and null are PostgreSQL's too."""
    return ["{" + row + "}" for row in encode(rows.astype(np.float32)).decode()[2:-2].split("],[")]
