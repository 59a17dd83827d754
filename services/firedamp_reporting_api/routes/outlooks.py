"""The chance that gas reaches its limit in a shift, its scores, and the plans that it may use."""

from typing import Any, Self

import msgspec
from fastapi import APIRouter
from pydantic import BaseModel, Field

from firedamp.clock import DAY_MS, HOUR_MS, now_ms
from firedamp.errors import InputError
from firedamp.schemas.outlooks import Outlook, ShiftOutcome, ShiftPlan
from firedamp.store.tables import outlooks
from firedamp_presentation.language import _
from firedamp_reporting_api.actions import pipeline
from firedamp_reporting_api.bodies.base import RequestBody, example
from firedamp_reporting_api.dependencies import MayOperate, TheBackend
from firedamp_reporting_api.outlook.scores import Interval, Method, score_outlooks
from firedamp_reporting_api.outlook.views import standing_outlooks
from firedamp_reporting_api.paging import Page, Paging
from firedamp_reporting_api.parameters import AnyPeriod, TheSite, sensor_of
from firedamp_reporting_api.shifts import shift_at
from firedamp_reporting_api.store import outlooks as store
from firedamp_reporting_api.times import TimeIn, TimeOut, format_time

router = APIRouter(prefix="/v1/sites/{site}", tags=["Outlook"])

_MOST_DAYS_AHEAD = 14
_UNKNOWN = "Null is unknown. It never means safe."


class TargetOutlookItem(BaseModel):
    sensor: str
    limit: float
    probability: float | None = Field(description=_UNKNOWN)
    peak: float | None = Field(description="The likely peak.")
    peak_low: float | None
    peak_high: float | None = Field(description="Eight shifts in ten should peak between `peak_low` and this.")
    reasons: list[str]
    reason_codes: list[dict[str, Any]]


class OutlookItem(BaseModel):
    start: TimeOut = Field(validation_alias="start_ms")
    end: TimeOut = Field(validation_alias="end_ms")
    ahead: bool = Field(description="It is that of the hour before the shift, not of its start.")
    made: TimeOut = Field(validation_alias="made_ms")
    probability: float | None = Field(description=f"That any target reaches its warning limit. {_UNKNOWN}")
    probability_without_plan: float | None = Field(description="Null unless a plan was used.")
    targets: list[TargetOutlookItem] = Field(description="The likeliest first.")
    reasons: list[str]
    reason_codes: list[dict[str, Any]]
    reached: bool | None = Field(description="What followed. Null until the shift ends, or if it went unobserved.")

    @classmethod
    def of(cls, outlook: Outlook, outcome: ShiftOutcome | None = None) -> Self:
        return cls.model_validate(msgspec.to_builtins(outlook) | {"reached": outcome and outcome.reached})


class StandingOutlookItems(BaseModel):
    current: OutlookItem | None = Field(description=f"For the shift that is under way. {_UNKNOWN}")
    next: OutlookItem | None = Field(description="For the next shift, from an hour before it.")


class IntervalItem(BaseModel):
    value: float
    low: float | None = Field(description="Of the 90% interval. Null with too few shifts.")
    high: float | None

    @classmethod
    def of(cls, interval: Interval) -> Self:
        return cls(**interval._asdict())


class MethodScoreItem(BaseModel):
    method: Method
    shifts: int
    brier: IntervalItem
    difference: IntervalItem | None = Field(description="Less the outlook's score on the same shifts.")


class ReliabilityItem(BaseModel):
    shifts: int
    said: float = Field(description="The mean chance of these shifts.")
    reached: IntervalItem = Field(description="The share of them that reached the limit.")


class OutlookScoreItems(BaseModel):
    methods: list[MethodScoreItem]
    reliability: list[ReliabilityItem]


class NewShiftPlan(RequestBody):
    model_config = example(cutting_hours=5.5, pressure_change_hpa=-4.0)

    start: TimeIn | None = Field(None, description="Any time within the shift. Without it, the next shift.")
    cutting_hours: float | None = Field(None, ge=0, le=25)
    pressure_change_hpa: float | None = Field(
        None, ge=-100, le=100, description="From the shift's start to its end. A fall is negative."
    )


class ShiftPlanItem(BaseModel):
    model_config = example(start="2020-01-20T13:00:00Z", cutting_hours=5.5, pressure_change_hpa=-4.0, who="dispatcher")

    start: TimeOut = Field(validation_alias="start_ms")
    cutting_hours: float | None
    pressure_change_hpa: float | None
    who: str = Field(description="Who changed it last.")


@router.get("/outlook")
def get_outlook(site: TheSite, backend: TheBackend) -> StandingOutlookItems:
    with backend.engine.connect() as connection:
        standing = standing_outlooks(connection, [site], now_ms())[site.site]
    current, coming = (OutlookItem.of(it.outlook) if it.outlook else None for it in (standing.current, standing.coming))
    return StandingOutlookItems(current=current, next=coming)


@router.get("/outlooks")
def list_outlooks(
    site: TheSite, backend: TheBackend, period: AnyPeriod, paging: Paging, ahead: bool = False
) -> Page[OutlookItem]:
    """For the shifts that start within the period, oldest first. With `ahead`, those of the hour before."""
    query = store.select_outlooks(site.site).where(outlooks.c.ahead == ahead, *period.of(outlooks.c.start_ms))
    with backend.engine.connect() as connection:
        return paging.fetch(
            connection, query, [outlooks.c.start_ms], lambda row: OutlookItem.of(*store.outlook_and_outcome(row))
        )


@router.get("/outlook/scores")
def get_outlook_scores(site: TheSite, backend: TheBackend, sensor: str | None = None) -> OutlookScoreItems:
    """Brier scores over the last 500 shifts at most, of the site or of one target. Lower is better."""
    if sensor is not None:
        sensor_of(site, sensor)
    with backend.engine.connect() as connection:
        methods, reliability = score_outlooks(*store.recent_record(connection, site.site), sensor)
    return OutlookScoreItems(
        methods=[
            MethodScoreItem(
                method=method,
                shifts=shifts,
                brier=IntervalItem.of(brier),
                difference=difference and IntervalItem.of(difference),
            )
            for method, shifts, brier, difference in methods
        ],
        reliability=[
            ReliabilityItem(shifts=it.shifts, said=it.said, reached=IntervalItem.of(it.reached)) for it in reliability
        ],
    )


@router.get("/outlook/plans")
def list_shift_plans(site: TheSite, backend: TheBackend, paging: Paging) -> Page[ShiftPlanItem]:
    """Of the shift that is under way, and of later ones."""
    with backend.engine.connect() as connection:
        plans = store.plans_from(connection, site.site, shift_at(site, now_ms()).start_ms).values()
    return paging.cut((ShiftPlanItem.model_validate(it._asdict()) for it in plans), lambda it: format_time(it.start))


@router.post("/outlook/plans")
async def plan_shift(caller: MayOperate, site: TheSite, body: NewShiftPlan, backend: TheBackend) -> ShiftPlanItem:
    """For a shift that has not begun. A figure that is left out stays as it was, and null removes it."""
    time_ms = now_ms()
    within_ms = shift_at(site, time_ms).end_ms if body.start is None else body.start
    if within_ms > time_ms + _MOST_DAYS_AHEAD * DAY_MS:
        raise InputError(_("A shift can be planned at most %(days)d days ahead.") % {"days": _MOST_DAYS_AHEAD})
    shift = shift_at(site, within_ms)
    if shift.start_ms <= time_ms:
        raise InputError(_("This shift has begun, so its outlook no longer changes. Plan a later one."))
    if (body.cutting_hours or 0) * HOUR_MS > shift.end_ms - shift.start_ms:
        raise InputError(_("The planned cutting is longer than the shift."))
    if not (changes := body.model_dump(exclude={"start"}, exclude_unset=True)):
        raise InputError(_("Give the planned cutting, the change of pressure, or both."))
    start = format_time(shift.start_ms)
    entry = await pipeline.record(backend, caller, site.site, "shift.plan", site.site, "", start=start, **changes)
    plan = await pipeline.write(
        backend, lambda db: store.change_plan(db, site.site, shift.start_ms, caller.name, changes)
    )
    await entry.submit(
        ShiftPlan(
            start_ms=plan.start_ms, cutting_hours=plan.cutting_hours, pressure_change_hpa=plan.pressure_change_hpa
        )
    )
    return ShiftPlanItem.model_validate(plan._asdict())
