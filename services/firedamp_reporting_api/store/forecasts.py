"""Stored forecasts."""

from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import (
    Connection,
    Row,
    Select,
    select,
)

from firedamp.store.tables import forecasts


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
