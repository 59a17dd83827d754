"""Alarms and their history."""

from itertools import groupby
from typing import Any

from sqlalchemy import Connection, Select, or_, select

from firedamp.schemas.alarms import Alarm
from firedamp.schemas.codec import decode
from firedamp.store.alarms import CURRENT_ALARMS, OPEN_STATES, alarm_of
from firedamp.store.tables import alarm_changes, alarms, audit_log


def select_alarms(site: str, *, open_only: bool = False) -> Select[*tuple[Any, ...]]:
    """For paging by `since_ms` and `alarm_id`. `alarm_of` reads its rows."""
    query = select(alarms).filter_by(site=site)
    return query.where(alarms.c.state.in_(OPEN_STATES)) if open_only else query


def current_alarms_by_site(connection: Connection) -> dict[str, list[Alarm]]:
    found: dict[str, list[Alarm]] = {}
    for row in connection.execute(CURRENT_ALARMS):
        found.setdefault(row.site, []).append(alarm_of(row))
    return found


def find_alarm(connection: Connection, alarm_id: str) -> tuple[str, Alarm] | None:
    """The alarm's site, and the alarm."""
    row = connection.execute(select(alarms).filter_by(alarm_id=alarm_id)).first()
    return (row.site, alarm_of(row)) if row else None


def alarm_history(connection: Connection, alarm_id: str) -> list[Alarm]:
    query = select(alarm_changes).filter_by(alarm_id=alarm_id).order_by(alarm_changes.c.revision)
    return [alarm_of(row) for row in connection.execute(query)]


def select_comments(site: str, alarm_id: str) -> Select[*tuple[Any, ...]]:
    """Entries of the audit log. An acknowledgement that came second changed nothing, so its text is a comment too."""
    commented = audit_log.c.action.in_(("alarm.comment", "alarm.acknowledge_again"))
    return select(audit_log).filter_by(site=site, subject=alarm_id).where(commented, audit_log.c.reason != "")


def result_of_action(connection: Connection, action_id: str) -> Alarm | None:
    """The alarm as an operator's action left it, once the grader has applied that."""
    row = connection.execute(select(alarm_changes).filter_by(action_id=action_id).limit(1)).first()
    return alarm_of(row) if row else None


def alarms_between(connection: Connection, site: str, start_ms: int, end_ms: int) -> list[tuple[Alarm, ...]]:
    """Every change of each alarm that began in the span by either clock, the source's or ours, oldest first."""
    began = or_(*(time.between(start_ms, end_ms - 1) for time in (alarms.c.since_ms, alarms.c.raised_ms)))
    query = (
        select(alarm_changes.c.body)
        .join(alarms, alarms.c.alarm_id == alarm_changes.c.alarm_id)
        .where(alarms.c.site == site, began)
        .order_by(alarms.c.since_ms, alarms.c.alarm_id, alarm_changes.c.revision)
    )
    changes = [decode(body, Alarm) for body in connection.scalars(query).all()]
    return [tuple(story) for _, story in groupby(changes, lambda alarm: alarm.alarm_id)]
