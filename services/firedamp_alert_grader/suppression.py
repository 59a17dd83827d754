"""When one alarm suppresses another, so that the horn sounds once for one cause. A limit alarm is never suppressed."""

from collections.abc import Iterator

from firedamp.alarms.lifecycle import ACKNOWLEDGED, SHELVED, UNACKNOWLEDGED
from firedamp.schemas.alarms import RANK, Alarm
from firedamp.site import Site
from firedamp_alert_grader.conditions import key_of
from firedamp_alert_grader.state import PREDICTIONS, AlarmPoint

TOGETHER_MS = 60_000
SAME_LOSS_MS = 900_000  # an anemometer that hovers about the level of a loss is late to show it


def find_suppressor(site: Site, points: dict[str, AlarmPoint], alarm: Alarm) -> AlarmPoint | None:
    """The point whose alarm already reports the same cause as this one."""
    if alarm.kind in PREDICTIONS and alarm.sensor:
        limit = points.get(key_of("limit", alarm.sensor, "high"))
        if limit and limit.alarm.active and limit.alarm.state in (UNACKNOWLEDGED, ACKNOWLEDGED, SHELVED):
            return limit
        others = _about_the_same_gas(site, points, alarm, alarm.sensor)
        heard = (point for point in others if point.alarm.state in (UNACKNOWLEDGED, ACKNOWLEDGED))
    elif alarm.kind == "air_loss":
        heard = (point for point in points.values() if _tells_of_the_same_air(site, point.alarm, alarm))
    elif alarm.kind == "sensor_fault":
        # Unacknowledged, so that whoever acknowledges it will have seen this one named.
        faults = (point for point in points.values() if point.alarm.kind == alarm.kind)
        heard = (
            point for point in faults if point.alarm.state == UNACKNOWLEDGED and _began_together(point.alarm, alarm)
        )
    else:
        return None
    others = (point for point in heard if point.alarm.alarm_id != alarm.alarm_id)
    return next((point for point in others if RANK[point.alarm.severity] >= RANK[alarm.severity]), None)


def _about_the_same_gas(site: Site, points: dict[str, AlarmPoint], alarm: Alarm, sensor: str) -> Iterator[AlarmPoint]:
    """On the same sensor, or begun at the same time on another target in the same air."""
    for name in site.targets:
        for key in (key_of("limit", name, "high"), *(key_of(kind, name) for kind in PREDICTIONS)):
            point = points.get(key)
            if point and (
                name == sensor or (_began_together(point.alarm, alarm) and site.in_same_airway(name, sensor))
            ):
                yield point


def _tells_of_the_same_air(site: Site, other: Alarm, loss: Alarm) -> bool:
    """A low limit of the same anemometer, or a loss that another one in the same airway showed moments before."""
    if not (other.sensor and loss.sensor and other.state in (UNACKNOWLEDGED, ACKNOWLEDGED)):
        return False
    if other.kind == "limit":
        return other.sensor == loss.sensor and other.direction == "low"
    together = abs(other.since_ms - loss.since_ms) <= SAME_LOSS_MS
    return other.kind == loss.kind and together and site.in_same_airway(other.sensor, loss.sensor)


def _began_together(one: Alarm, other: Alarm) -> bool:
    return abs(one.since_ms - other.since_ms) <= TOGETHER_MS
