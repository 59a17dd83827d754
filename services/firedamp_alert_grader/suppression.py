"""When one alarm speaks for another, so that the horn sounds once for one thing. A limit alarm is never suppressed."""

from firedamp.alarms.lifecycle import ACKNOWLEDGED, SHELVED, UNACKNOWLEDGED
from firedamp.schemas.alarms import RANK, Alarm, AlarmKind
from firedamp_alert_grader.conditions import key_of
from firedamp_alert_grader.state import Point

PREDICTIONS: tuple[AlarmKind, ...] = ("early_warning", "forecast")
FAULTS_TOGETHER_MS = 60_000


def spokesman(points: dict[str, Point], alarm: Alarm) -> Point | None:
    """The point whose alarm already says what this one would."""
    if alarm.kind in PREDICTIONS:
        limit = points.get(key_of("limit", alarm.sensor, "high"))
        if limit and limit.alarm.active and limit.alarm.state in (UNACKNOWLEDGED, ACKNOWLEDGED, SHELVED):
            return limit
        others = (points.get(key_of(kind, alarm.sensor)) for kind in PREDICTIONS if kind != alarm.kind)
        heard = (point for point in others if point and point.alarm.state in (UNACKNOWLEDGED, ACKNOWLEDGED))
    elif alarm.kind == "sensor_fault":
        heard = (point for point in points.values() if _failed_together(point.alarm, alarm))
    else:
        return None
    return next((point for point in heard if RANK[point.alarm.severity] >= RANK[alarm.severity]), None)


def _failed_together(other: Alarm, alarm: Alarm) -> bool:
    return (
        other.kind == "sensor_fault"
        and other.sensor != alarm.sensor
        and other.state == UNACKNOWLEDGED  # whoever acknowledges it will have seen this one named
        and abs(other.since_ms - alarm.since_ms) <= FAULTS_TOGETHER_MS
    )
