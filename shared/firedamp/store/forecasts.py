"""Forecasts, a row for each target and minute. The forecaster alone writes them."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Connection,
    Double,
    Integer,
    LargeBinary,
    Row,
    Select,
    Table,
    Text,
    select,
)

from firedamp.clock import now_ms
from firedamp.schemas.base import Message
from firedamp.schemas.envelope import Envelope
from firedamp.schemas.forecasts import Forecasts
from firedamp.store.history.head import known
from firedamp.store.history.tables import CHUNK_MS
from firedamp.store.metadata import metadata
from firedamp.store.upsert import upsert

forecasts = Table(
    "forecasts",
    metadata,
    Column("site", Text, primary_key=True),
    Column("time_ms", BigInteger, primary_key=True),
    Column("sensor", Text, primary_key=True),
    Column("limit", Double),
    Column("observed", Double),
    Column("degraded", Boolean, nullable=False),
    Column("forecaster", Text, nullable=False),
    Column("site_version", Integer),
    Column("model_version", Text),
    Column("bands", LargeBinary),  # mean, lower and upper by step, as little-endian doubles; null if there is none
    Column("stored_ms", BigInteger, nullable=False),  # wall clock, for retention
    info={"hypertable": ("time_ms", CHUNK_MS)},
)


class Forecast(NamedTuple):
    """One target's forecast, with a value for each step. The lists are empty if the target was missing or stale."""

    time_ms: int
    sensor: str
    limit: float | None  # the warning limit in force
    observed: float | None
    degraded: bool
    forecaster: str
    site_version: int | None
    model_version: str | None
    mean: list[float]
    lower: list[float]
    upper: list[float]


def record_forecasts(connection: Connection, envelopes: Sequence[Envelope[Message]]) -> None:
    """A forecast that was made stands. A backfill lane fills the minutes that have none."""
    rows: list[dict[str, Any]] = []
    for envelope in envelopes:
        if isinstance(block := envelope.body, Forecasts) and len(block):
            rows += _rows(envelope, block)
            if envelope.lane:
                within = forecasts.c.time_ms.between(*block.times_ms[[0, -1]].tolist())
                unmade = (forecasts.c.site == envelope.site) & within & forecasts.c.bands.is_(None)
                connection.execute(forecasts.delete().where(unmade))
    upsert(connection, forecasts, rows, replace=False)


def _rows(envelope: Envelope[Message], block: Forecasts) -> Iterator[dict[str, Any]]:
    common = {
        "site": envelope.site,
        "forecaster": block.forecaster,
        "site_version": envelope.site_version,
        "model_version": block.model_version,
        "stored_ms": now_ms(),
    }
    bands = np.stack([block.mean, block.lower, block.upper]).astype("<f8").transpose(1, 3, 0, 2)
    made = ~np.isnan(block.mean[:, 0])
    for minute, time_ms in enumerate(block.times_ms.tolist()):
        for row, sensor in enumerate(block.sensors):
            yield common | {
                "time_ms": time_ms,
                "sensor": sensor,
                "limit": block.limits[row] if block.limits else None,
                "observed": known(block.observed[row, minute]),
                "degraded": bool(block.degraded[row, minute]),
                "bands": bands[row, minute].tobytes() if made[row, minute] else None,
            }


def select_forecasts(site: str) -> Select[*tuple[Any, ...]]:
    return select(*forecasts.c[Forecast._fields[:-3]], forecasts.c.bands).where(forecasts.c.site == site)


def forecast_of(row: Row[*tuple[Any, ...]]) -> Forecast:
    mean, lower, upper = np.frombuffer(row.bands or b"", "<f8").reshape(3, -1).tolist()
    return Forecast._make((*row[:-1], mean, lower, upper))


def latest_forecast(connection: Connection, site: str) -> dict[str, Forecast]:
    """By target, however old: compare `time_ms` with the clock."""
    newest = select(forecasts.c.time_ms).where(forecasts.c.site == site).order_by(forecasts.c.time_ms.desc())
    time_ms = connection.scalar(newest.limit(1))
    found = [] if time_ms is None else forecasts_between(connection, site, time_ms, time_ms + 1)
    return {forecast.sensor: forecast for forecast in found}


def forecasts_between(connection: Connection, site: str, start_ms: int, end_ms: int) -> list[Forecast]:
    query = select_forecasts(site).where(forecasts.c.time_ms >= start_ms, forecasts.c.time_ms < end_ms)
    return list(map(forecast_of, connection.execute(query.order_by(forecasts.c.time_ms, forecasts.c.sensor)).all()))
