"""Gives the register's rows from releases up to 0.2.0 their time at each limit, where the readings are still kept."""

import asyncio
from typing import Any

from sqlalchemy import Connection, Engine, Row, select

from firedamp.runtime.backend import Backend
from firedamp.schemas.frames import Quality
from firedamp.series.limits import LimitTable
from firedamp.site import Limit, Site
from firedamp.store.history.reading import SeriesReader
from firedamp.store.setups import stored_site
from firedamp.store.tables import READINGS, exceedances
from firedamp_event_detector.time_at_limits import ExceedingReadings, LimitTimer

_EVERY_S = 30


async def complete_earlier_rows(backend: Backend) -> None:
    since_ms: int | None = None
    while (since_ms := await asyncio.to_thread(add_times, backend.engine, since_ms)) is not None:
        await asyncio.sleep(_EVERY_S)


def add_times(engine: Engine, since_ms: int | None = None) -> int | None:
    """Gives the start of the oldest row that has to wait, because it is still open."""
    column = exceedances.c
    lacking = select(exceedances).where(column.at_warning_s.is_(None), column.site_version.is_not(None))
    with engine.connect() as connection:
        rows = connection.execute(lacking if since_ms is None else lacking.where(column.start_ms >= since_ms)).all()
    for row in rows:
        with engine.connect() as connection:
            times_ms = None if row.ongoing else _times_ms(connection, row)
        if times_ms:
            with engine.begin() as connection:  # a row at a time, which keeps SQLite's write lock free for alarms
                own = exceedances.update().filter_by(site=row.site, exceedance_id=row.exceedance_id)
                connection.execute(own.values(at_warning_s=times_ms[0] / 1000, at_alarm_s=times_ms[1] / 1000))
    return min((row.start_ms for row in rows if row.ongoing), default=None)


def _site_of(connection: Connection, row: Row[*tuple[Any, ...]]) -> tuple[Site, Limit] | None:
    """A row that was ended by a change of limits names the version after its own."""
    for version in range(row.site_version, max(row.site_version - 2, 0), -1):
        site = stored_site(connection, row.site, version)
        for limit in site.sensors[row.sensor].limits if row.sensor in site.sensors else ():
            if (limit.direction, limit.of(row.severity)) == (row.direction, row.limit):
                return site, limit
    return None


def _times_ms(connection: Connection, row: Row[*tuple[Any, ...]]) -> tuple[int, int] | None:
    if (found := _site_of(connection, row)) is None:
        return None
    site, limit = found
    silent_ms, table = site.silent_after_ms(row.sensor), LimitTable(site, [(row.sensor, limit)])
    stored = SeriesReader(connection, READINGS, row.site, (row.sensor,)).frames(row.start_ms, row.end_ms + silent_ms)
    values, quality = stored.cells[:, 0]  # with the repeats of a sensor that sends only changes
    levels = values * limit.sign
    past = (levels >= table.warning[0]) & (values >= table.fault_codes_below[0]) & (stored.times_ms <= row.end_ms)
    past_ms = stored.times_ms[past]
    if not len(past_ms) or (past_ms[0], past_ms[-1]) != (row.start_ms, row.end_ms):
        return None
    sent_ms = stored.times_ms[quality < Quality.MISSING.value]
    timer, at_alarm = LimitTimer(), levels[past] >= table.alarm[0]
    timer.add(ExceedingReadings.among(sent_ms, past_ms, at_alarm, silent_ms, silent_ms), row.start_ms, row.end_ms)
    return timer.totals_ms(timer.last_until_ms)
