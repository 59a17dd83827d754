"""A history of answered alarms, made by the real grader, at the rate that `alarm_load` finds on the simulated mine."""

from itertools import cycle

from firedamp.clock import MINUTE_MS
from firedamp.runtime.stage import Setup
from firedamp.schemas.alarms import Alarm, AlarmAction
from firedamp.schemas.detections import LimitState
from firedamp.schemas.risk import Contribution, Drivers, EarlyWarning
from firedamp_alert_grader.stage import AlertGrader

ALARMS_AN_HOUR = 1.5
EPISODE_EVERY_MS = round(2 * 60 * MINUTE_MS / ALARMS_AN_HOUR)


def episode(site, sensor, start_ms):
    """Two alarms: an early warning, and then the limit."""
    limit = site.sensors[sensor].warning
    level = {"sensor": sensor, "direction": "high", "limit": limit}
    others = tuple(Contribution(name, 0.2, 2.0, 1.0) for name in site.names[::6])
    yield EarlyWarning(sensor=sensor, at_ms=start_ms, active=True, contributors=others)
    yield LimitState(at_ms=start_ms + 3 * MINUTE_MS, severity="warning", value=limit, **level)
    yield Drivers(sensor=sensor, at_ms=start_ms + 3 * MINUTE_MS, contributors=others, moved_first=())
    yield LimitState(at_ms=start_ms + 8 * MINUTE_MS, severity=None, value=limit / 2, **level)
    yield EarlyWarning(sensor=sensor, at_ms=start_ms + 9 * MINUTE_MS, active=False)


def past_alarms(site, start_ms, end_ms):
    """Every change of every alarm, in order."""
    grader = AlertGrader(Setup(site))
    state = grader.start()
    starts_ms = range(start_ms, end_ms - EPISODE_EVERY_MS, EPISODE_EVERY_MS)
    for episode_ms, sensor in zip(starts_ms, cycle(site.targets)):
        for signal in episode(site, sensor, episode_ms):
            changes = [it for it in grader.step(state, signal) if isinstance(it, Alarm)]
            yield from changes
            for alarm in changes:
                if alarm.change == "raised":
                    yield from grader.step(state, acknowledgement(alarm))


def acknowledgement(alarm):
    return AlarmAction(
        action_id=alarm.alarm_id,
        alarm_id=alarm.alarm_id,
        action="acknowledge",
        user="dispatcher",
        wall_ms=alarm.changed_ms + 20_000,
        comment="Shearer slowed",
    )
