"""Readings: as a trend, as a summary, one by one, and as CSV."""

from typing import Annotated, Any, Literal

import msgspec
from fastapi import APIRouter, Depends, Query, Response
from pydantic import BaseModel, Field
from sqlalchemy import Row

from firedamp.schemas.base import Ints
from firedamp.schemas.frames import Quality
from firedamp.store.history.head import none_if_nan
from firedamp.store.history.reading import read_frames
from firedamp.store.tables import set_aside
from firedamp_reporting_api.bodies.base import example
from firedamp_reporting_api.bodies.exports import Columns, CsvResponse, download_series
from firedamp_reporting_api.bodies.results import SummaryItem
from firedamp_reporting_api.bodies.trends import Points, TrendItem, check_size, trend_response
from firedamp_reporting_api.dependencies import TheBackend
from firedamp_reporting_api.paging import Page, Paging
from firedamp_reporting_api.parameters import AnyPeriod, TheSite, sensor_of
from firedamp_reporting_api.store import readings as store
from firedamp_reporting_api.times import TimeOut

router = APIRouter(prefix="/v1/sites/{site}", tags=["Readings"])

_MARKS = {float(quality): quality.name.lower() for quality in Quality if quality not in (Quality.GOOD, Quality.MISSING)}


class FrameItem(BaseModel):
    model_config = example(
        time="2020-01-06T07:01:30Z", values={"MM116": 1.3, "MM31": 2.2}, marks={"MM31": "calibration"}
    )

    time: TimeOut
    values: dict[str, float | None] = Field(description="Of the sensors that sent something. Null was unreadable.")
    marks: dict[str, str] = Field(description=f"The quality of each that is not good: {', '.join(_MARKS.values())}.")


class SetAsideItem(FrameItem):
    reason: Literal["future", "conflict"]


def _frame(time_ms: int, readings: dict[str, tuple[float | None, int]]) -> dict[str, Any]:
    return {
        "time": time_ms,
        "values": {sensor: value for sensor, (value, quality) in readings.items() if quality != Quality.MISSING},
        "marks": {sensor: _MARKS[quality] for sensor, (_, quality) in readings.items() if quality in _MARKS},
    }


def _sensors(
    site: TheSite,
    backend: TheBackend,
    sensor: Annotated[list[str] | None, Query(description="Repeat it for several. Without it, all.")] = None,
) -> tuple[str, ...]:
    """A sensor that has left the site file keeps its history."""
    if unlisted := set(sensor or ()) - site.sensors.keys():
        with backend.engine.connect() as connection:
            for name in sorted(unlisted - store.latest_readings(connection, site.site).keys()):
                sensor_of(site, name)
    return tuple(dict.fromkeys(sensor or site.names))


Sensors = Annotated[tuple[str, ...], Depends(_sensors)]


@router.get("/readings", response_model=TrendItem)
def get_reading_trend(
    site: TheSite, backend: TheBackend, sensors: Sensors, period: AnyPeriod, points: Points = 500
) -> Response:
    """The lowest, highest and mean reading of each bucket. Without `start` and `end`, the last hour of readings."""
    check_size(points, len(sensors))
    with backend.engine.connect() as connection:
        span = period.recent_span(connection, site.site)
        return trend_response(store.reading_trend(connection, site.site, sensors, *span, points), *span)


@router.get("/readings/summary")
def get_reading_summary(
    site: TheSite, backend: TheBackend, sensors: Sensors, period: AnyPeriod
) -> dict[str, SummaryItem]:
    """By sensor. Without `start` and `end`, over the whole history."""
    with backend.engine.connect() as connection:
        summary = store.reading_summary(connection, site.site, sensors, *period.span())
    return {sensor: SummaryItem.model_validate(figures) for sensor, figures in summary.items()}


@router.get("/readings/frames")
def list_frames(
    site: TheSite, backend: TheBackend, sensors: Sensors, period: AnyPeriod, paging: Paging
) -> Page[FrameItem]:
    """Every reading as it came, oldest first."""
    start_ms, end_ms = period.span(paging)
    with backend.engine.connect() as connection:
        frames = read_frames(connection, site.site, sensors, start_ms, end_ms, paging.limit + 1)
    columns = zip(frames.times_ms.tolist(), frames.values.T.tolist(), frames.quality.T.tolist(), strict=True)
    items = [
        FrameItem(
            **_frame(time_ms, dict(zip(sensors, zip(map(none_if_nan, values), quality, strict=True), strict=True)))
        )
        for time_ms, values, quality in columns
    ]
    return paging.page(items, lambda item: [item.time])


@router.get("/readings/set-aside")
def list_readings_set_aside(
    site: TheSite, backend: TheBackend, period: AnyPeriod, paging: Paging
) -> Page[SetAsideItem]:
    """Readings stamped ahead of the receiver's clock, and second values for a sensor and time. Oldest first."""
    column = set_aside.c
    query = set_aside.select().where(column.site == site.site, *period.of(column.time_ms))

    def item(row: Row[*tuple[Any, ...]]) -> SetAsideItem:
        return SetAsideItem(**_frame(row.time_ms, msgspec.json.decode(row.readings)), reason=row.reason)

    with backend.engine.connect() as connection:
        return paging.fetch(connection, query, [column.time_ms, column.digest], item)


@router.get("/readings.csv", response_class=CsvResponse)
def export_readings(site: TheSite, backend: TheBackend, sensors: Sensors, period: AnyPeriod) -> CsvResponse:
    """A column of values for each sensor, then one of marks for each, which is empty for a good reading."""
    start_ms, end_ms = period.span()

    def read(from_ms: int, limit: int) -> tuple[Ints, Columns]:
        with backend.engine.connect() as connection:
            frames = read_frames(connection, site.site, sensors, from_ms, end_ms, limit)
        marks = [(codes, _MARKS) for codes in frames.quality.astype(float)]
        return frames.times_ms, [*((values, None) for values in frames.values), *marks]

    return download_series(f"{site.site}-readings", [*sensors, *(f"{name} mark" for name in sensors)], start_ms, read)
