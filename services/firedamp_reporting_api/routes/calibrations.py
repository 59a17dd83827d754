"""Declared calibrations."""

from typing import Annotated, Self

from fastapi import APIRouter, Path
from pydantic import BaseModel, Field
from sqlalchemy import Connection

from firedamp.clock import now_ms
from firedamp.errors import Conflict, InputError, NotFound
from firedamp.schemas.control import CalibrationDeclared
from firedamp.store.setups import site_versions
from firedamp.store.tables import calibration_ends, calibrations
from firedamp.store.upsert import upsert
from firedamp_presentation.language import _
from firedamp_reporting_api.actions import pipeline
from firedamp_reporting_api.actions.calibration import MAX_MINUTES, check_calibration, start_of
from firedamp_reporting_api.actions.versions import GIVES_VERSION, IfMatch
from firedamp_reporting_api.bodies.base import Comment, Name, RequestBody, example
from firedamp_reporting_api.calibration_results.figures import Result
from firedamp_reporting_api.calibration_results.store import (
    Calibration,
    CalibrationResult,
    add_entry,
    completed,
    with_results,
)
from firedamp_reporting_api.calibration_results.words import AUDITED_RESULTS
from firedamp_reporting_api.dependencies import MayOperate, TheBackend
from firedamp_reporting_api.paging import Page, Paging
from firedamp_reporting_api.parameters import AnyPeriod, TheSite, sensor_of
from firedamp_reporting_api.status.facts import read_facts
from firedamp_reporting_api.status.grade import exceedances
from firedamp_reporting_api.store import audit
from firedamp_reporting_api.store.meters import (
    CalibrationRecord,
    calibration_outcomes,
    find_calibration,
    unfinished_calibrations,
)
from firedamp_reporting_api.times import TimeIn, TimeOut, format_time

router = APIRouter(prefix="/v1/sites/{site}/calibrations", tags=["Meters"])


class CalibrationRequest(RequestBody):
    model_config = example(sensor="MM116", test_gas=2.5, minutes=10, comment="Weekly test")

    sensor: Name
    test_gas: float = Field(gt=0, description="In the sensor's unit. A reading above it alarms.")
    minutes: float = Field(MAX_MINUTES, gt=0, le=MAX_MINUTES)
    start: TimeIn | None = Field(None, description="Without it, now. It cannot be in the past.")
    comment: Comment = ""


class EndCalibrationRequest(RequestBody):
    model_config = example(done=False, comment="Declared on the wrong meter")

    done: bool = Field(False, description="Whether the gas was applied. If not, it is cancelled, and has no figures.")
    comment: Comment = ""


class ResultRequest(RequestBody):
    """A figure that is left out stays as it is."""

    model_config = example(zero_found=0.1, zero_left=0.0, span_left=2.5, comment="Span adjusted")

    zero_found: float | None = None
    zero_left: float | None = None
    span_found: float | None = None
    span_left: float | None = None
    response_s: float | None = Field(None, ge=0, le=3600)
    comment: Comment = ""


class CalibrationItem(BaseModel):
    calibration_id: int = Field(validation_alias="entry_id")
    sensor: str
    start: TimeOut = Field(validation_alias="start_ms")
    end: TimeOut = Field(validation_alias="end_ms")
    test_gas: float
    who: str
    comment: str
    ended_by: str | None = Field(None, description="Who ended it early.")
    cancelled: bool = Field(False, description="It was ended without having been done.")
    result: Result = Field(description="Only `passed` moves the due date.")
    zero_found: float | None
    zero_left: float | None
    span_found: float | None
    span_left: float | None
    response_s: float | None = Field(description="The time to 90% of the rise.")
    tolerance: float | None = Field(description="In the sensor's unit, as zero and span are.")
    entered: list[str] = Field(description="The figures that a person gave. The others come from the readings.")
    completed_by: str | None
    result_comment: str

    @classmethod
    def of(cls, record: CalibrationRecord, outcome: CalibrationResult) -> Self:
        result = outcome._asdict() | outcome.figures._asdict() | {"result_comment": outcome.comment}
        return cls.model_validate(result | record._asdict())


CalibrationId = Annotated[int, Path(ge=0, lt=2**31)]


def _find(connection: Connection, site: str, calibration_id: int) -> Calibration:
    if found := find_calibration(connection, site, calibration_id):
        return with_results(connection, [found], now_ms())[0]
    raise NotFound(_("The site %(site)s has no calibration %(number)s.") % {"site": site, "number": calibration_id})


@router.get("", dependencies=GIVES_VERSION)
def list_calibrations(site: TheSite, backend: TheBackend, paging: Paging, period: AnyPeriod) -> Page[CalibrationItem]:
    """Newest first."""
    with backend.engine.connect() as connection:
        return paging.fetch(
            connection,
            calibration_outcomes.select().filter_by(site=site.site).where(*period.of(calibration_outcomes.c.start_ms)),
            [calibration_outcomes.c.entry_id],
            lambda row: CalibrationItem.of(*with_results(connection, [CalibrationRecord(*row)], now_ms())[0]),
            descending=True,
        )


@router.post("", status_code=201)
async def declare_calibration(
    caller: MayOperate, site: TheSite, body: CalibrationRequest, backend: TheBackend
) -> CalibrationItem:
    """The meter's readings up to the test gas are marked and sound nothing. If it is high at the end, it alarms."""
    name, now = body.sensor, now_ms()
    start_ms = start_of(body.start, now)
    end_ms = start_ms + round(body.minutes * 60_000)
    declared = CalibrationDeclared(
        sensor=name, start_ms=start_ms, end_ms=end_ms, test_gas=body.test_gas, user=caller.name
    )

    def check(connection: Connection) -> None:
        (facts,) = read_facts(connection, [site], now)
        check_calibration(
            declared,
            sensor_of(site, name),
            exceeding=any(finding.sensor == name for finding in exceedances(facts, now)),
            already=name in unfinished_calibrations(connection, site.site, now),
        )

    await pipeline.read(backend, check)
    details = {"start": format_time(start_ms), "end": format_time(end_ms), "test_gas": body.test_gas}
    entry = await pipeline.record(backend, caller, site.site, "meter.calibrate", name, body.comment, **details)
    await entry.submit(declared)
    row = {"entry_id": entry.entry_id, "site": site.site, "sensor": name, "start_ms": start_ms, "end_ms": end_ms}
    row |= {"test_gas": body.test_gas, "who": caller.name, "comment": body.comment}

    def store(connection: Connection) -> Calibration:
        version = max(site_versions(connection, site.site))
        connection.execute(calibrations.insert(), row | {"site_version": version})
        return _find(connection, site.site, entry.entry_id)

    return CalibrationItem.of(*await pipeline.write(backend, store))


@router.post("/{calibration_id}/end")
async def end_calibration(
    caller: MayOperate,
    site: TheSite,
    calibration_id: CalibrationId,
    body: EndCalibrationRequest,
    backend: TheBackend,
) -> CalibrationItem:
    """The meter sounds again from now on, and at once if it is high."""
    known = await pipeline.read(backend, lambda db: _find(db, site.site, calibration_id).record)
    now = now_ms()
    if known.ended_by is not None or known.end_ms <= now:
        raise Conflict(_("That calibration of %(sensor)s has already ended.") % {"sensor": known.sensor})
    done = body.done and known.start_ms < now
    details = {"calibration_id": calibration_id, "done": done}
    entry = await pipeline.record(
        backend, caller, site.site, "meter.end_calibration", known.sensor, body.comment, **details
    )
    await entry.submit(
        CalibrationDeclared(
            sensor=known.sensor, start_ms=known.start_ms, end_ms=now, test_gas=known.test_gas, user=known.who
        )
    )
    row = details | {"at_ms": now, "who": caller.name}
    await pipeline.write(backend, lambda db: upsert(db, calibration_ends, [row], replace=False))
    return CalibrationItem.of(*await pipeline.read(backend, lambda db: _find(db, site.site, calibration_id)))


@router.post("/{calibration_id}/result")
def complete_calibration(
    caller: MayOperate,
    site: TheSite,
    calibration_id: CalibrationId,
    body: ResultRequest,
    backend: TheBackend,
    if_match: IfMatch,
) -> CalibrationItem:
    """Give figures that the readings lack or have wrong. Firedamp judges them, and keeps what stood before."""
    figures = body.model_dump(exclude={"comment"}, exclude_none=True)
    if not figures:
        raise InputError(_("Enter at least one figure: a zero, a span or the response time."))
    with backend.engine.begin() as connection:
        if_match.check_calibration(connection, site.site, calibration_id)
        known = _find(connection, site.site, calibration_id)
        named = {"sensor": known.record.sensor}
        if known.record.cancelled:
            raise Conflict(_("That calibration of %(sensor)s was cancelled. Declare another.") % named)
        if known.outcome.result == "pending":
            raise Conflict(_("That calibration of %(sensor)s has not ended. End it first.") % named)
        outcome = completed(connection, known, figures, caller.name, body.comment)
        details = {"calibration_id": calibration_id, **figures, "result": AUDITED_RESULTS[outcome.result]}
        action, sensor = "meter.complete_calibration", known.record.sensor
        entry_id = audit.record(connection, caller, action, sensor, body.comment, site.site, **details)
        add_entry(connection, known, entry_id, outcome)
    return CalibrationItem.of(known.record, outcome)
