"""A series over any span, thinned so that its peaks survive."""

from typing import Annotated

import msgspec
from fastapi import Query, Response
from pydantic import BaseModel, Field

from firedamp.errors import InputError
from firedamp_reporting_api.bodies.base import example
from firedamp_reporting_api.store.trends import Trend
from firedamp_reporting_api.times import TimeOut, format_time

MAX_POINTS = 2000
MAX_TREND_VALUES = 500_000  # points times sensors
Points = Annotated[int, Query(ge=2, le=MAX_POINTS, description="The most buckets to give.")]


class Series(BaseModel):
    """A value for each bucket, or null if it has no usable reading."""

    low: list[float | None]
    high: list[float | None]
    mean: list[float | None]
    marked_high: list[float | None] = Field(description="The highest left out: test gas, bad or out of range.")


class TrendItem(BaseModel):
    model_config = example(
        start="2020-01-06T07:00:00Z",
        end="2020-01-06T07:10:00Z",
        bucket_s=300,
        times=["2020-01-06T07:00:00Z", "2020-01-06T07:05:00Z"],
        series={"MM116": {"low": [1.1, 1.2], "high": [1.4, 1.3], "mean": [1.28, 1.27], "marked_high": [None, None]}},
    )

    start: TimeOut
    end: TimeOut
    bucket_s: float
    times: list[TimeOut] = Field(description="When each bucket starts. One without any frame is left out.")
    series: dict[str, Series]


def check_size(points: int, sensors: int) -> None:
    if points * sensors > MAX_TREND_VALUES:
        raise InputError(f"points: times the number of sensors, {sensors}, it must be at most {MAX_TREND_VALUES:,}.")


def trend_response(trend: Trend, start_ms: int, end_ms: int) -> Response:
    """A TrendItem, encoded straight from the arrays, which is many times faster than through its model."""
    content = {
        "start": format_time(start_ms),
        "end": format_time(end_ms),
        "bucket_s": trend.width_ms / 1000,
        "times": list(map(format_time, trend.times_ms.tolist())),
        "series": {
            sensor: {name: getattr(trend, name)[row].tolist() for name in Series.model_fields}
            for row, sensor in enumerate(trend.sensors)
        },
    }
    return Response(msgspec.json.encode(content), media_type="application/json")
