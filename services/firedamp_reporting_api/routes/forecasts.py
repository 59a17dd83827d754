"""Forecasts, and how they have been doing."""

from collections.abc import Callable, Iterator
from typing import Annotated, Any

from fastapi import APIRouter, Depends

from firedamp.schemas.forecasts import ForecastScore
from firedamp.store.tables import forecasts
from firedamp_presentation.sheets import Cell, to_csv
from firedamp_reporting_api.bodies.exports import CsvResponse, download, every_page
from firedamp_reporting_api.bodies.results import ForecastItem, api_model_of
from firedamp_reporting_api.dependencies import TheBackend
from firedamp_reporting_api.paging import Page, Pager, Paging
from firedamp_reporting_api.parameters import AnyPeriod, TheSite
from firedamp_reporting_api.store.conditions import forecast_scores
from firedamp_reporting_api.store.forecasts import forecast_of, latest_forecast, select_forecasts

router = APIRouter(prefix="/v1/sites/{site}", tags=["Forecasts"])

_SCORES: Any = Page.__class_getitem__(api_model_of(ForecastScore))


async def _forecasts(
    site: TheSite, backend: TheBackend, period: AnyPeriod, sensor: str | None = None
) -> Callable[[Pager], Page[ForecastItem]]:
    column = forecasts.c
    query = select_forecasts(site.site).where(*period.of(column.time_ms))
    query = query if sensor is None else query.where(column.sensor == sensor)

    def fetch(paging: Pager) -> Page[ForecastItem]:
        with backend.engine.connect() as connection:
            keys = column.time_ms, column.sensor
            return paging.fetch(connection, query, keys, lambda row: ForecastItem.model_validate(forecast_of(row)))

    return fetch


Forecasts = Annotated[Callable[[Pager], Page[ForecastItem]], Depends(_forecasts)]


@router.get("/forecasts")
def list_forecasts(fetch: Forecasts, paging: Paging) -> Page[ForecastItem]:
    """One for each target and minute, oldest first."""
    return fetch(paging)


@router.get("/forecasts/latest")
def list_latest_forecasts(site: TheSite, backend: TheBackend, paging: Paging) -> Page[ForecastItem]:
    """The last for each target, however old: compare `time` with the clock."""
    with backend.engine.connect() as connection:
        latest = latest_forecast(connection, site.site).values()
    return paging.cut(map(ForecastItem.model_validate, latest), lambda item: item.sensor)


@router.get("/forecasts/scores", response_model=_SCORES)
def list_forecast_scores(site: TheSite, backend: TheBackend, paging: Paging) -> dict[str, Any]:
    """For each target, the last hourly score of the forecaster in force and of the last one in shadow."""
    with backend.engine.connect() as connection:
        scores = forecast_scores(connection, site.site)
    return dict(paging.cut(scores, lambda score: f"{score.sensor} {score.shadow}"))


@router.get("/forecasts.csv", response_class=CsvResponse)
def export_forecasts(site: TheSite, fetch: Forecasts) -> CsvResponse:
    """A row for each step, as in `forecasts.parquet`."""

    def rows(items: list[dict[str, Any]]) -> Iterator[list[Cell]]:
        for item in items:
            for step, band in enumerate(zip(item["mean"], item["lower"], item["upper"], strict=True), 1):
                yield [item["time"], item["sensor"], step, *band, item["model_version"]]

    header = ["time", "sensor", "step", "mean", "lower", "upper", "model_version"]
    return download(f"{site.site}-forecasts", header, (to_csv(rows(items)) for items in every_page(fetch)))
