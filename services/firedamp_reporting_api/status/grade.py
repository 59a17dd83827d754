"""A site's grade: the worst that applies. Green needs evidence, so whatever is missing or stale gives unknown."""

from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

import numpy as np

from firedamp.alarms.out_of_service import is_silenced
from firedamp.schemas.base import Severity
from firedamp.schemas.frames import Frames, Quality
from firedamp.schemas.grades import GRADES_BEST_FIRST, Grade
from firedamp.schemas.present import LastReading
from firedamp.series.limits import LimitTable
from firedamp.site import Limit, Site
from firedamp.store.progress import Cursor
from firedamp_presentation import wording
from firedamp_reporting_api.status.facts import Facts

Condition = Literal["ok", "out_of_service", "never_seen", "silent", "calibrating", "faulty"]

_ALWAYS_NEEDED = ("ingest", "event-detector", "alert-grader")
_LOOKING_AHEAD = ("risk-scorer", "forecaster")
_BLIND: dict[Condition, str] = {
    "out_of_service": "is out of service",
    "never_seen": "has never sent a reading",
    "silent": "is silent",
    "calibrating": "is being calibrated",
    "faulty": "is faulty",
}


class Finding(NamedTuple):
    grade: Grade
    reason: str
    sensor: str | None = None


def badness(grade: Grade) -> int:
    return GRADES_BEST_FIRST.index(grade)


def judge_site(facts: Facts, now_ms: int) -> list[Finding]:
    """All that applies, worst first. The first is the site's grade."""
    findings = [
        *exceedances(facts, now_ms),
        *_blindness(facts, now_ms),
        *(Finding("blue", f"Early warning for {on.sensor}.", on.sensor) for on in facts.early_warnings),
        *_forecasts(facts),
    ]
    findings.sort(key=lambda finding: badness(finding.grade), reverse=True)
    return findings or [Finding("green", "Every sensor with limits is reporting, and is within them.")]


def sensor_condition(facts: Facts, name: str, now_ms: int) -> Condition:
    """Anything but `ok` means that its latest reading says nothing of the air now."""
    latest, health = facts.latest.get(name), facts.health.get(name)
    if is_silenced(facts.site, facts.out_of_service, "sensor_fault", name, None):
        return "out_of_service"
    if latest is None:
        return "never_seen"
    if _is_stale(facts, name, now_ms):
        return "silent"
    if latest.quality == Quality.CALIBRATION:
        return "calibrating"
    if latest.quality > Quality.UNCERTAIN:
        return "faulty"
    return health.condition if health else "ok"


def _is_stale(facts: Facts, name: str, now_ms: int) -> bool:
    return now_ms > facts.latest[name].fresh_until_ms


def exceedances(facts: Facts, now_ms: int) -> Iterator[Finding]:
    """By the readings or by the alarm list, so that nothing reads as calmer than an alarm that is shown beside it."""
    by_readings = list(_limits_reached(facts, now_ms))
    yield from by_readings
    for alarm in facts.alarms:
        grade = wording.GRADE_OF_SEVERITY[alarm.severity]
        said = any(found.sensor == alarm.sensor and badness(found.grade) >= badness(grade) for found in by_readings)
        if alarm.kind == "limit" and alarm.active and not said:
            yield Finding(grade, f"{alarm.what}.", alarm.sensor)


def _limits_reached(facts: Facts, now_ms: int) -> Iterator[Finding]:
    """The limit conditions that stand, and what the latest readings say by themselves, which includes history."""
    standing = {(state.sensor, state.direction): state.severity for state in facts.limits}
    table, frame = LimitTable.of_all(facts.site), _fresh_frame(facts, now_ms)
    at_warning = table.alarming(frame)[:, 0]
    at_alarm = at_warning & (frame.values[table.rows] * table.sign >= table.alarm)[:, 0]
    for (name, limit), warning, alarm in zip(table.limits, at_warning, at_alarm, strict=True):
        held = standing.get((name, limit.direction))
        if held or warning:
            severity: Severity = "alarm" if alarm or held == "alarm" else "warning"
            yield Finding(wording.GRADE_OF_SEVERITY[severity], _describe(facts, name, limit, severity, now_ms), name)


def _fresh_frame(facts: Facts, now_ms: int) -> Frames:
    names = facts.site.names
    fresh = [
        facts.latest[name] if name in facts.latest and not _is_stale(facts, name, now_ms) else None for name in names
    ]
    return Frames(
        times_ms=np.array([now_ms]),
        sensors=names,
        values=np.array([[latest and latest.value] for latest in fresh], np.float64),
        quality=np.array([[latest.quality if latest else Quality.MISSING] for latest in fresh], np.int8),
    )


def _describe(facts: Facts, name: str, limit: Limit, severity: Severity, now_ms: int) -> str:
    sensor = facts.site.sensors[name]
    level = wording.reading(limit.alarm if severity == "alarm" else limit.warning, sensor)
    reached = f"{name} has reached its {'low ' if limit.direction == 'low' else ''}{severity} limit of {level}."
    latest, health = facts.latest.get(name), facts.health.get(name)
    if latest and latest.value is not None and _is_believed(latest, limit):
        value, seen_ms, blind = latest.value, latest.time_ms, _is_stale(facts, name, now_ms)
    elif health and health.last_value is not None and health.last_seen_ms is not None:
        value, seen_ms, blind = health.last_value, health.last_seen_ms, True
    else:
        return reached
    shown = wording.reading(value, sensor)
    if blind:
        return f"{reached} Last seen at {shown}, blind for {wording.duration(now_ms - seen_ms)}."
    return f"{reached} It reads {shown}."


def _is_believed(reading: LastReading, limit: Limit) -> bool:
    """A reading that is marked bad can show danger, but never safety."""
    past = reading.value is not None and reading.value * limit.sign >= limit.warning * limit.sign
    return reading.quality <= Quality.UNCERTAIN or (past and reading.quality != Quality.CALIBRATION)


def _blindness(facts: Facts, now_ms: int) -> Iterator[Finding]:
    site = facts.site
    if facts.closed:
        yield Finding("unknown", "The face is closed.")
    elif no_readings := _source_trouble(facts, now_ms):
        yield Finding("unknown", no_readings)
    else:
        for name, sensor in site.sensors.items():
            if sensor.limits and (condition := sensor_condition(facts, name, now_ms)) != "ok":
                yield Finding("unknown", f"{name} {_BLIND[condition]}.", name)
    yield from (Finding("unknown", f"{trouble.what}.") for trouble in facts.troubles)
    for service in _ALWAYS_NEEDED + (_LOOKING_AHEAD if site.targets else ()):
        if trouble := stage_trouble(facts.stages, service, now_ms):
            yield Finding("unknown", f"{trouble}.")
    if trouble := setup_trouble(site):
        yield Finding("unknown", trouble)


def stage_trouble(stages: Mapping[str, Cursor], service: str, now_ms: int) -> str | None:
    cursor = stages.get(service)
    return cursor.trouble(now_ms) if cursor else f"The {service} service has not started on this site"


def setup_trouble(site: Site) -> str | None:
    watched = any(sensor.subsystem == "methane" and sensor.high_limit for sensor in site.sensors.values())
    return None if watched else "No methane sensor has limits."


def _source_trouble(facts: Facts, now_ms: int) -> str | None:
    if facts.last_reading_ms is None:
        return "No reading has arrived yet."
    silent = facts.source is not None and facts.source.silent
    if not silent and not all(_is_stale(facts, name, now_ms) for name in facts.latest):
        return None
    age_ms = now_ms - facts.last_reading_ms
    newest = f"The newest reading is {wording.duration(age_ms)} old"
    if facts.source and not silent and not any(reading.fresh_until_ms for reading in facts.latest.values()):
        return f"{newest}: what arrives is history, or the source's clock is wrong."
    return f"{newest}: the source is silent."


def _forecasts(facts: Facts) -> Iterator[Finding]:
    if facts.retired_targets:
        retired = wording.listed(facts.retired_targets)
        yield Finding("unknown", f"Nothing warns ahead of gas: {retired} was retired, and no other meter is a target.")
    for target in facts.site.targets:
        forecast = facts.forecasts.get(target)
        if forecast is None:
            yield Finding("unknown", f"There is no forecast for {target} yet.", target)
        elif forecast.grade != "green":
            yield Finding(forecast.grade, forecast.reason, target)
