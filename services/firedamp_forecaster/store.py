"""Writes forecasts, a row for each target and minute."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sqlalchemy import (
    Connection,
)

from firedamp.clock import now_ms
from firedamp.schemas.base import Message
from firedamp.schemas.envelope import Envelope
from firedamp.schemas.forecasts import Forecasts
from firedamp.store.history.head import none_if_nan
from firedamp.store.tables import forecasts
from firedamp.store.upsert import upsert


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
                "observed": none_if_nan(block.observed[row, minute]),
                "degraded": bool(block.degraded[row, minute]),
                "bands": bands[row, minute].tobytes() if made[row, minute] else None,
            }
