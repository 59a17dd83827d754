"""Events, the register, forecasts and risk, as the API gives them."""

from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

import msgspec
from pydantic import AliasPath, BaseModel, BeforeValidator, ConfigDict, Field, create_model

from firedamp.findings import FindingCause, FindingStatus
from firedamp.schemas.base import Direction, Floats, Ints, Severity
from firedamp_reporting_api.bodies.base import example
from firedamp_reporting_api.times import TimeOut


class Item(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class SpanItem(Item):
    start: TimeOut = Field(validation_alias="start_ms")
    end: TimeOut = Field(validation_alias="end_ms", description="So far, while it is ongoing.")
    severity: Severity
    peak: float
    ongoing: bool
    site_version: int | None = Field(description="The site file whose limits were in force.")


_SPAN = {
    "start": "2020-01-06T07:01:30Z",
    "end": "2020-01-06T07:09:00Z",
    "severity": "warning",
    "peak": 1.4,
    "ongoing": False,
    "site_version": 1,
}


class EventItem(SpanItem):
    model_config = example(
        event_id="longwall-20200106T070130Z",
        **_SPAN,
        peak_time="2020-01-06T07:04:00Z",
        sensor="MM116",
        sensors=["MM116"],
    )

    event_id: str
    peak_time: TimeOut = Field(validation_alias="peak_ms")
    sensor: str = Field(validation_alias=AliasPath("sensors", 0), description="The first target to reach its limit.")
    sensors: list[str]


class ExceedanceItem(SpanItem):
    model_config = example(
        exceedance_id="longwall-MM116-high-20200106T070130Z",
        sensor="MM116",
        **_SPAN,
        direction="high",
        limit=1.3,
        late=False,
        calibration=False,
        label="spike",
        at_warning_s=40.0,
        at_alarm_s=0.0,
        finding="meter_fault",
        finding_status="confirmed",
    )

    exceedance_id: str
    sensor: str
    direction: Direction = Field(description="For a low limit, `peak` is the lowest value.")
    limit: float
    late: bool = Field(description="From readings that came out of order.")
    calibration: bool
    label: str | None = Field(description="`spike` or `likely_gas_test`: a guess, which held back no alarm.")
    at_warning_s: float | None = Field(description="The time at or past the warning limit. Null if it is not known.")
    at_alarm_s: float | None = Field(description="The part of that time at or past the alarm limit.")
    finding: FindingCause | None = Field(description="The cause in its current finding.")
    finding_status: FindingStatus | None = Field(description="`confirmed` marks a gas test or meter fault.")


class UnobservedItem(Item):
    model_config = example(sensor="MM116", start="2020-01-06T07:01:30Z", end="2020-01-06T07:09:00Z")

    sensor: str
    start: TimeOut = Field(validation_alias="start_ms")
    end: TimeOut = Field(validation_alias="end_ms")


class SummaryItem(Item):
    model_config = example(
        low=0.3, high=1.4, high_time="2020-01-06T07:04:00Z", mean=0.71, readings=960, marked_high=2.2
    )

    low: float | None
    high: float | None
    high_time: TimeOut | None = Field(validation_alias="high_ms")
    mean: float | None
    readings: int
    marked_high: float | None = Field(description="The highest reading left out: test gas, bad or out of range.")


class RiskItem(Item):
    model_config = example(
        time="2020-01-06T07:00:00Z",
        risk=1.02,
        stage=1,
        trigger=True,
        warning=True,
        probability=0.64,
        subsystems={"methane": 1.7, "ventilation": 0.4},
        site_version=1,
        model_version="5d41402abc4b",
    )

    time: TimeOut = Field(validation_alias="time_ms")
    risk: float | None = Field(description="Null is unknown, as during the first baseline. It does not mean safe.")
    stage: int | None
    trigger: bool
    warning: bool
    probability: float | None
    subsystems: dict[str, float]
    site_version: int | None
    model_version: str | None


class ForecastItem(Item):
    model_config = example(
        time="2020-01-06T07:00:00Z",
        sensor="MM116",
        limit=1.3,
        observed=1.1,
        mean=[1.12, 1.14, 1.15, 1.15, 1.15, 1.14, 1.14, 1.13, 1.13, 1.12],
        lower=[1.02, 1.0, 0.98, 0.96, 0.94, 0.92, 0.9, 0.89, 0.88, 0.87],
        upper=[1.22, 1.28, 1.32, 1.34, 1.36, 1.36, 1.38, 1.37, 1.38, 1.37],
        degraded=False,
        forecaster="KAN-iTransformer",
        site_version=1,
        model_version="5d41402abc4b",
    )

    time: TimeOut = Field(validation_alias="time_ms")
    sensor: str
    limit: float | None
    observed: float | None = Field(description="The mean of the minute before `time`.")
    mean: list[float | None] = Field(description="For each minute from `time`. Empty if the target was not seen.")
    lower: list[float | None] = Field(description="Of the 95% interval.")
    upper: list[float | None]
    degraded: bool = Field(description="An input other than the target was missing.")
    forecaster: str
    site_version: int | None
    model_version: str | None


def api_model_of(kind: Any) -> Any:
    """A message as an item with the same fields, except that arrays are lists and each `NAME_ms` is a time, `NAME`."""
    if kind in (Floats, Ints):
        return Annotated[list[Any] if kind == Floats else list[TimeOut], BeforeValidator(lambda array: array.tolist())]
    if isinstance(kind, type) and issubclass(kind, msgspec.Struct):
        fields: dict[str, Any] = {
            field.name.removesuffix("_ms"): (
                TimeOut if field.name.endswith("_ms") and field.type is int else api_model_of(field.type),
                Field(validation_alias=field.name),
            )
            for field in msgspec.structs.fields(kind)
        }
        return create_model(kind.__name__, __base__=Item, __doc__=kind.__doc__, **fields)
    origin = get_origin(kind)
    if origin in (tuple, UnionType):
        return (Union if origin is UnionType else origin)[tuple(map(api_model_of, get_args(kind)))]
    return kind
