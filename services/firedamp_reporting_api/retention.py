"""What is removed with age: single readings, single risk frames and forecasts. Everything else stays."""

import asyncio

import structlog
from pydantic import NonNegativeInt
from sqlalchemy import Engine, func, select

from firedamp.clock import DAY_MS, now_ms
from firedamp.outages import OUTAGES, describe_outage
from firedamp.runtime.backend import Backend
from firedamp.runtime.settings import EnvironmentSettings
from firedamp.store.history.levels import FRAMES
from firedamp.store.tables import READINGS, RISK, forecasts

_EVERY_S = 6 * 3600
_FIRST_AFTER_S = 600  # a restart is busy enough

log = structlog.get_logger()


class RetentionSettings(EnvironmentSettings):
    retention_days: NonNegativeInt = 1096  # 0 keeps everything


def remove_expired(engine: Engine, before_ms: int) -> int:
    """Remove what is about a time before `before_ms` and was stored before it too, so a backfill of old data stays.

    A site's day is one transaction, which keeps SQLite's one write lock free for alarms. Gives the number of rows.
    """
    removed = 0
    for time_ms, span_ms, chosen in (
        (READINGS.pages.c.start_ms, FRAMES.page_ms, [READINGS.pages.c.width_ms == FRAMES.width_ms]),
        (RISK.pages.c.start_ms, FRAMES.page_ms, [RISK.pages.c.width_ms == FRAMES.width_ms]),
        (forecasts.c.time_ms, 0, []),
    ):
        table = time_ms.table
        expired = [*chosen, time_ms < before_ms - span_ms, table.c.stored_ms < before_ms]
        days = select(table.c.site, func.min(time_ms), func.max(time_ms)).where(*expired)
        with engine.connect() as connection:
            found = connection.execute(days.group_by(table.c.site, time_ms // DAY_MS)).all()
        for site, first_ms, last_ms in found:
            with engine.begin() as connection:
                day = table.delete().where(*expired, table.c.site == site, time_ms.between(first_ms, last_ms))
                removed += connection.execute(day).rowcount
    return removed


async def apply_retention(backend: Backend) -> None:
    days = RetentionSettings.read().retention_days
    await asyncio.sleep(_FIRST_AFTER_S)
    while days:
        try:
            if rows := await asyncio.to_thread(remove_expired, backend.engine, now_ms() - days * DAY_MS):
                log.info("removed expired data", rows=rows, retention_days=days)
        except OUTAGES as error:
            log.warning("retention is put off", cause=describe_outage(error))
        await asyncio.sleep(_EVERY_S)
