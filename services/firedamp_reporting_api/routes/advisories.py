"""Lost air, suspect meters, falling pressure and rules: their record, and clearing a suspect meter."""

from typing import Self

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field
from sqlalchemy import Connection

from firedamp.errors import Conflict
from firedamp.schemas.advisories import Advisory, AdvisoryKind
from firedamp.schemas.alarms import Priority
from firedamp.schemas.control import SuspicionCleared
from firedamp.store.alarms import current_alarms
from firedamp.store.tables import advisories
from firedamp_presentation.advisories import describe_advisory
from firedamp_presentation.language import _
from firedamp_reporting_api.actions import pipeline
from firedamp_reporting_api.bodies.base import ReasonRequest, example
from firedamp_reporting_api.dependencies import MayEngineer, TheBackend
from firedamp_reporting_api.paging import Page, Paging
from firedamp_reporting_api.parameters import AnyPeriod, TheSite, sensor_of
from firedamp_reporting_api.status.facts import suspect_meters
from firedamp_reporting_api.store.advisories import advisory_of, select_advisories
from firedamp_reporting_api.times import TimeOut

router = APIRouter(prefix="/v1/sites/{site}")


class AdvisoryItem(BaseModel):
    model_config = example(
        kind="air_loss",
        sensor="AS038",
        name="",
        start="2020-01-08T02:43:00Z",
        end="2020-01-08T04:50:00Z",
        severity="advisory",
        what="The air at AS038 has fallen to 1.5 m/s, from its normal 2.3 m/s.",
        blind_only=False,
    )

    kind: str
    sensor: str
    name: str = Field(description="Of a rule.")
    start: TimeOut = Field(validation_alias="start_ms", description="When Firedamp said so, or would have.")
    end: TimeOut | None = Field(validation_alias="end_ms", description="Null while it stands.")
    severity: Priority
    what: str
    blind_only: bool = Field(description="The rule was not met: it could not be judged, because an input was blind.")

    @classmethod
    def of(cls, advisory: Advisory) -> Self:
        copied = ("kind", "sensor", "name", "start_ms", "severity", "blind_only")
        made = {"end_ms": None if advisory.ongoing else advisory.at_ms, "what": describe_advisory(advisory)}
        return cls.model_validate({name: getattr(advisory, name) for name in copied} | made)


class SuspicionItem(BaseModel):
    model_config = example(sensor="MM116", suspect=False)

    sensor: str
    suspect: bool


@router.get("/advisories", tags=["Events"])
def list_advisories(
    site: TheSite, backend: TheBackend, period: AnyPeriod, paging: Paging, kind: AdvisoryKind | None = None
) -> Page[AdvisoryItem]:
    """Those that overlap the period, oldest first. Each that was found live is an alarm too."""
    query, order = select_advisories(site.site, *period.span()), [advisories.c.start_ms, advisories.c.subject]
    if kind:
        query = query.where(advisories.c.subject.startswith(f"{kind}/", autoescape=True))
    with backend.engine.connect() as connection:
        return paging.fetch(connection, query, order, lambda row: AdvisoryItem.of(advisory_of(row)))


@router.post("/sensors/{sensor:path}/clear-suspicion", tags=["Meters"], responses=pipeline.NOT_APPLIED_YET)
async def clear_suspicion(
    caller: MayEngineer, site: TheSite, sensor: str, body: ReasonRequest, backend: TheBackend, response: Response
) -> SuspicionItem:
    """For a suspect meter that has been checked. It becomes suspect again if it goes on as it did."""

    def is_trusted(connection: Connection) -> bool:
        return sensor not in suspect_meters(current_alarms(connection, site.site))

    sensor_of(site, sensor)
    if await pipeline.read(backend, is_trusted):
        raise Conflict(_("%(sensor)s is not suspect.") % {"sensor": sensor})
    entry = await pipeline.record(backend, caller, site.site, "meter.clear_suspicion", sensor, body.reason)
    await entry.submit(SuspicionCleared(sensor=sensor))
    cleared = await pipeline.wait_for(backend, is_trusted)
    response.status_code = 200 if cleared else 202
    return SuspicionItem(sensor=sensor, suspect=not cleared)
