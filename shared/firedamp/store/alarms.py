"""Alarms as they stand, their whole history, and forecast grades over time."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, get_args

from sqlalchemy import BigInteger, Column, Connection, Index, Integer, Row, Select, Table, Text, or_, select

from firedamp.schemas.alarms import RANK, Alarm, AlarmState
from firedamp.schemas.base import Message
from firedamp.schemas.codec import decode, encode
from firedamp.schemas.envelope import Envelope
from firedamp.schemas.grades import ForecastGrade
from firedamp.store.metadata import metadata
from firedamp.store.upsert import upsert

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
    Index(None, "state", "site"),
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
latest_forecast_grades = Table(
    "latest_forecast_grades",
    metadata,
    Column("site", Text, primary_key=True),
    Column("sensor", Text, primary_key=True),
    Column("at_ms", BigInteger, nullable=False),
    Column("body", Text, nullable=False),
)

OPEN_STATES = tuple(state for state in get_args(AlarmState) if state != "normal")
_CURRENT = (
    select(alarms).where(alarms.c.state.in_(OPEN_STATES)).order_by(alarms.c.urgency.desc(), alarms.c.since_ms.desc())
)


def record_alarms(connection: Connection, envelopes: Sequence[Envelope[Message]]) -> None:
    grades = []
    for envelope in envelopes:
        if envelope.lane:  # history older than what is stored says nothing about the present
            continue
        match envelope.body:
            case Alarm() as alarm:
                _record_alarm(connection, envelope.site, alarm)
            case ForecastGrade(sensor=sensor, at_ms=at_ms) as grade:
                grades.append({"site": envelope.site, "sensor": sensor, "at_ms": at_ms, "body": encode(grade).decode()})
    upsert(connection, forecast_grades, grades)
    upsert(connection, latest_forecast_grades, grades)


def _record_alarm(connection: Connection, site: str, alarm: Alarm) -> None:
    body = encode(alarm).decode()
    now = {"state": alarm.state, "urgency": alarm.active * (1 + RANK[alarm.severity]), "body": body}
    if not connection.execute(alarms.update().filter_by(alarm_id=alarm.alarm_id), now).rowcount:
        fixed = {"site": site, "kind": alarm.kind, "sensor": alarm.sensor, "since_ms": alarm.since_ms}
        connection.execute(alarms.insert(), now | fixed | {"alarm_id": alarm.alarm_id, "raised_ms": alarm.changed_ms})
    change = {"alarm_id": alarm.alarm_id, "revision": alarm.revision, "action_id": alarm.action_id, "body": body}
    connection.execute(alarm_changes.insert(), change)


def alarm_of(row: Row[*tuple[Any, ...]]) -> Alarm:
    return decode(row.body, Alarm)


def select_alarms(site: str, *, open_only: bool = False) -> Select[*tuple[Any, ...]]:
    """For paging by `since_ms` and `alarm_id`. `alarm_of` reads its rows."""
    query = select(alarms).filter_by(site=site)
    return query.where(alarms.c.state.in_(OPEN_STATES)) if open_only else query


def current_alarms(connection: Connection, site: str) -> list[Alarm]:
    """All that have not gone back to normal: the most urgent first, then the newest."""
    return [alarm_of(row) for row in connection.execute(_CURRENT.filter_by(site=site))]


def current_alarms_by_site(connection: Connection) -> dict[str, list[Alarm]]:
    found: dict[str, list[Alarm]] = {}
    for row in connection.execute(_CURRENT):
        found.setdefault(row.site, []).append(alarm_of(row))
    return found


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
