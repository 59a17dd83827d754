"""Stored readings: the latest, trends and summaries."""

from collections.abc import Sequence
from math import isnan

from sqlalchemy import Connection, func, select

from firedamp.schemas.frames import Quality
from firedamp.store.history.block import SeriesBlock
from firedamp.store.history.head import LatestReading, int_if_known, none_if_nan
from firedamp.store.history.reading import read_head
from firedamp.store.tables import READINGS, backfilled
from firedamp_reporting_api.store.trends import Marked, Summary, Trend, TrendReader


def _latest_of(head: SeriesBlock) -> dict[str, LatestReading]:
    columns = zip(head.sensors, head.cells[..., 0].T.tolist(), strict=True)
    return {
        sensor: LatestReading(
            int(time_ms), none_if_nan(value), Quality(int(quality)), int_if_known(first_ms), int_if_known(last_ms)
        )
        for sensor, (time_ms, value, quality, first_ms, last_ms) in columns
        if not isnan(time_ms)
    }


def latest_readings(connection: Connection, site: str) -> dict[str, LatestReading]:
    """Of every sensor that has ever reported in order. Late, future and backfilled readings are never the latest."""
    return _latest_of(read_head(connection, READINGS, site))


def first_reading_ms(connection: Connection, site: str) -> int | None:
    """When the first usable reading came, in order or in a backfill."""
    firsts_ms = [latest.first_usable_ms for latest in latest_readings(connection, site).values()]
    firsts_ms.append(connection.scalar(select(func.min(backfilled.c.first_ms)).filter_by(site=site)))
    return min((first_ms for first_ms in firsts_ms if first_ms is not None), default=None)


def reading_trend(
    connection: Connection, site: str, sensors: Sequence[str], start_ms: int, end_ms: int, points: int
) -> Trend:
    return TrendReader(connection, READINGS, site, tuple(sensors)).trend(start_ms, end_ms, points)


def reading_summary(
    connection: Connection, site: str, sensors: Sequence[str], start_ms: int, end_ms: int, marked: Sequence[Marked] = ()
) -> dict[str, Summary]:
    return TrendReader(connection, READINGS, site, tuple(sensors), marked).summary(start_ms, end_ms)
