"""The alarms that stand now."""

from typing import Any, get_args

from sqlalchemy import Connection, Row, select

from firedamp.schemas.alarms import Alarm, AlarmState
from firedamp.schemas.codec import decode
from firedamp.store.tables import alarms

OPEN_STATES = tuple(state for state in get_args(AlarmState) if state != "normal")
CURRENT_ALARMS = (
    select(alarms).where(alarms.c.state.in_(OPEN_STATES)).order_by(alarms.c.urgency.desc(), alarms.c.since_ms.desc())
)


def alarm_of(row: Row[*tuple[Any, ...]]) -> Alarm:
    return decode(row.body, Alarm)


def current_alarms(connection: Connection, site: str) -> list[Alarm]:
    """All that have not gone back to normal: the most urgent first, then the newest."""
    return [alarm_of(row) for row in connection.execute(CURRENT_ALARMS.filter_by(site=site))]
