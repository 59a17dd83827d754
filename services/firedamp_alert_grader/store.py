"""Writes alarms as they stand, their whole history, and forecast grades."""

from collections.abc import Sequence

from sqlalchemy import Connection

from firedamp.schemas.alarms import RANK, Alarm
from firedamp.schemas.base import Message
from firedamp.schemas.codec import encode
from firedamp.schemas.envelope import Envelope
from firedamp.schemas.grades import ForecastGrade
from firedamp.store.tables import alarm_changes, alarms, forecast_grades, latest_forecast_grades
from firedamp.store.upsert import upsert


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
