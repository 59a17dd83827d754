"""A site's grade: the worst that applies. Green needs evidence, so whatever is missing or stale gives unknown."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple, Self

import numpy as np

from firedamp.alarms.out_of_service import is_silenced
from firedamp.schemas.advisories import ADVISORY_KINDS
from firedamp.schemas.base import Severity
from firedamp.schemas.frames import Frames, Quality
from firedamp.schemas.grades import GRADES_BEST_FIRST, Grade
from firedamp.schemas.present import LastReading
from firedamp.schemas.reasons import Code, Reason
from firedamp.series.limits import LimitTable
from firedamp.site import Limit, Site
from firedamp.store.progress import Cursor
from firedamp_presentation import wording
from firedamp_presentation.sentences import for_reader, paragraph, sentence
from firedamp_reporting_api.status.facts import SiteFacts

SensorCondition = Literal["ok", "out_of_service", "never_seen", "silent", "calibrating", "faulty"]

_ALWAYS_NEEDED = ("ingest", "event-detector", "alert-grader")
_LOOKING_AHEAD = ("risk-scorer", "forecaster")
_BLIND: dict[SensorCondition, Code] = {
    "out_of_service": Code.SENSOR_OUT_OF_SERVICE,
    "never_seen": Code.SENSOR_NEVER_SEEN,
    "silent": Code.SENSOR_SILENT,
    "calibrating": Code.SENSOR_CALIBRATING,
    "faulty": Code.SENSOR_FAULTY,
}
_REACHED = {
    ("high", "warning"): Code.HIGH_WARNING_REACHED,
    ("high", "alarm"): Code.HIGH_ALARM_REACHED,
    ("low", "warning"): Code.LOW_WARNING_REACHED,
    ("low", "alarm"): Code.LOW_ALARM_REACHED,
}


class Finding(NamedTuple):
    grade: Grade
    reason: str
    reason_codes: Sequence[Reason]  # one for each sentence, or none if it repeats a message that has no code
    sensor: str | None = None

    @classmethod
    def of(cls, grade: Grade, *reasons: Reason, sensor: str | None = None) -> Self:
        return cls(grade, paragraph(*map(sentence, reasons)), reasons, sensor)

    @classmethod
    def quoting(cls, grade: Grade, english: str, code: Reason | None, sensor: str | None = None) -> Self:
        return cls(grade, paragraph(sentence(code, english)), [code] if code else [], sensor)


def grade_rank(grade: Grade) -> int:
    return GRADES_BEST_FIRST.index(grade)


def grade_site(facts: SiteFacts, now_ms: int) -> list[Finding]:
    """All that applies, worst first. The first is the site's grade."""
    findings = [
        *exceedances(facts, now_ms),
        *_blindness(facts, now_ms),
        *_advisories(facts),
        *(Finding.of("blue", Code.EARLY_WARNING_ON(sensor=on.sensor), sensor=on.sensor) for on in facts.early_warnings),
        *_forecasts(facts),
    ]
    findings.sort(key=lambda finding: grade_rank(finding.grade), reverse=True)
    return findings or [Finding.of("green", Code.ALL_WITHIN_LIMITS())]


def sensor_condition(facts: SiteFacts, name: str, now_ms: int) -> SensorCondition:
    """Anything but `ok` means that its latest reading says nothing of the air now."""
    latest, health = facts.latest.get(name), facts.health.get(name)
    if is_silenced(facts.site, facts.out_of_service, "sensor_fault", name, None):
        return "out_of_service"
    for meter in facts.site.meters_behind(name) if name in facts.site.derived else ():
        if (condition := sensor_condition(facts, meter, now_ms)) != "ok":
            return condition
    if latest is None:
        return "never_seen"
    if _is_stale(facts, name, now_ms):
        return "silent"
    if latest.quality == Quality.CALIBRATION:
        return "calibrating"
    if latest.quality > Quality.UNCERTAIN:
        return "faulty"
    return health.condition if health else "ok"


def present_value(facts: SiteFacts, name: str, now_ms: int) -> float | None:
    """None unless the sensor has a fresh reading that can be believed."""
    if name not in facts.site.sensors or name not in facts.latest or _is_stale(facts, name, now_ms):
        return None
    latest = facts.latest[name]
    return latest.value if any(_is_believed(latest, limit) for limit in facts.site.sensors[name].limits) else None


def worst_excess(facts: SiteFacts) -> float:
    """How far the worst meter is past its limit, as a share of that limit. A blind one counts as it was last seen."""
    shares = [0.0]
    for state in facts.limits:
        latest = facts.latest.get(state.sensor)
        for limit in facts.site.sensors[state.sensor].limits:
            value = latest.value if latest and _is_believed(latest, limit) else state.value
            if limit.direction == state.direction and value is not None:
                level = limit.of(state.severity)
                shares.append((value - level) * limit.sign / (abs(level) or 1))
    return max(shares)


def _is_stale(facts: SiteFacts, name: str, now_ms: int) -> bool:
    return now_ms > facts.latest[name].fresh_until_ms


def exceedances(facts: SiteFacts, now_ms: int) -> Iterator[Finding]:
    """By the readings or by the alarm list, so that nothing reads as calmer than an alarm that is shown beside it."""
    by_readings = list(_limits_reached(facts, now_ms))
    yield from by_readings
    for alarm in facts.alarms:
        grade = wording.GRADE_OF_SEVERITY[alarm.severity]
        covered = any(
            found.sensor == alarm.sensor and grade_rank(found.grade) >= grade_rank(grade) for found in by_readings
        )
        if alarm.kind == "limit" and alarm.active and not covered:
            yield Finding.quoting(grade, alarm.what, alarm.what_code, alarm.sensor)


def _limits_reached(facts: SiteFacts, now_ms: int) -> Iterator[Finding]:
    """The limit conditions that stand, and what the latest readings say by themselves, which includes history."""
    standing = {(state.sensor, state.direction): state.severity for state in facts.limits}
    table, frame = LimitTable.of_all(facts.site), _fresh_frame(facts, now_ms)
    at_warning = table.alarming(frame)[:, 0]
    at_alarm = at_warning & (frame.values[table.rows] * table.sign >= table.alarm)[:, 0]
    for (name, limit), warning, alarm in zip(table.limits, at_warning, at_alarm, strict=True):
        held = standing.get((name, limit.direction))
        if held or warning:
            severity: Severity = "alarm" if alarm or held == "alarm" else "warning"
            reasons = _limit_reasons(facts, name, limit, severity, now_ms)
            yield Finding.of(wording.GRADE_OF_SEVERITY[severity], *reasons, sensor=name)


def _fresh_frame(facts: SiteFacts, now_ms: int) -> Frames:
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


def _limit_reasons(facts: SiteFacts, name: str, limit: Limit, severity: Severity, now_ms: int) -> list[Reason]:
    sensor = facts.site.sensors[name]
    level = wording.quantity(limit.alarm if severity == "alarm" else limit.warning, sensor)
    reached = _REACHED[limit.direction, severity](sensor=name, limit=level)
    latest, health = facts.latest.get(name), facts.health.get(name)
    if latest and latest.value is not None and _is_believed(latest, limit):
        value, seen_ms, blind = latest.value, latest.time_ms, _is_stale(facts, name, now_ms)
    elif health and health.last_value is not None and health.last_seen_ms is not None:
        value, seen_ms, blind = health.last_value, health.last_seen_ms, True
    else:
        return [reached]
    shown = wording.quantity(value, sensor)
    return [reached, Code.LAST_SEEN(value=shown, age_ms=now_ms - seen_ms) if blind else Code.READS_NOW(value=shown)]


def _is_believed(reading: LastReading, limit: Limit) -> bool:
    """A reading that is marked bad can show danger, but never safety."""
    past = reading.value is not None and reading.value * limit.sign >= limit.warning * limit.sign
    return reading.quality <= Quality.UNCERTAIN or (past and reading.quality != Quality.CALIBRATION)


def _blindness(facts: SiteFacts, now_ms: int) -> Iterator[Finding]:
    site = facts.site
    if facts.closed:
        yield Finding.of("unknown", Code.FACE_CLOSED())
    elif no_readings := _source_fault(facts, now_ms):
        yield Finding.of("unknown", no_readings)
    else:
        yield from _blind_sensors(facts, now_ms)
    yield from (Finding.quoting("unknown", fault.what, fault.what_code) for fault in facts.troubles)
    for service in _ALWAYS_NEEDED + (_LOOKING_AHEAD if site.targets else ()):
        if trouble := stage_fault(facts.stages, service, now_ms):
            yield Finding.of("unknown", trouble)
    if trouble := setup_fault(site):
        yield Finding.of("unknown", trouble)


def _blind_sensors(facts: SiteFacts, now_ms: int) -> Iterator[Finding]:
    """Of those on which a limit or a rule rests."""
    site = facts.site
    in_rules = {name for rule in site.rules for name in rule.sensors}
    for name, sensor in site.sensors.items():
        if (sensor.limits or name in in_rules) and (condition := sensor_condition(facts, name, now_ms)) != "ok":
            unseen = [it for it in site.meters_behind(name) if sensor_condition(facts, it, now_ms) != "ok"]
            reason = _BLIND[condition](sensor=name)
            if name in site.derived and unseen:
                reason = Code.DERIVED_UNKNOWN(sensor=name, inputs=unseen)
            yield Finding.of("unknown", reason, sensor=name)


def _advisories(facts: SiteFacts) -> Iterator[Finding]:
    for alarm in facts.alarms:
        if alarm.kind in ADVISORY_KINDS and alarm.active and alarm.state != "out_of_service":
            grade = "unknown" if alarm.kind == "suspect_meter" else wording.GRADE_OF_SEVERITY[alarm.severity]
            if alarm.blind:
                grade = max(grade, "unknown", key=grade_rank)
            codes = [code for code in (alarm.what_code, *alarm.why_codes) if code]
            shown = for_reader(alarm)
            yield Finding(grade, paragraph(shown.what, *shown.why), codes, alarm.sensor)


def stage_fault(stages: Mapping[str, Cursor], service: str, now_ms: int) -> Reason | None:
    cursor = stages.get(service)
    return cursor.trouble(now_ms) if cursor else Code.SERVICE_NOT_STARTED(service=service)


def setup_fault(site: Site) -> Reason | None:
    watched = any(sensor.subsystem == "methane" and sensor.high_limit for sensor in site.sensors.values())
    return None if watched else Code.NO_METHANE_LIMITS()


def _source_fault(facts: SiteFacts, now_ms: int) -> Reason | None:
    if facts.last_reading_ms is None:
        return Code.NO_READING_YET()
    silent = facts.source is not None and facts.source.silent
    if not silent and not all(_is_stale(facts, name, now_ms) for name in facts.latest):
        return None
    age_ms = now_ms - facts.last_reading_ms
    if facts.source and not silent and not any(reading.fresh_until_ms for reading in facts.latest.values()):
        return Code.ONLY_OLD_READINGS(age_ms=age_ms)
    return Code.NO_RECENT_READING(age_ms=age_ms)


def _forecasts(facts: SiteFacts) -> Iterator[Finding]:
    if facts.retired_targets:
        yield Finding.of("unknown", Code.TARGETS_RETIRED(sensors=facts.retired_targets))
    for target in facts.site.targets:
        forecast = facts.forecasts.get(target)
        if forecast is None:
            yield Finding.of("unknown", Code.NO_FORECAST_YET(sensor=target), sensor=target)
        elif forecast.grade != "green":
            yield Finding.quoting(forecast.grade, forecast.reason, forecast.reason_code, target)
