"""Risk, stored as a series whose rows are the fields of `Risk`. The risk scorer alone writes these tables."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from firedamp.schemas.base import Floats, Message
from firedamp.schemas.envelope import Envelope
from firedamp.schemas.frames import Quality
from firedamp.schemas.risk import UNKNOWN_STAGE, Risk
from firedamp.site import SUBSYSTEMS
from firedamp.store.history.grid import Grid
from firedamp.store.history.head import known
from firedamp.store.history.reading import Reader, read_head
from firedamp.store.history.statistics import Trend
from firedamp.store.history.tables import History
from firedamp.store.history.writing import write
from firedamp.store.setups import current_site

RISK = History("risk")
RISK_ROWS = ("risk", "stage", "trigger", "warning", "probability", *SUBSYSTEMS)
_VERSION_ROWS = ("site_version", "model_version")  # a model's version is 12 hex digits, which a double holds exactly
_ALL_ROWS = (*RISK_ROWS, *_VERSION_ROWS)


class RiskFrame(NamedTuple):
    time_ms: int
    risk: float | None
    stage: int | None
    trigger: bool
    warning: bool
    probability: float | None
    subsystems: dict[str, float]  # those whose risk is known
    site_version: int | None
    model_version: str | None


def record_risk(connection: Connection, envelopes: Sequence[Envelope[Message]]) -> None:
    blocks = []
    for envelope in envelopes:
        if isinstance(envelope.body, Risk) and len(envelope.body):
            grid = _as_grid(envelope.body, envelope.site_version, envelope.model_version)
            grid = _where_none(connection, envelope.site, grid) if envelope.lane else grid
            blocks.append((envelope.site, grid, not envelope.lane))
    write(connection, RISK, blocks)


def _where_none(connection: Connection, name: str, lane: Grid) -> Grid:
    """A lane scores at times of its own, so a result less than an interval away counts as one for the same frame."""
    site = current_site(connection, name)
    near_ms = site.interval_ms - 1 if site else 0
    first_ms, last_ms = lane.times_ms[[0, -1]].tolist()
    stored = Reader(connection, RISK, name, ("risk",)).frames(first_ms - near_ms, last_ms + near_ms + 1)
    results_ms = stored.times_ms[stored.cells[1, 0] == Quality.GOOD.value]
    before, through = results_ms.searchsorted([lane.times_ms - near_ms, lane.times_ms + near_ms + 1])
    return lane.take(before == through)


def _as_grid(risk: Risk, site_version: int | None, model_version: str | None) -> Grid:
    values = np.full((len(_ALL_ROWS), len(risk)), np.nan)
    stage = np.where(risk.stage == UNKNOWN_STAGE, np.nan, risk.stage)
    values[:5] = risk.risk, stage, risk.trigger, risk.warning, risk.probability
    values[[_ALL_ROWS.index(name) for name in risk.subsystems]] = risk.subsystem_risk
    values[-2], values[-1] = site_version, model_version and int(model_version, 16)
    # A frame that says nothing is stored as unreadable, which is what lets a backfill replace it, and only it.
    says_nothing = np.isnan(risk.risk) & np.isnan(risk.probability) & ~risk.warning & ~risk.trigger
    quality = np.broadcast_to(np.where(says_nothing, Quality.UNREADABLE.value, Quality.GOOD.value), values.shape)
    return Grid(_ALL_ROWS, risk.times_ms, np.stack([values, quality]))


def _risk_frame(time_ms: int, column: Floats) -> RiskFrame:
    risk, stage, trigger, warning, probability, *subsystems, site_version, model_version = map(known, column.tolist())
    return RiskFrame(
        time_ms,
        risk,
        None if stage is None else int(stage),
        bool(trigger),
        bool(warning),
        probability,
        {name: value for name, value in zip(SUBSYSTEMS, subsystems, strict=True) if value is not None},
        None if site_version is None else int(site_version),
        None if model_version is None else f"{int(model_version):012x}",
    )


def latest_risk(connection: Connection, site: str) -> RiskFrame | None:
    head = read_head(connection, RISK, site)
    return _risk_frame(int(head.times_ms[0]), head.only(_ALL_ROWS).cells[1, :, 0]) if head.sensors else None


def risk_rows(connection: Connection, site: str, start_ms: int, end_ms: int, limit: int) -> Grid:
    """RISK_ROWS as arrays, for more frames than `read_risk` suits."""
    return Reader(connection, RISK, site, RISK_ROWS).frames(start_ms, end_ms, limit)


def read_risk(
    connection: Connection, site: str, start_ms: int, end_ms: int, limit: int | None = None
) -> list[RiskFrame]:
    grid = Reader(connection, RISK, site, _ALL_ROWS).frames(start_ms, end_ms, limit)
    return list(map(_risk_frame, grid.times_ms.tolist(), grid.cells[0].T))


def risk_trend(connection: Connection, site: str, start_ms: int, end_ms: int, points: int) -> Trend:
    """With a row for each of RISK_ROWS. The mean of `warning` is the share of frames that had it on."""
    return Reader(connection, RISK, site, RISK_ROWS).trend(start_ms, end_ms, points)
