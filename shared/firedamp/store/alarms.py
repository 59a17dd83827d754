"""Alarms as they stand, their whole history, forecast grades over time, and what is out of service."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from sqlalchemy import BigInteger, Column, Connection, Index, Integer, Row, Select, Table, Text, or_, select

from firedamp.schemas.alarms import RANK, Alarm, ServiceState
from firedamp.schemas.base import Message
from firedamp.schemas.codec import decode, encode
from firedamp.schemas.envelope import Envelope
from firedamp.schemas.grades import ForecastGrade
from firedamp.store.metadata import metadata

alarms = Table(
    "alarms",
    metadata,
    Column("alarm_id", Text, primary_key=True),
    Column("site", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("sensor", Text),
    Column("state", Text, nullable=False),
    Column("urgency", Integer, nullable=False),  # 0 once it has returned, else rising with its severity
    Column("since_ms", BigInteger, nullable=False),
    Column("raised_ms", BigInteger, nullable=False),
    Column("body", Text, nullable=False),
    Index(None, "site", "state"),
    Index(None, "site", "since_ms"),
    Index(None, "site", "raised_ms"),
)
alarm_changes = Table(
    "alarm_changes",
    metadata,
    Column("alarm_id", Text, primary_key=True),
    Column("revision", Integer, primary_key=True),
    Column("action_id", Text, index=True),
    Column("body", Text, nullable=False),
    info={"append_only": True},
)
forecast_grades = Table(
    "forecast_grades",
    metadata,
    Column("site", Text, primary_key=True),
    Column("sensor", Text, primary_key=True),
    Column("at_ms", BigInteger, primary_key=True),
    Column("body", Text, nullable=False),
)
outages = Table(
    "out_of_service",
    metadata,
    Column("site", Text, primary_key=True),
    Column("sensor", Text, primary_key=True),  # empty for the whole face
    Column("body", Text, nullable=False),
)

OPEN_STATES = ("unacknowledged", "acknowledged", "returned_unacknowledged", "shelved", "suppressed", "out_of_service")


@dataclass(frozen=True)
class AlarmStory:
    """An alarm with every change to it, oldest first."""

    changes: tuple[Alarm, ...]

    @property
    def alarm(self) -> Alarm:
        return self.changes[-1]


def record_alarms(connection: Connection, envelopes: Sequence[Envelope[Message]]) -> None:
    for envelope in envelopes:
        if envelope.lane:  # history older than what is stored says nothing about the present
            continue
        match envelope.body:
            case Alarm() as alarm:
                _record_alarm(connection, envelope.site, alarm)
            case ForecastGrade() as grade:
                key = {"site": envelope.site, "sensor": grade.sensor, "at_ms": grade.at_ms}
                _replace(connection, forecast_grades, key, grade)
            case ServiceState() as service:
                key = {"site": envelope.site, "sensor": service.sensor or ""}
                _replace(connection, outages, key, None if service.in_service else service)


def _record_alarm(connection: Connection, site: str, alarm: Alarm) -> None:
    body = encode(alarm).decode()
    now = {"state": alarm.state, "urgency": alarm.active * (1 + RANK[alarm.severity]), "body": body}
    if not connection.execute(alarms.update().filter_by(alarm_id=alarm.alarm_id), now).rowcount:
        fixed = {"site": site, "kind": alarm.kind, "sensor": alarm.sensor, "since_ms": alarm.since_ms}
        connection.execute(alarms.insert(), now | fixed | {"alarm_id": alarm.alarm_id, "raised_ms": alarm.changed_ms})
    change = {"alarm_id": alarm.alarm_id, "revision": alarm.revision, "action_id": alarm.action_id, "body": body}
    connection.execute(alarm_changes.insert(), change)


def _replace(connection: Connection, table: Table, key: dict[str, Any], message: Message | None) -> None:
    connection.execute(table.delete().filter_by(**key))
    if message is not None:
        connection.execute(table.insert(), key | {"body": encode(message).decode()})


def alarm_of(row: Row[*tuple[Any, ...]]) -> Alarm:
    return decode(row.body, Alarm)


def select_alarms(site: str, *, open_only: bool = False) -> Select[*tuple[Any, ...]]:
    """For paging by `since_ms` and `alarm_id`. `alarm_of` reads its rows."""
    query = select(alarms).filter_by(site=site)
    return query.where(alarms.c.state.in_(OPEN_STATES)) if open_only else query


def current_alarms(connection: Connection, site: str) -> list[Alarm]:
    """All that have not gone back to normal: the most urgent first, then the newest."""
    query = select_alarms(site, open_only=True).order_by(alarms.c.urgency.desc(), alarms.c.since_ms.desc())
    return [alarm_of(row) for row in connection.execute(query)]


def find_alarm(connection: Connection, alarm_id: str) -> tuple[str, Alarm] | None:
    """The alarm's site, and the alarm."""
    row = connection.execute(select(alarms).filter_by(alarm_id=alarm_id)).first()
    return (row.site, alarm_of(row)) if row else None


def alarm_history(connection: Connection, alarm_id: str) -> list[Alarm]:
    query = select(alarm_changes).filter_by(alarm_id=alarm_id).order_by(alarm_changes.c.revision)
    return [alarm_of(row) for row in connection.execute(query)]


def result_of_action(connection: Connection, action_id: str) -> Alarm | None:
    """The alarm as an operator's action left it, once the grader has applied that."""
    row = connection.execute(select(alarm_changes).filter_by(action_id=action_id).limit(1)).first()
    return alarm_of(row) if row else None


def alarms_between(connection: Connection, site: str, start_ms: int, end_ms: int) -> list[AlarmStory]:
    """Those that began in the span by either clock, the source's or ours, oldest first."""
    began = or_(*(time.between(start_ms, end_ms - 1) for time in (alarms.c.since_ms, alarms.c.raised_ms)))
    query = (
        select(alarm_changes)
        .join(alarms, alarms.c.alarm_id == alarm_changes.c.alarm_id)
        .where(alarms.c.site == site, began)
        .order_by(alarms.c.since_ms, alarms.c.alarm_id, alarm_changes.c.revision)
    )
    stories = groupby(connection.execute(query), lambda row: row.alarm_id)
    return [AlarmStory(tuple(map(alarm_of, rows))) for _, rows in stories]


def latest_grades(
    connection: Connection, site: str, sensors: Sequence[str], before_ms: int | None = None
) -> dict[str, ForecastGrade]:
    """The forecast grade of each of these targets that has had one."""
    found = {}
    for sensor in sensors:
        query = select(forecast_grades.c.body).filter_by(site=site, sensor=sensor)
        if before_ms is not None:
            query = query.where(forecast_grades.c.at_ms < before_ms)
        if body := connection.scalar(query.order_by(forecast_grades.c.at_ms.desc()).limit(1)):
            found[sensor] = decode(body, ForecastGrade)
    return found


def grades_between(
    connection: Connection, site: str, sensors: Sequence[str], start_ms: int, end_ms: int
) -> list[ForecastGrade]:
    """The grades in force at the start, then the changes in the span."""
    query = (
        select(forecast_grades.c.body)
        .filter_by(site=site)
        .where(forecast_grades.c.sensor.in_(sensors), forecast_grades.c.at_ms.between(start_ms, end_ms - 1))
        .order_by(forecast_grades.c.at_ms)
    )
    changes = [decode(body, ForecastGrade) for body in connection.scalars(query)]
    return [*latest_grades(connection, site, sensors, start_ms).values(), *changes]


def out_of_service(connection: Connection, site: str) -> dict[str | None, ServiceState]:
    """By sensor, with who took it out and why. The key None means that the face is closed."""
    bodies = connection.scalars(select(outages.c.body).filter_by(site=site))
    return {state.sensor: state for state in (decode(body, ServiceState) for body in bodies)}
