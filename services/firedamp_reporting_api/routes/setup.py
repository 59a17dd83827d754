"""Site files and limits: what is in force, what was, and changing it without a restart."""

from typing import Annotated, Self

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field
from sqlalchemy import Connection

from firedamp.errors import InputError, NotFound
from firedamp.site import Sensor, parse_site
from firedamp.site.loader import MAX_SITE_BYTES
from firedamp.store.setups import SetupRecord, current_site, setup_history, site_text, stored_site
from firedamp.store.tables import setups
from firedamp.web.callers import require
from firedamp_presentation.changes import describe_site_changes
from firedamp_presentation.language import _
from firedamp_presentation.wording import listed
from firedamp_reporting_api.actions import pipeline, site_edits
from firedamp_reporting_api.actions.consequences import Confirmed
from firedamp_reporting_api.actions.versions import GIVES_VERSION, IfMatch
from firedamp_reporting_api.bodies.base import Reason, RequestBody, example
from firedamp_reporting_api.dependencies import MayEngineer, MayRead, TheBackend
from firedamp_reporting_api.paging import Page, Paging
from firedamp_reporting_api.parameters import TheSite
from firedamp_reporting_api.store import setup_changes
from firedamp_reporting_api.store.setups import check_base_version, required_setup, site_differences
from firedamp_reporting_api.times import TimeIn, TimeOut

router = APIRouter(prefix="/v1/sites/{site}", tags=["Sites"])

At = Annotated[TimeIn | None, Query(description="What was in force at this time. Without it, now.")]
_EXAMPLE_FILE = """site: longwall
timezone: Europe/Warsaw
interval_s: 30
baseline_s: 86400
sensors:
  MM116: {subsystem: methane, warning: 1.3, alarm: 1.6, target: true}
"""


class SetupItem(BaseModel):
    """What is in force from `time`, and who made it so."""

    revision: int
    site_version: int
    model_version: str | None
    shadow_version: str | None
    time: TimeOut = Field(validation_alias="changed_ms")
    change: str
    user: str
    reason: str

    @classmethod
    def of(cls, record: SetupRecord) -> Self:
        return cls.model_validate(vars(record))


class SiteItem(BaseModel):
    site: str
    timezone: str
    interval_s: float
    sensors: list[str]
    targets: list[str]
    airflow: list[list[str]]
    setup: SetupItem


class SensorItem(BaseModel):
    sensor: str
    site_version: int
    subsystem: str
    unit: str
    description: str
    location: str
    resolution: float | None
    range: tuple[float, float] | None
    warning: float | None
    alarm: float | None
    low_warning: float | None
    low_alarm: float | None
    target: bool


class SiteFile(BaseModel):
    site_version: int
    text: str


class NewSiteFile(RequestBody):
    model_config = example(text=_EXAMPLE_FILE, reason="New longwall")

    text: str = Field(max_length=MAX_SITE_BYTES)
    reason: Reason
    base_version: int | None = Field(None, description="Refuse unless this version is still the one in force.")


class NewLimits(RequestBody):
    model_config = example(warning=1.0, alarm=1.5, reason="Ordered by the ventilation officer")

    warning: float | None = None
    alarm: float | None = None
    low_warning: float | None = None
    low_alarm: float | None = None
    reason: Reason


def _in_force(connection: Connection, site: str, at_ms: int | None) -> SetupRecord:
    if at_ms is None:
        return required_setup(connection, site)
    earlier = [record for record in setup_history(connection, site) if record.changed_ms <= at_ms]
    if not earlier:
        raise NotFound(f"The site {site} had no site file at that time.")
    return earlier[-1]


@router.get("", dependencies=GIVES_VERSION)
def get_site(_: MayRead, site: str, backend: TheBackend, at: At = None) -> SiteItem:
    with backend.engine.connect() as connection:
        record = _in_force(connection, site, at)
        found = stored_site(connection, site, record.site_version)
    keys = found.model_dump(mode="json", include={"site", "timezone", "interval_s", "airflow"})
    return SiteItem(**keys, sensors=list(found.names), targets=list(found.targets), setup=SetupItem.of(record))


@router.get("/sensors", dependencies=GIVES_VERSION)
def list_sensors(_: MayRead, site: str, backend: TheBackend, paging: Paging, at: At = None) -> Page[SensorItem]:
    """The sensors with their limits."""
    with backend.engine.connect() as connection:
        version = _in_force(connection, site, at).site_version
        sensors: dict[str, Sensor] = stored_site(connection, site, version).sensors
    items = (SensorItem(sensor=name, site_version=version, **dict(sensor)) for name, sensor in sensors.items())
    return paging.cut(items, lambda item: item.sensor)


@router.patch("/sensors/{sensor:path}/limits")
async def change_limits(
    caller: MayEngineer,
    site: str,
    sensor: str,
    body: NewLimits,
    backend: TheBackend,
    seen: IfMatch,
    confirmation: Confirmed,
) -> SetupItem:
    """A limit that is left out stays as it is, and null removes one."""
    limits = body.model_dump(exclude={"reason"}, exclude_unset=True)
    if not limits:
        raise InputError("Give at least one of warning, alarm, low_warning and low_alarm.")

    def publish(connection: Connection) -> SetupRecord:
        seen.check_meter(connection, site, sensor)
        draft = site_edits.draft(connection, site, sensor, lambda it: site_edits.set_sensor_keys(it, sensor, limits))
        confirmation.check(connection, draft.site)
        return draft.publish(connection, caller, body.reason)

    return SetupItem.of(await pipeline.change_setup(backend, publish))


@router.get("/file", dependencies=GIVES_VERSION)
def get_site_file(_: MayEngineer, site: str, backend: TheBackend, at: At = None) -> SiteFile:
    with backend.engine.connect() as connection:
        version = _in_force(connection, site, at).site_version
        return SiteFile(site_version=version, text=site_text(connection, site, version))


@router.put("/file")
async def publish_site_file(
    caller: MayEngineer, site: str, body: NewSiteFile, backend: TheBackend, seen: IfMatch, confirmation: Confirmed
) -> SetupItem:
    """Adding a site, or changing its sources, takes an administrator."""

    def publish(connection: Connection) -> SetupRecord:
        seen.check_setup(connection, site)
        old, new = current_site(connection, site), parse_site(body.text)
        if new.site != site:
            raise InputError(_("This site file is for %(other)s, not %(site)s.") % {"other": new.site, "site": site})
        # Ingest connects to whatever server the file names.
        if old is None or old.source.connections != new.source.connections:
            require(caller, "administer", site)
        check_base_version(connection, site, body.base_version)
        changes = describe_site_changes(site_differences(old, new)) if old else []
        asked = _("This changes: %(changes)s.") % {"changes": listed(changes, most=20)}
        confirmation.check(connection, new, [asked] if changes else [])
        return setup_changes.publish_site(connection, caller, body.text, body.reason)

    return SetupItem.of(await pipeline.change_setup(backend, publish))


@router.get("/history")
def list_setup_history(site: TheSite, backend: TheBackend, paging: Paging) -> Page[SetupItem]:
    """Each change of the site file or the models, newest first."""
    with backend.engine.connect() as connection:
        return paging.fetch(
            connection,
            setups.select().filter_by(site=site.site),
            [setups.c.revision],
            lambda row: SetupItem.model_validate(row._asdict()),
            descending=True,
        )
