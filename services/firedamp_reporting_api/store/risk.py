"""Stored risk: single frames and trends."""

from typing import NamedTuple

from sqlalchemy import Connection

from firedamp.schemas.base import Floats
from firedamp.site import SUBSYSTEMS
from firedamp.store.history.block import SeriesBlock
from firedamp.store.history.head import none_if_nan
from firedamp.store.history.reading import SeriesReader, read_head
from firedamp.store.tables import RISK, RISK_ROWS, STORED_RISK_ROWS
from firedamp_reporting_api.store.trends import Trend, TrendReader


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


def _risk_frame(time_ms: int, column: Floats) -> RiskFrame:
    risk, stage, trigger, warning, probability, *subsystems, site_version, model_version = map(
        none_if_nan, column.tolist()
    )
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
    return _risk_frame(int(head.times_ms[0]), head.only(STORED_RISK_ROWS).cells[1, :, 0]) if head.sensors else None


def risk_rows(connection: Connection, site: str, start_ms: int, end_ms: int, limit: int) -> SeriesBlock:
    """RISK_ROWS as arrays, for more frames than `read_risk` suits."""
    return SeriesReader(connection, RISK, site, RISK_ROWS).frames(start_ms, end_ms, limit)


def read_risk(
    connection: Connection, site: str, start_ms: int, end_ms: int, limit: int | None = None
) -> list[RiskFrame]:
    grid = SeriesReader(connection, RISK, site, STORED_RISK_ROWS).frames(start_ms, end_ms, limit)
    return list(map(_risk_frame, grid.times_ms.tolist(), grid.cells[0].T))


def risk_trend(connection: Connection, site: str, start_ms: int, end_ms: int, points: int) -> Trend:
    """With a row for each of RISK_ROWS. The mean of `warning` is the share of frames that had it on."""
    return TrendReader(connection, RISK, site, RISK_ROWS).trend(start_ms, end_ms, points)
