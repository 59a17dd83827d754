"""The audit log, and the notes that one shift leaves for the next."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends
from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, select

from firedamp.access import Via
from firedamp.clock import now_ms
from firedamp.store.tables import audit_log, handover_notes
from firedamp_reporting_api.bodies.base import Reason, RequestBody, example
from firedamp_reporting_api.dependencies import MayAdministerAll, MayEngineer, MayOperate, TheBackend
from firedamp_reporting_api.paging import Page, Paging
from firedamp_reporting_api.parameters import AnyPeriod, TheSite
from firedamp_reporting_api.store import audit
from firedamp_reporting_api.store.handovers import Note
from firedamp_reporting_api.times import TimeOut

router = APIRouter(prefix="/v1", tags=["Records"])


class AuditEntry(BaseModel):
    model_config = example(
        entry_id=412,
        time="2020-01-06T07:02:11Z",
        who="dispatcher",
        via="session",
        site="longwall",
        action="alarm.acknowledge",
        subject="3f9a1c0b77d2",
        reason="Shearer slowed",
        details={"sensor": "MM116"},
    )

    entry_id: int
    time: TimeOut
    who: str
    via: Via
    site: str | None
    action: str
    subject: str
    reason: str
    details: dict[str, Any]


class NewNote(RequestBody):
    model_config = example(text="MM116 reads 0.1 high since its calibration. The electrician comes at 15:00.")

    text: Reason


class HandoverNote(BaseModel):
    note_id: int = Field(validation_alias="entry_id")
    time: TimeOut = Field(validation_alias="at_ms")
    who: str
    text: str


async def audit_filters(period: AnyPeriod, who: str = "", action: str = "") -> list[ColumnElement[bool]]:
    column = audit_log.c
    filters = [*period.of(column.at_ms), column.action.startswith(action, autoescape=True)]
    return [*filters, column.who == who] if who else filters


AuditFilters = Annotated[list[ColumnElement[bool]], Depends(audit_filters)]


@router.get("/audit")
def list_audit_log(_: MayAdministerAll, filters: AuditFilters, backend: TheBackend, paging: Paging) -> Page[AuditEntry]:
    """Newest first. `action` matches the start of the name, such as `user.`."""
    with backend.engine.connect() as connection:
        return paging.fetch(
            connection,
            select(audit_log).where(*filters),
            [audit_log.c.entry_id],
            lambda row: AuditEntry(time=row.at_ms, **row._asdict()),
            descending=True,
        )


@router.get("/sites/{site}/audit")
def list_site_audit_log(
    caller: MayEngineer, site: TheSite, filters: AuditFilters, backend: TheBackend, paging: Paging
) -> Page[AuditEntry]:
    """Entries about destinations are shown only to the site's administrators."""
    filters = [*filters, audit_log.c.site == site.site]
    if not caller.may("administer", site.site):
        filters.append(~audit_log.c.action.startswith("destination."))
    return list_audit_log(caller, filters, backend, paging)


@router.get("/sites/{site}/notes")
def list_notes(site: TheSite, backend: TheBackend, paging: Paging) -> Page[HandoverNote]:
    """Handover notes, newest first."""
    with backend.engine.connect() as connection:
        return paging.fetch(
            connection,
            select(handover_notes).where(handover_notes.c.site == site.site),
            [handover_notes.c.entry_id],
            lambda row: HandoverNote.model_validate(row._asdict()),
            descending=True,
        )


@router.post("/sites/{site}/notes", status_code=201)
def add_note(body: NewNote, caller: MayOperate, site: TheSite, backend: TheBackend) -> HandoverNote:
    """A note cannot be changed. Correct it with another."""
    with backend.engine.begin() as connection:
        entry_id = audit.record(connection, caller, "note.add", site.site, body.text, site.site)
        note = Note(entry_id, site.site, now_ms(), caller.name, body.text)._asdict()
        connection.execute(handover_notes.insert().values(note))
    return HandoverNote.model_validate(note)
