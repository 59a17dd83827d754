"""Writes risk, as a series whose rows are the fields of `Risk`."""

from collections.abc import Sequence

import numpy as np
from sqlalchemy import Connection

from firedamp.schemas.base import Message
from firedamp.schemas.envelope import Envelope
from firedamp.schemas.frames import Quality
from firedamp.schemas.risk import UNKNOWN_STAGE, Risk
from firedamp.store.history.block import SeriesBlock
from firedamp.store.history.reading import SeriesReader
from firedamp.store.history.writing import write_series
from firedamp.store.setups import current_site
from firedamp.store.tables import RISK, STORED_RISK_ROWS


def record_risk(connection: Connection, envelopes: Sequence[Envelope[Message]]) -> None:
    blocks = []
    for envelope in envelopes:
        if isinstance(envelope.body, Risk) and len(envelope.body):
            grid = _as_grid(envelope.body, envelope.site_version, envelope.model_version)
            grid = _where_none(connection, envelope.site, grid) if envelope.lane else grid
            blocks.append((envelope.site, grid, not envelope.lane))
    write_series(connection, RISK, blocks)


def _where_none(connection: Connection, name: str, lane: SeriesBlock) -> SeriesBlock:
    """A lane scores at times of its own, so a result less than an interval away counts as one for the same frame."""
    site = current_site(connection, name)
    near_ms = site.interval_ms - 1 if site else 0
    first_ms, last_ms = lane.times_ms[[0, -1]].tolist()
    stored = SeriesReader(connection, RISK, name, ("risk",)).frames(first_ms - near_ms, last_ms + near_ms + 1)
    results_ms = stored.times_ms[stored.cells[1, 0] == Quality.GOOD.value]
    before, through = results_ms.searchsorted([lane.times_ms - near_ms, lane.times_ms + near_ms + 1])
    return lane.take(before == through)


def _as_grid(risk: Risk, site_version: int | None, model_version: str | None) -> SeriesBlock:
    values = np.full((len(STORED_RISK_ROWS), len(risk)), np.nan)
    stage = np.where(risk.stage == UNKNOWN_STAGE, np.nan, risk.stage)
    values[:5] = risk.risk, stage, risk.trigger, risk.warning, risk.probability
    values[[STORED_RISK_ROWS.index(name) for name in risk.subsystems]] = risk.subsystem_risk
    values[-2], values[-1] = site_version, model_version and int(model_version, 16)
    # A frame that says nothing is stored as unreadable, which is what lets a backfill replace it, and only it.
    says_nothing = np.isnan(risk.risk) & np.isnan(risk.probability) & ~risk.warning & ~risk.trigger
    quality = np.broadcast_to(np.where(says_nothing, Quality.UNREADABLE.value, Quality.GOOD.value), values.shape)
    return SeriesBlock(STORED_RISK_ROWS, risk.times_ms, np.stack([values, quality]))
