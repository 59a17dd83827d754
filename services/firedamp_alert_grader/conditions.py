"""What each signal means for an alarm: its severity, its reasons and the situation in the response plan."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from firedamp.schemas.advisories import ADVISORY_KINDS, Advisory
from firedamp.schemas.alarms import AlarmState, Priority, SystemCondition
from firedamp.schemas.control import SourceHealth
from firedamp.schemas.detections import LimitState, SensorHealth
from firedamp.schemas.reasons import Code, Reason
from firedamp.schemas.risk import EarlyWarning
from firedamp.site import Site
from firedamp.site.alarms import Situation
from firedamp.site.gases import facts_of
from firedamp_presentation.sentences import in_english, worded
from firedamp_presentation.sentences.causes import cause_lines
from firedamp_presentation.wording import quantity

_LIMIT_SITUATIONS: dict[str, dict[bool, Situation]] = {
    "methane": {False: "gas_warning", True: "gas_alarm"},
    "ventilation": {False: "air_warning", True: "air_alarm"},
    "co": {False: "co_warning", True: "co_alarm"},
    "co2": {False: "co2_warning", True: "co2_alarm"},
    "o2": {False: "o2_warning", True: "o2_alarm"},
    "h2s": {False: "h2s_warning", True: "h2s_alarm"},
    "other": {False: "limit_warning", True: "limit_alarm"},
}
_LIMIT_CODES = {
    ("high", "warning"): Code.HIGH_WARNING_LIMIT,
    ("high", "alarm"): Code.HIGH_ALARM_LIMIT,
    ("low", "warning"): Code.LOW_WARNING_LIMIT,
    ("low", "alarm"): Code.LOW_ALARM_LIMIT,
    ("reversed", "warning"): Code.AIR_REVERSED_WARNING,
    ("reversed", "alarm"): Code.AIR_REVERSED_ALARM,
}


def key_of(kind: str, sensor: str | None, variant: str = "") -> str:
    return f"{kind}/{variant}/{sensor or ''}"


class Blindness(msgspec.Struct, frozen=True):
    since_ms: int
    text: str
    code: Reason | None = None

    @classmethod
    def of(cls, since_ms: int, reason: Reason) -> "Blindness":
        return cls(since_ms, in_english(reason), reason)


class Condition(msgspec.Struct, frozen=True, kw_only=True):
    """Something that can be wrong. It has one writer, and at most one alarm at a time."""

    kind: str  # an AlarmKind, unless a later release wrote the checkpoint
    sensor: str | None
    variant: str = ""  # a limit's direction, or which part of the system
    at_ms: int
    severity: Priority | None  # none once it has passed
    situation: str  # likewise, a Situation
    what: str = ""
    what_code: Reason | None = None
    why: tuple[str, ...] = ()
    why_codes: tuple[Reason | None, ...] = ()
    retired: bool = False  # it has not passed, but is no longer watched
    # Of an advisory:
    sounds: bool = True
    action: str = ""  # in place of the response plan's
    blind: Blindness | None = None
    # Of a limit:
    since_ms: int | None = None  # tells one occurrence from the next
    value: float | None = None
    recent_peak: float | None = None  # the worst since the last report, `value` included
    peak: float | None = None
    limit: float | None = None

    @property
    def key(self) -> str:
        return key_of(self.kind, self.sensor, self.variant)

    @property
    def is_advisory(self) -> bool:
        return self.situation in ADVISORY_KINDS

    @property
    def what_fields(self) -> dict[str, Any]:
        return {"what": self.what, "what_code": self.what_code}

    def ended(self, at_ms: int, *, value: float | None = None, retired: bool = False) -> "Condition":
        return replace(self, at_ms=at_ms, severity=None, value=value, retired=retired)

    def is_later_occurrence_than(self, earlier: "Condition") -> bool:
        return None not in (self.severity, self.since_ms, earlier.since_ms) and self.since_ms != earlier.since_ms

    def continuing(self, earlier: "Condition") -> "Condition":
        """With what only earlier reports of the same occurrence said. Once over, it keeps its last limit."""
        if self.kind != "limit":
            return self
        return replace(
            self,
            since_ms=earlier.since_ms if self.since_ms is None else self.since_ms,
            peak=_worst(self.variant, self.peak, earlier.peak),
            limit=self.limit if self.severity else earlier.limit,
        )

    def is_watched_at(self, site: Site) -> bool:
        if self.sensor is None:
            return True
        if (sensor := site.sensors.get(self.sensor)) is None:
            return False
        if self.kind == "limit":
            return any(limit.direction == self.variant for limit in sensor.limits)
        return sensor.target or self.kind not in ("early_warning", "forecast")


def with_more_why(why: Sequence[str], codes: Sequence[Reason | None], more: Sequence[Reason]) -> dict[str, Any]:
    """The fields `why` and `why_codes`, kept in step where the first lines are an older release's and have no codes."""
    return {"why": (*why, *map(in_english, more)), "why_codes": (*(codes or [None] * len(why)), *more)}


def limit_condition(site: Site, limit: LimitState) -> Condition:
    sensor = site.sensors.get(limit.sensor)  # a writer may be ahead of us, or behind, in adopting a site file
    situations = _LIMIT_SITUATIONS["other"]
    if sensor and (sensor.subsystem, limit.direction) in (("methane", "high"), ("ventilation", "low")):
        situations = _LIMIT_SITUATIONS[sensor.subsystem]
    elif sensor and sensor.gas and limit.direction == facts_of(sensor.gas).hazard:
        situations = _LIMIT_SITUATIONS.get(sensor.gas, situations)
    peak = _worst(limit.direction, limit.value, limit.recent_peak, limit.peak)
    # While the off-delay runs, the latest reading is not the one to quote.
    quoted = limit.value if _worst(limit.direction, limit.value, limit.limit) == limit.value else peak
    is_reversed = situations is _LIMIT_SITUATIONS["ventilation"] and quoted is not None and quoted < 0
    what = None
    if limit.severity:
        code = _LIMIT_CODES["reversed" if is_reversed else limit.direction, limit.severity]
        what = code(sensor=limit.sensor, limit=quantity(limit.limit, sensor), value=quantity(quoted, sensor))
    return Condition(
        kind="limit",
        sensor=limit.sensor,
        variant=limit.direction,
        at_ms=limit.at_ms,
        severity=limit.severity,
        situation=situations[limit.severity == "alarm"],
        **worded(what=what),
        retired=limit.severity is None and limit.value is None,
        since_ms=limit.since_ms,
        value=limit.value,
        recent_peak=_worst(limit.direction, limit.value, limit.recent_peak),
        peak=peak,
        limit=limit.limit,
    )


def has_doubled(site: Site, limit: Condition, before: float, now: float) -> bool:
    """Whether gas that was answered at `before` is past a limit, and twice as high. Only high limits can double."""
    if limit.variant != "high" or limit.limit is None:
        return False
    sensor = site.sensors.get(limit.sensor or "")
    lowest = min(limit.limit, sensor.high_limit.warning) if sensor and sensor.high_limit else limit.limit
    return 0 < lowest <= now and now >= 2 * before


def doubling(site: Site, limit: Condition, state: AlarmState, before: float, now: float) -> Reason:
    sensor = site.sensors.get(limit.sensor or "")
    code = Code.DOUBLED_SINCE_SHELVED if state == "shelved" else Code.DOUBLED_SINCE_ACKNOWLEDGED
    return code(sensor=limit.sensor, value=quantity(now, sensor), before=quantity(before, sensor))


def _worst(direction: str, *values: float | None) -> float | None:
    known = [value for value in values if value is not None]
    return max(known, default=None) if direction == "high" else min(known, default=None)


def warning_condition(warning: EarlyWarning) -> Condition:
    what = Code.LIMIT_SOON(sensor=warning.sensor)
    if warning.time_to_limit_s:
        what = Code.LIMIT_IN_ABOUT(sensor=warning.sensor, estimate_ms=round(warning.time_to_limit_s * 1000))
    lines, codes = cause_lines(warning.causes)
    return Condition(
        kind="early_warning",
        sensor=warning.sensor,
        at_ms=warning.at_ms,
        severity="advisory" if warning.active else None,
        situation="early_warning",
        **worded(what=what),
        why=(*warning.reasons, *lines),
        why_codes=(*(warning.reason_codes or [None] * len(warning.reasons)), *codes),
    )


def advisory_condition(advisory: Advisory) -> Condition:
    return Condition(
        kind=advisory.kind,
        sensor=advisory.sensor,
        variant=advisory.variant,
        at_ms=advisory.at_ms,
        since_ms=advisory.start_ms,
        severity=advisory.severity if advisory.ongoing else None,
        situation=advisory.kind if advisory.kind in ADVISORY_KINDS else "rule",
        retired=advisory.retired,
        sounds=advisory.sounds,
        action=advisory.action,
        blind=Blindness.of(advisory.at_ms, advisory.blind_code) if advisory.blind_code else None,
        **worded(what=advisory.what_code, why=advisory.why_codes),
    )


def fault_condition(site: Site, health: SensorHealth) -> Condition:
    sensor = site.sensors.get(health.sensor)
    severity: Priority = "advisory" if sensor and not sensor.limits else "warning"
    return Condition(
        kind="sensor_fault",
        sensor=health.sensor,
        at_ms=health.at_ms,
        severity=None if health.condition == "ok" else severity,
        situation="sensor_fault",
        why=(health.why,) if health.why else (),
        why_codes=(health.why_code,) if health.why else (),
        **worded(
            what=(Code.SENSOR_SILENT if health.condition == "silent" else Code.SENSOR_FAULTY)(sensor=health.sensor)
        ),
    )


def source_condition(health: SourceHealth) -> Condition:
    return Condition(
        kind="system",
        sensor=None,
        at_ms=health.wall_ms,
        severity="alarm" if health.silent else None,
        situation="source_silent",
        why=(health.why,) if health.why else (),
        why_codes=(health.why_code,) if health.why else (),
        **worded(what=Code.SOURCE_SILENT()),
    )


def system_condition(fault: SystemCondition) -> Condition:
    return Condition(
        kind="system",
        sensor=None,
        variant=fault.key,
        at_ms=fault.wall_ms,
        severity="warning" if fault.active else None,
        situation="system",
        what=in_english(fault.what_code, fault.what),
        what_code=fault.what_code,
    )


def sensor_blindness(site: Site, health: SensorHealth) -> Blindness | None:
    if health.condition == "ok":
        return None
    since_ms, silent = health.last_seen_ms or health.at_ms, health.condition == "silent"
    if health.last_value is None:
        return Blindness.of(since_ms, Code.BLIND_SILENT() if silent else Code.BLIND_FAULTY())
    code = Code.BLIND_SILENT_LAST_SEEN if silent else Code.BLIND_FAULTY_LAST_SEEN
    return Blindness.of(since_ms, code(value=quantity(health.last_value, site.sensors.get(health.sensor))))


def source_blindness(health: SourceHealth) -> Blindness | None:
    return Blindness.of(health.last_received_ms or health.wall_ms, Code.BLIND_NO_READINGS()) if health.silent else None
