"""Moving, replacing and retiring meters, taking them out of service, and closing a face. The history stays."""

from contextlib import suppress
from typing import Annotated
from uuid import uuid4

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field
from sqlalchemy import Connection

from firedamp.access import Caller
from firedamp.alarms.out_of_service import LONGEST_OUTAGE_MS, USUAL_OUTAGE_MS, WHOLE_FACE, is_silenced
from firedamp.clock import HOUR_MS, now_ms
from firedamp.outages import Unavailable
from firedamp.runtime.backend import Backend
from firedamp.schemas.alarms import ServiceChanged
from firedamp.schemas.control import MeterChanged
from firedamp.site import Site
from firedamp.store.alarms import current_alarms
from firedamp.store.meters import MeterAction, MeterChange, out_of_service
from firedamp.store.tables import meter_changes
from firedamp_reporting_api.actions import pipeline, site_edits
from firedamp_reporting_api.actions.consequences import Confirmed
from firedamp_reporting_api.actions.site_edits import Document
from firedamp_reporting_api.actions.versions import GIVES_VERSION, IfMatch, Precondition
from firedamp_reporting_api.bodies.base import Name, ReasonRequest, example
from firedamp_reporting_api.dependencies import MayEngineer, MayOperate, TheBackend
from firedamp_reporting_api.paging import Page, Paging
from firedamp_reporting_api.parameters import AnyPeriod, TheSite, sensor_of
from firedamp_reporting_api.status.meters import Meter, meter_states
from firedamp_reporting_api.store import audit
from firedamp_reporting_api.times import TimeOut, format_time

router = APIRouter(prefix="/v1/sites/{site}", tags=["Meters"])


class MoveRequest(ReasonRequest):
    model_config = example(location="Return corner", reason="The face has advanced")

    location: Name
    airflow: Annotated[list[list[Name]] | None, Field(description="The site's chains, if they change.")] = None


class OutOfServiceRequest(ReasonRequest):
    model_config = example(reason="Its cable is being mended", hours=8)

    hours: float = Field(
        USUAL_OUTAGE_MS // HOUR_MS, gt=0, le=LONGEST_OUTAGE_MS // HOUR_MS, description="Then it comes back by itself."
    )


class ChangeItem(BaseModel):
    change_id: int = Field(validation_alias="entry_id")
    sensor: str = Field(description="Empty for the whole face.")
    time: TimeOut = Field(validation_alias="at_ms")
    action: MeterAction
    who: str
    reason: str
    until: TimeOut | None = Field(validation_alias="until_ms", description="Of a meter that is taken out of service.")


@router.get("/meters", dependencies=GIVES_VERSION)
def list_meters(site: TheSite, backend: TheBackend, paging: Paging) -> Page[Meter]:
    """Whether each meter is in service, and when its calibration is due."""
    with backend.engine.connect() as connection:
        return paging.cut(meter_states(connection, site, now_ms()), lambda meter: meter.sensor)


@router.get("/meter-changes")
def list_meter_changes(site: TheSite, backend: TheBackend, paging: Paging, period: AnyPeriod) -> Page[ChangeItem]:
    """Newest first."""
    with backend.engine.connect() as connection:
        return paging.fetch(
            connection,
            meter_changes.select().filter_by(site=site.site).where(*period.of(meter_changes.c.at_ms)),
            [meter_changes.c.entry_id],
            lambda row: ChangeItem.model_validate(row._asdict()),
            descending=True,
        )


@router.post("/sensors/{sensor:path}/move")
async def move_meter(
    caller: MayEngineer, site: TheSite, sensor: str, body: MoveRequest, backend: TheBackend, seen: IfMatch
) -> ChangeItem:
    """Its baseline starts again."""

    def move(file: Document) -> None:
        site_edits.set_sensor_keys(file, sensor, {"location": body.location})
        if body.airflow is not None:
            site_edits.set_airflow(file, body.airflow)

    def begin(connection: Connection) -> int:
        seen.check_meter(connection, site.site, sensor)
        site_edits.draft(connection, site.site, sensor, move)  # so that a move that is not valid is not recorded
        return audit.record(connection, caller, "meter.move", sensor, body.reason, site.site, location=body.location)

    entry = pipeline.RecordedAction(await pipeline.write(backend, begin), backend, caller, site.site)
    await entry.submit(MeterChanged(sensor=sensor))

    def finish(connection: Connection) -> ChangeItem:
        audit.lock(connection)
        site_edits.draft(connection, site.site, sensor, move).publish(connection, caller, body.reason)
        return _record_change(connection, entry.entry_id, caller, site, sensor, "move", body)

    return await pipeline.write(backend, finish)


@router.post("/sensors/{sensor:path}/replace")
async def replace_meter(
    caller: MayEngineer, site: TheSite, sensor: str, body: ReasonRequest, backend: TheBackend, seen: IfMatch
) -> ChangeItem:
    """Its baseline starts again, and its calibration is due."""

    def begin(connection: Connection) -> int:
        seen.check_meter(connection, site.site, sensor)
        sensor_of(site, sensor)
        return audit.record(connection, caller, "meter.replace", sensor, body.reason, site.site)

    entry = pipeline.RecordedAction(await pipeline.write(backend, begin), backend, caller, site.site)
    await entry.submit(MeterChanged(sensor=sensor))
    return await pipeline.write(
        backend, lambda db: _record_change(db, entry.entry_id, caller, site, sensor, "replace", body)
    )


@router.post("/sensors/{sensor:path}/retire")
def retire_meter(
    caller: MayEngineer,
    site: TheSite,
    sensor: str,
    body: ReasonRequest,
    backend: TheBackend,
    seen: IfMatch,
    confirmation: Confirmed,
) -> ChangeItem:
    """It leaves the site file and its chains of airflow."""
    with backend.engine.begin() as connection:
        seen.check_meter(connection, site.site, sensor)
        draft = site_edits.draft(connection, site.site, sensor, lambda file: site_edits.remove_sensor(file, sensor))
        confirmation.check(connection, draft.site)
        draft.publish(connection, caller, body.reason)
        entry_id = audit.record(connection, caller, "meter.retire", sensor, body.reason, site.site)
        return _record_change(connection, entry_id, caller, site, sensor, "retire", body)


@router.post("/sensors/{sensor:path}/take-out-of-service", responses=pipeline.NOT_APPLIED_YET)
async def take_out_of_service(
    caller: MayEngineer,
    site: TheSite,
    sensor: str,
    body: OutOfServiceRequest,
    backend: TheBackend,
    response: Response,
    seen: IfMatch,
) -> ChangeItem:
    """It sounds nothing for that long. Ask again to renew it. If it has limits, the site's grade is unknown at best."""
    until_ms = now_ms() + round(body.hours * HOUR_MS)
    return await _change_service(backend, caller, seen, site, sensor, False, body, response, until_ms)


@router.post("/sensors/{sensor:path}/return-to-service", responses=pipeline.NOT_APPLIED_YET)
async def return_to_service(
    caller: MayOperate,
    site: TheSite,
    sensor: str,
    body: ReasonRequest,
    backend: TheBackend,
    response: Response,
    seen: IfMatch,
) -> ChangeItem:
    return await _change_service(backend, caller, seen, site, sensor, True, body, response)


@router.post("/close", responses=pipeline.NOT_APPLIED_YET)
async def close_face(
    caller: MayEngineer, site: TheSite, body: ReasonRequest, backend: TheBackend, response: Response, seen: IfMatch
) -> ChangeItem:
    """It then sounds only for high limits, such as gas, and for faults that would hide them."""
    return await _change_service(backend, caller, seen, site, None, False, body, response)


@router.post("/reopen", responses=pipeline.NOT_APPLIED_YET)
async def reopen_face(
    caller: MayOperate, site: TheSite, body: ReasonRequest, backend: TheBackend, response: Response, seen: IfMatch
) -> ChangeItem:
    return await _change_service(backend, caller, seen, site, None, True, body, response)


async def _change_service(
    backend: Backend,
    caller: Caller,
    seen: Precondition,
    site: Site,
    sensor: str | None,
    in_service: bool,
    why: ReasonRequest,
    response: Response,
    until_ms: int | None = None,
) -> ChangeItem:
    """Once it is stored it holds, as the grader is told again from the store. The message only makes that quick."""
    if sensor is not None:
        sensor_of(site, sensor)
    action: MeterAction = "return_to_service" if in_service else "take_out_of_service"
    name = f"meter.{action}" if sensor else "face.reopen" if in_service else "face.close"
    details = {"until": format_time(until_ms)} if until_ms else {}

    def store(connection: Connection) -> ChangeItem:
        if sensor:
            seen.check_meter(connection, site.site, sensor)
        else:
            seen.check_face(connection, site.site)
        entry_id = audit.record(connection, caller, name, sensor or site.site, why.reason, site.site, **details)
        return _record_change(connection, entry_id, caller, site, sensor or WHOLE_FACE, action, why, until_ms)

    item = await pipeline.write(backend, store)
    change = ServiceChanged(
        action_id=uuid4().hex,
        sensor=sensor,
        in_service=in_service,
        user=caller.name,
        wall_ms=now_ms(),
        comment=why.reason,
        until_ms=until_ms,
    )
    response.status_code = 202
    with suppress(Unavailable):
        await backend.submit(site.site, change)
        if await pipeline.wait_for(backend, lambda db: _alarms_agree(db, site)):
            response.status_code = 200
    return item


def _alarms_agree(connection: Connection, site: Site) -> bool:
    out = out_of_service(connection, [site.site])[site.site]
    return all(
        (alarm.state == "out_of_service") == is_silenced(site, out, alarm.kind, alarm.sensor, alarm.direction)
        for alarm in current_alarms(connection, site.site)
        if alarm.active and alarm.kind in ("limit", "sensor_fault")
    )


def _record_change(
    connection: Connection,
    entry_id: int,
    caller: Caller,
    site: Site,
    sensor: str,
    action: MeterAction,
    why: ReasonRequest,
    until_ms: int | None = None,
) -> ChangeItem:
    row = MeterChange(entry_id, site.site, sensor, now_ms(), action, caller.name, why.reason, until_ms)._asdict()
    connection.execute(meter_changes.insert(), row)
    return ChangeItem.model_validate(row)
