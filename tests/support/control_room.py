"""An alert grader with a dispatcher's view of it, for tests written as timelines. Times are seconds from the start."""

import numpy as np

from firedamp.alarms.lifecycle import sounded
from firedamp.runtime.checkpoint import dump_state, load_state
from firedamp.runtime.stage import Setup
from firedamp.schemas.alarms import Alarm, AlarmAction, ServiceChanged, SystemCondition
from firedamp.schemas.causes import Cause
from firedamp.schemas.control import SourceHealth, Tick
from firedamp.schemas.detections import LimitState, SensorHealth
from firedamp.schemas.forecasts import STEPS, Forecasts
from firedamp.schemas.frames import Quality
from firedamp.schemas.present import LastReading, PresentState
from firedamp.schemas.risk import Contribution, Drivers, EarlyWarning, WarningStates
from firedamp_alert_grader.stage import AlertGrader
from firedamp_presentation.sentences.causes import with_words
from tests.support.contract import only
from tests.support.mines import START_MS, small_site

# Lower bound, mean and upper bound of the worst step, against a limit of 1.0.
BANDS = {"g": (0.3, 0.5, 0.7), "b": (0.5, 0.8, 1.0), "o": (0.8, 1.0, 1.3), "r": (1.0, 1.2, 1.4), "?": (np.nan,) * 3}


def at(seconds):
    return START_MS + round(seconds * 1000)


def limit(seconds, severity, sensor="RETURN", direction="high", value=None, since=None, **peaks):
    level = {"alarm": 1.5}.get(severity, 1.0)
    value = (level if severity else 0.5) if value is None else value
    return LimitState(
        sensor=sensor,
        direction=direction,
        at_ms=at(seconds),
        severity=severity,
        value=value,
        limit=level,
        since_ms=None if since is None else at(since),
        **peaks,
    )


def present(seconds, *standing, unread=()):
    """Every sensor with limits last read 0.5, but for those that are `unread`."""
    last = LastReading(0.5, Quality.GOOD, at(seconds), at(seconds))
    return PresentState(
        wall_ms=at(seconds),
        limits=tuple(only(LimitState, standing)),
        faults=tuple(only(SensorHealth, standing)),
        source=next(iter(only(SourceHealth, standing)), None),
        troubles=tuple(only(SystemCondition, standing)),
        readings={name: last for name in ("FACE", "RETURN", "AIR") if name not in unread},
    )


def warning(seconds, active, sensor="RETURN"):
    return EarlyWarning(sensor=sensor, at_ms=at(seconds), active=active)


def health(seconds, condition, sensor="RETURN"):
    return SensorHealth(
        sensor=sensor, at_ms=at(seconds), condition=condition, last_value=1.6, last_seen_ms=at(seconds - 60)
    )


def source(seconds, silent):
    return SourceHealth(silent=silent, wall_ms=at(seconds), last_received_ms=at(seconds - 60))


def drivers(seconds):
    air = Contribution("AIR", share=0.6, value=1.1, baseline=2.0)
    loss = Cause(kind="air_loss", sensor="AIR", meter="RETURN", start_ms=at(0), end_ms=at(seconds), before=2, value=1.1)
    causes = with_words(small_site(), [loss])
    return Drivers(sensor="RETURN", at_ms=at(seconds), contributors=(air,), moved_first=("AIR", "FACE"), causes=causes)


def tick(seconds):
    return Tick(wall_ms=at(seconds))


def service(seconds, sensor, in_service, until=None):
    request = {"action_id": "s", "user": "ewa", "wall_ms": at(seconds), "until_ms": until and at(until)}
    return ServiceChanged(sensor=sensor, in_service=in_service, **request)


def warning_states(first_s, states):
    """A 0 or 1 for every ten seconds."""
    times_ms = at(first_s) + 10_000 * np.arange(len(states))
    return WarningStates(times_ms=times_ms, sensors=("RETURN",), on=np.array([[state == "1" for state in states]]))


def forecasts(first_minute, *rows, sensors=("RETURN",)):
    """A letter of BANDS a minute, for each sensor. Only the seventh step is that high."""
    bands = np.array([[BANDS[letter] for letter in row] for row in rows])
    lower, mean, upper = np.where(np.arange(STEPS)[:, None] == 6, 1, 0.1) * bands.transpose(2, 0, 1)[:, :, None]
    return Forecasts(
        times_ms=at(60 * first_minute) + 60_000 * np.arange(len(rows[0])),
        sensors=sensors,
        limits=(1.0,) * len(sensors),
        forecaster="test",
        mean=mean,
        lower=lower,
        upper=upper,
        observed=mean[:, 0],
        degraded=np.zeros(mean[:, 0].shape, bool),
    )


class ControlRoom:
    """Its grader is restarted from a checkpoint after everything that it hears."""

    def __init__(self, site=None):
        self.grader = AlertGrader(Setup(site or small_site()))
        self.state = self.grader.start()
        self.said = []

    def hear(self, *messages, backfill=False):
        step = self.grader.step_history if backfill else self.grader.step
        said = [result for message in messages for result in step(self.state, message)]
        self.state = load_state(self.grader, dump_state(self.grader, self.state))
        self.said += said
        return said

    def adopt(self, site):
        previous, self.grader = self.grader.setup, AlertGrader(Setup(site))
        self.said += self.grader.adopt(self.state, previous)

    def do(self, seconds, action, kind="limit", **details):
        alarm_id = self.alarm(kind).alarm_id
        request = {"action_id": f"{action}-{seconds}", "user": "jan", "wall_ms": at(seconds)}
        return self.hear(AlarmAction(alarm_id=alarm_id, action=action, **request, **details))

    @property
    def alarms(self):
        return list({alarm.alarm_id: alarm for alarm in only(Alarm, self.said)}.values())

    @property
    def horns(self):
        return [(alarm.kind, alarm.severity) for alarm in only(Alarm, self.said) if sounded(alarm)]

    def alarm(self, kind="limit"):
        return [alarm for alarm in self.alarms if alarm.kind == kind][-1]
