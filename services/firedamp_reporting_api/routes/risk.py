"""Risk: as a trend, frame by frame, and as CSV."""

from typing import Any

import numpy as np
from fastapi import APIRouter, Response

from firedamp.schemas.base import Ints
from firedamp.store.tables import RISK_ROWS
from firedamp_reporting_api.bodies.exports import Columns, CsvResponse, download_series
from firedamp_reporting_api.bodies.results import RiskItem
from firedamp_reporting_api.bodies.trends import Points, TrendItem, trend_response
from firedamp_reporting_api.dependencies import TheBackend
from firedamp_reporting_api.paging import Page, Paging
from firedamp_reporting_api.parameters import AnyPeriod, TheSite
from firedamp_reporting_api.risk_stages import cannot_be_normal
from firedamp_reporting_api.store import risk as store

router = APIRouter(prefix="/v1/sites/{site}", tags=["Risk"])

_STAGE = RISK_ROWS.index("stage")
_FLAG = {0.0: False, 1.0: True}
_WORDS: dict[str, dict[float, Any]] = {
    "stage": {float(stage): stage for stage in range(4)},
    "trigger": _FLAG,
    "warning": _FLAG,
}


@router.get("/risk", response_model=TrendItem)
def get_risk_trend(site: TheSite, backend: TheBackend, period: AnyPeriod, points: Points = 500) -> Response:
    """The series are risk, stage, trigger, warning, probability and each subsystem's risk.

    For trigger and warning, `high` says whether it was on at all in a bucket, and `mean` for what share of it.
    """
    with backend.engine.connect() as connection:
        span = period.recent_span(connection, site.site)
        trend = store.risk_trend(connection, site.site, *span, points)
        unknown = cannot_be_normal(connection, site, trend.times_ms, trend.width_ms) & (trend.high[_STAGE] == 0)
    for statistic in (trend.low, trend.high, trend.mean):
        statistic[_STAGE, unknown] = np.nan
    return trend_response(trend, *span)


@router.get("/risk/frames")
def list_risk_frames(site: TheSite, backend: TheBackend, period: AnyPeriod, paging: Paging) -> Page[RiskItem]:
    """Oldest first, each with the versions behind it."""
    with backend.engine.connect() as connection:
        frames = store.read_risk(connection, site.site, *period.span(paging), paging.limit + 1)
        doubts = cannot_be_normal(connection, site, np.array([it.time_ms for it in frames], np.int64))
    frames = [it._replace(stage=it.stage or None) if doubt else it for it, doubt in zip(frames, doubts, strict=True)]
    return paging.page(list(map(RiskItem.model_validate, frames)), lambda item: [item.time])


@router.get("/risk.csv", response_class=CsvResponse)
def export_risk(site: TheSite, backend: TheBackend, period: AnyPeriod) -> CsvResponse:
    start_ms, end_ms = period.span()

    def read(from_ms: int, limit: int) -> tuple[Ints, Columns]:
        with backend.engine.connect() as connection:
            rows = store.risk_rows(connection, site.site, from_ms, end_ms, limit)
            stages = rows.cells[0, _STAGE]
            stages[cannot_be_normal(connection, site, rows.times_ms) & (stages == 0)] = np.nan
        return rows.times_ms, list(zip(rows.cells[0], map(_WORDS.get, rows.sensors), strict=True))

    return download_series(f"{site.site}-risk", RISK_ROWS, start_ms, read)
