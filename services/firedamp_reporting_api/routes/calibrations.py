"""Declared calibrations."""

from typing import Annotated

from fastapi import APIRouter, Path
from pydantic import BaseModel, Field
from sqlalchemy import Connection

from firedamp.clock import now_ms
from firedamp.errors import Conflict, NotFound
from firedamp.schemas.control import CalibrationDeclared
from firedamp.store.tables import calibration_ends, calibrations
from firedamp.store.upsert import upsert
from firedamp_reporting_api.actions import pipeline
from firedamp_reporting_api.actions.calibration import MAX_MINUTES, check_calibration, start_of
from firedamp_reporting_api.bodies.base import Comment, Name, RequestBody, example
from firedamp_reporting_api.dependencies import MayOperate, TheBackend
from firedamp_reporting_api.paging import Page, Paging
from firedamp_reporting_api.parameters import AnyPeriod, TheSite, sensor_of
from firedamp_reporting_api.status.facts import read_facts
from firedamp_reporting_api.status.grade import exceedances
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

    done: bool = Field(False, description="Whether the meter was calibrated. If not, its due date stays as it was.")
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


@router.get("")
def list_calibrations(site: TheSite, backend: TheBackend, paging: Paging, period: AnyPeriod) -> Page[CalibrationItem]:
    """Newest first."""
    with backend.engine.connect() as connection:
        return paging.fetch(
            connection,
            calibration_outcomes.select().filter_by(site=site.site).where(*period.of(calibration_outcomes.c.start_ms)),
            [calibration_outcomes.c.entry_id],
            lambda row: CalibrationItem.model_validate(row._asdict()),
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
    await pipeline.write(backend, lambda db: db.execute(calibrations.insert(), row))
    return CalibrationItem.model_validate(row)


@router.post("/{calibration_id}/end")
async def end_calibration(
    caller: MayOperate,
    site: TheSite,
    calibration_id: Annotated[int, Path(ge=0, lt=2**31)],
    body: EndCalibrationRequest,
    backend: TheBackend,
) -> CalibrationItem:
    """The meter sounds again from now on, and at once if it is high."""

    def find(connection: Connection) -> CalibrationRecord:
        if found := find_calibration(connection, site.site, calibration_id):
            return found
        raise NotFound(f"The site {site.site} has no calibration {calibration_id}.")

    known = await pipeline.read(backend, find)
    now = now_ms()
    if known.ended_by is not None or known.end_ms <= now:
        raise Conflict(f"That calibration of {known.sensor} has already ended.")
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
    return CalibrationItem.model_validate((await pipeline.read(backend, find))._asdict())
