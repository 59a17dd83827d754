"""Alarms, and what operators do with them."""

from typing import Annotated, Any
from uuid import uuid4

from fastapi import APIRouter, Depends, Query, Response
from msgspec import to_builtins
from pydantic import BaseModel, Field
from sqlalchemy import Connection

from firedamp.alarms.lifecycle import ACTIONS, SILENCING, refusal
from firedamp.clock import now_ms
from firedamp.errors import Conflict, InputError
from firedamp.runtime.backend import Backend
from firedamp.schemas.alarms import Action, Alarm, AlarmAction, AlarmKind, AlarmState, Priority
from firedamp.site.alarms import AlarmSettings
from firedamp.store.alarms import alarm_of
from firedamp.store.tables import alarm_changes, alarms, audit_log
from firedamp.web.callers import require
from firedamp_presentation.language import _
from firedamp_presentation.sentences import for_reader, without_full_stop
from firedamp_presentation.wording import with_local_marks
from firedamp_reporting_api.actions import pipeline
from firedamp_reporting_api.actions.versions import IfMatch, Precondition, set_version, stale
from firedamp_reporting_api.bodies.alarms import AlarmItem
from firedamp_reporting_api.bodies.base import Comment, Reason, RequestBody, example
from firedamp_reporting_api.dependencies import TheBackend
from firedamp_reporting_api.paging import Page, Paging
from firedamp_reporting_api.parameters import AnyPeriod, FoundAlarm, ReadableAlarm, TheSite, current_site
from firedamp_reporting_api.store import alarms as store
from firedamp_reporting_api.store import audit
from firedamp_reporting_api.times import TimeIn, TimeOut, format_time

router = APIRouter(prefix="/v1", tags=["Alarms"])


class AlarmActionRequest(RequestBody):
    model_config = example(comment="Shearer slowed")

    comment: Comment = ""
    seen_severity: Priority | None = Field(
        default=None, description="Refuse if the alarm has since become worse than this."
    )
    seen_revision: int | None = Field(
        default=None, ge=0, lt=2**31, description="Refuse if the alarm has sounded again since this `revision`."
    )


class ShelveRequest(AlarmActionRequest):
    model_config = example(comment="The meter's cable is being mended", minutes=60)

    comment: Reason
    minutes: float | None = Field(default=None, gt=0, le=1440)
    until: TimeIn | None = Field(default=None, description="Instead of `minutes`.")


class NewComment(RequestBody):
    model_config = example(comment="The electrician is on the way")

    comment: Reason


class CommentItem(BaseModel, from_attributes=True):
    time: TimeOut = Field(validation_alias="at_ms")
    who: str
    comment: str = Field(validation_alias="reason")


NO_COMMENT = AlarmActionRequest()


async def _operable_alarm(found: ReadableAlarm) -> FoundAlarm:
    require(found.caller, "operate", found.site)
    return found


OperableAlarm = Annotated[FoundAlarm, Depends(_operable_alarm)]


@router.get("/sites/{site}/alarms")
def list_alarms(
    site: TheSite,
    backend: TheBackend,
    paging: Paging,
    period: AnyPeriod,
    open_only: Annotated[bool, Query(alias="open", description="Leave out those that are back to normal.")] = False,
    state: AlarmState | None = None,
    kind: AlarmKind | None = None,
    sensor: str | None = None,
) -> Page[AlarmItem]:
    """Newest first. `start` and `end` are about `since`."""
    column = alarms.c
    wanted = {"state": state, "kind": kind, "sensor": sensor}
    query = store.select_alarms(site.site, open_only=open_only).where(
        *(column[name] == value for name, value in wanted.items() if value is not None),
        *period.of(column.since_ms),
    )
    with backend.engine.connect() as connection:
        return paging.fetch(
            connection,
            query,
            [column.since_ms, column.alarm_id],
            lambda row: AlarmItem.of(site.site, alarm_of(row)),
            descending=True,
        )


@router.get("/alarms/{alarm_id}")
async def get_alarm(found: ReadableAlarm, response: Response) -> AlarmItem:
    set_version(response, found.alarm.revision)
    return AlarmItem.of(found.site, found.alarm)


@router.get("/alarms/{alarm_id}/history")
def list_alarm_history(found: ReadableAlarm, backend: TheBackend, paging: Paging) -> Page[AlarmItem]:
    """The alarm after each change, oldest first."""
    changes = alarm_changes
    with backend.engine.connect() as connection:
        return paging.fetch(
            connection,
            changes.select().filter_by(alarm_id=found.alarm.alarm_id),
            [changes.c.revision],
            lambda row: AlarmItem.of(found.site, alarm_of(row)),
        )


@router.get("/alarms/{alarm_id}/comments")
def list_comments(found: ReadableAlarm, backend: TheBackend, paging: Paging) -> Page[CommentItem]:
    """Oldest first. The comment of an action that changed the alarm is in its history."""
    query = store.select_comments(found.site, found.alarm.alarm_id)
    with backend.engine.connect() as connection:
        return paging.fetch(connection, query, [audit_log.c.entry_id], CommentItem.model_validate)


@router.post("/alarms/{alarm_id}/comments", status_code=201)
def add_comment(found: OperableAlarm, backend: TheBackend, body: NewComment) -> CommentItem:
    """At any time, also once the alarm is over. It changes nothing."""
    caller, site, alarm = found
    with backend.engine.begin() as connection:
        details = {**_audited(alarm), "sensor": alarm.sensor}
        entry_id = audit.record(connection, caller, "alarm.comment", alarm.alarm_id, body.comment, site, **details)
        return CommentItem.model_validate(connection.execute(audit_log.select().filter_by(entry_id=entry_id)).one())


@router.post("/alarms/{alarm_id}/acknowledge", responses=pipeline.NOT_APPLIED_YET)
async def acknowledge(
    found: OperableAlarm, backend: TheBackend, response: Response, seen: IfMatch, body: AlarmActionRequest = NO_COMMENT
) -> AlarmItem:
    """Success means durable. Acknowledging again is recorded, changes nothing, and is no error."""
    if found.alarm.state == "acknowledged" or found.alarm.change == "acknowledged":
        await pipeline.record(
            backend,
            found.caller,
            found.site,
            "alarm.acknowledge_again",
            found.alarm.alarm_id,
            body.comment,
            **_audited(found.alarm),
        )
        return AlarmItem.of(found.site, found.alarm)
    return await _act(backend, found, seen, "acknowledge", body, response)


@router.post("/alarms/{alarm_id}/undo-acknowledge", responses=pipeline.NOT_APPLIED_YET)
async def undo_acknowledge(
    found: OperableAlarm, backend: TheBackend, response: Response, seen: IfMatch, body: AlarmActionRequest = NO_COMMENT
) -> AlarmItem:
    return await _act(backend, found, seen, "undo_acknowledge", body, response)


@router.post("/alarms/{alarm_id}/shelve", responses=pipeline.NOT_APPLIED_YET)
async def shelve(
    found: OperableAlarm, backend: TheBackend, response: Response, seen: IfMatch, body: ShelveRequest
) -> AlarmItem:
    """For one shift at most. If it worsens or doubles it sounds again, and the site's grade shows it all the same."""
    until_ms = body.until if body.minutes is None else now_ms() + round(body.minutes * 60_000)
    return await _act(backend, found, seen, "shelve", body, response, until_ms)


@router.post("/alarms/{alarm_id}/unshelve", responses=pipeline.NOT_APPLIED_YET)
async def unshelve(
    found: OperableAlarm, backend: TheBackend, response: Response, seen: IfMatch, body: AlarmActionRequest = NO_COMMENT
) -> AlarmItem:
    return await _act(backend, found, seen, "unshelve", body, response)


async def _act(
    backend: Backend,
    found: FoundAlarm,
    seen: Precondition,
    action: Action,
    body: AlarmActionRequest,
    response: Response,
    until_ms: int | None = None,
) -> AlarmItem:
    caller, site, alarm = found
    # Whatever else has changed, an action that sounds it again is safe, and one that no longer fits is refused below.
    if action in SILENCING and seen.version is not None and alarm.sounded_revision > seen.version:
        raise stale(_("The alarm has sounded again: %(alarm)s.") % {"alarm": without_full_stop(for_reader(alarm).what)})
    request = AlarmAction(
        action_id=uuid4().hex,
        alarm_id=alarm.alarm_id,
        action=action,
        user=caller.name,
        wall_ms=now_ms(),
        comment=body.comment,
        until_ms=until_ms,
        # Whatever the caller says, it cannot have seen a worsening that comes after this moment.
        seen_severity=body.seen_severity or alarm.severity,
        seen_revision=alarm.revision if body.seen_revision is None else min(body.seen_revision, alarm.revision),
    )
    check_shelving(request, (await pipeline.read(backend, lambda db: current_site(db, site))).alarms)
    if why_not := refusal(alarm, request):
        raise Conflict(why_not)
    details = {**_audited(alarm), "sensor": alarm.sensor, "action_id": request.action_id}
    details |= {"until": format_time(until_ms)} if until_ms else {}
    entry = await pipeline.record(backend, caller, site, f"alarm.{action}", alarm.alarm_id, body.comment, **details)
    await entry.submit(request)

    outcome = await pipeline.wait_for(backend, lambda db: _outcome(db, request))
    if outcome is None:
        response.status_code = 202
    return AlarmItem.of(site, outcome or alarm)


def _audited(alarm: Alarm) -> dict[str, Any]:
    return {"what": alarm.what, "what_code": to_builtins(alarm.what_code)}


def _outcome(connection: Connection, request: AlarmAction) -> Alarm | None:
    # Read in this order, an alarm that the action itself has just changed is not taken for a refusal.
    found = store.find_alarm(connection, request.alarm_id)
    if applied := store.result_of_action(connection, request.action_id):
        return applied
    if found and (why_not := refusal(found[1], request)):
        if found[1].change == ACTIONS[request.action]:
            return found[1]  # somebody else did the same at the same moment
        raise Conflict(why_not)
    return None


def check_shelving(action: AlarmAction, settings: AlarmSettings) -> None:
    """Raises InputError for a request to shelve that lacks a reason or a proper expiry."""
    if action.action != "shelve":
        return
    if not action.comment.strip():
        raise InputError(_("Give a reason for shelving the alarm."))
    if action.until_ms is None or not 0 < action.until_ms - action.wall_ms <= settings.longest_shelf_ms:
        hours = with_local_marks(f"{settings.longest_shelf_s / 3600:g}")
        raise InputError(_("Shelving must end in the future, within %(hours)s hours.") % {"hours": hours})
