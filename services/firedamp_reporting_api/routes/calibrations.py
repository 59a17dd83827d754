"""Declared calibrations."""

from fastapi import APIRouter
from pydantic import BaseModel, Field
from sqlalchemy import Connection

from firedamp.clock import now_ms
from firedamp.schemas.control import CalibrationDeclared
from firedamp.store.meters import Calibration, calibrations, calibrations_between
from firedamp.web import MayOperate, Page, Paging, TheBackend, TimeIn, TimeOut, format_time
from firedamp_reporting_api.actions import pipeline
from firedamp_reporting_api.actions.calibration import MAX_MINUTES, MAX_NOTICE_MS, check_calibration, start_of
from firedamp_reporting_api.bodies.base import Body, Comment, Name, example
from firedamp_reporting_api.parameters import AnyPeriod, TheSite, sensor_of
from firedamp_reporting_api.status.facts import gather_facts
from firedamp_reporting_api.status.grade import exceedances

router = APIRouter(prefix="/v1/sites/{site}/calibrations", tags=["Meters"])


class Declaration(Body):
    model_config = example(sensor="MM116", test_gas=2.5, minutes=10, comment="Weekly test")

    sensor: Name
    test_gas: float = Field(gt=0, description="In the sensor's unit. A reading above it alarms.")
    minutes: float = Field(MAX_MINUTES, gt=0, le=MAX_MINUTES)
    start: TimeIn | None = Field(None, description="Without it, now. It cannot be in the past.")
    comment: Comment = ""


class CalibrationItem(BaseModel):
    calibration_id: int = Field(validation_alias="entry_id")
    sensor: str
    start: TimeOut = Field(validation_alias="start_ms")
    end: TimeOut = Field(validation_alias="end_ms")
    test_gas: float
    who: str
    comment: str


@router.get("")
def list_calibrations(site: TheSite, backend: TheBackend, paging: Paging, period: AnyPeriod) -> Page[CalibrationItem]:
    """Newest first."""
    with backend.engine.connect() as connection:
        return paging.fetch(
            connection,
            calibrations.select().filter_by(site=site.site).where(*period.of(calibrations.c.start_ms)),
            [calibrations.c.entry_id],
            lambda row: CalibrationItem.model_validate(row._asdict()),
            descending=True,
        )


@router.post("", status_code=201)
async def declare_calibration(
    caller: MayOperate, site: TheSite, body: Declaration, backend: TheBackend
) -> CalibrationItem:
    """The meter's readings up to the test gas are marked and sound nothing. If it is high at the end, it alarms."""
    name, now = body.sensor, now_ms()
    start_ms = start_of(body.start, now)
    end_ms = start_ms + round(body.minutes * 60_000)
    declared = CalibrationDeclared(
        sensor=name, start_ms=start_ms, end_ms=end_ms, test_gas=body.test_gas, user=caller.name
    )

    def check(connection: Connection) -> None:
        (facts,) = gather_facts(connection, [site])
        unfinished = calibrations_between(connection, site.site, now, now + MAX_NOTICE_MS + 1)
        check_calibration(
            declared,
            sensor_of(site, name),
            exceeding=any(finding.sensor == name for finding in exceedances(facts, now)),
            already=any(other.sensor == name for other in unfinished),
        )

    await pipeline.read(backend, check)
    details = {"start": format_time(start_ms), "end": format_time(end_ms), "test_gas": body.test_gas}
    entry = await pipeline.record(backend, caller, site.site, "meter.calibrate", name, body.comment, **details)
    await entry.submit(declared)
    row = Calibration(entry.entry_id, site.site, name, start_ms, end_ms, body.test_gas, caller.name, body.comment)
    await pipeline.write(backend, lambda db: db.execute(calibrations.insert(), row._asdict()))
    return CalibrationItem.model_validate(row._asdict())
