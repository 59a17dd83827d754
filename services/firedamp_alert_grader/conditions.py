"""What each signal means for an alarm, in the dispatcher's words."""

import msgspec
from msgspec.structs import replace

from firedamp.schemas.alarms import AlarmKind, Priority, SystemCondition
from firedamp.schemas.control import SourceHealth
from firedamp.schemas.detections import LimitState, SensorHealth
from firedamp.schemas.risk import Drivers, EarlyWarning
from firedamp.site import Site
from firedamp.site.alarms import Situation
from firedamp_presentation.explanations import describe_contributors
from firedamp_presentation.wording import listed, reading, roughly

_LIMIT_SITUATIONS: dict[str, dict[bool, Situation]] = {
    "methane": {False: "gas_warning", True: "gas_alarm"},
    "ventilation": {False: "air_warning", True: "air_alarm"},
    "other": {False: "limit_warning", True: "limit_alarm"},
}


def key_of(kind: AlarmKind, sensor: str | None, variant: str = "") -> str:
    return f"{kind}/{variant}/{sensor or ''}"


class Condition(msgspec.Struct, frozen=True, kw_only=True):
    """Something that can be wrong. It has one writer, and at most one alarm at a time."""

    kind: AlarmKind
    sensor: str | None
    variant: str = ""  # a limit's direction, or which part of the system
    at_ms: int
    severity: Priority | None  # none once it has passed
    situation: Situation
    what: str = ""
    why: tuple[str, ...] = ()
    retired: bool = False  # it has not passed, but is no longer watched
    # Of a limit:
    since_ms: int | None = None  # tells one occurrence from the next
    value: float | None = None
    recent_peak: float | None = None  # the worst since the last report, `value` included
    peak: float | None = None
    limit: float | None = None

    @property
    def key(self) -> str:
        return key_of(self.kind, self.sensor, self.variant)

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
        return self.kind == "sensor_fault" or sensor.target


class Blindness(msgspec.Struct, frozen=True):
    since_ms: int
    text: str


def limit_condition(site: Site, limit: LimitState) -> Condition:
    sensor = site.sensors.get(limit.sensor)  # a writer may be ahead of us, or behind, in adopting a site file
    situations = _LIMIT_SITUATIONS["other"]
    if sensor and (sensor.subsystem, limit.direction) in (("methane", "high"), ("ventilation", "low")):
        situations = _LIMIT_SITUATIONS[sensor.subsystem]
    side = "at or above its" if limit.direction == "high" else "at or below its low"
    what = f"{limit.sensor} is {side} {limit.severity} limit of {reading(limit.limit, sensor)}"
    peak = _worst(limit.direction, limit.value, limit.recent_peak, limit.peak)
    # While the off-delay runs, the latest reading is not the one to quote.
    quoted = limit.value if _worst(limit.direction, limit.value, limit.limit) == limit.value else peak
    if quoted is not None:
        what += f": it read {reading(quoted, sensor)}"
        if situations is _LIMIT_SITUATIONS["ventilation"] and quoted < 0:
            what += ", so the air is reversed"
    return Condition(
        kind="limit",
        sensor=limit.sensor,
        variant=limit.direction,
        at_ms=limit.at_ms,
        severity=limit.severity,
        situation=situations[limit.severity == "alarm"],
        what=what,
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


def doubling(site: Site, limit: Condition, answer: str, before: float, now: float) -> str:
    sensor = site.sensors.get(limit.sensor or "")
    rise = f"it read {reading(now, sensor)}, up from {reading(before, sensor)}"
    return f"{limit.sensor} has doubled since it was {answer}: {rise}"


def _worst(direction: str, *values: float | None) -> float | None:
    known = [value for value in values if value is not None]
    return max(known, default=None) if direction == "high" else min(known, default=None)


def warning_condition(site: Site, warning: EarlyWarning) -> Condition:
    soon = f"in about {roughly(warning.time_to_limit_s * 1000)}" if warning.time_to_limit_s else "soon"
    return Condition(
        kind="early_warning",
        sensor=warning.sensor,
        at_ms=warning.at_ms,
        severity="advisory" if warning.active else None,
        situation="early_warning",
        what=f"{warning.sensor} may reach its limit {soon}",
        why=(*warning.reasons, *describe_contributors(site, warning.contributors, [warning.sensor])),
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
        what=f"{health.sensor} is {health.condition}",
        why=(health.why,) if health.why else (),
    )


def source_condition(health: SourceHealth) -> Condition:
    return Condition(
        kind="system",
        sensor=None,
        at_ms=health.wall_ms,
        severity="alarm" if health.silent else None,
        situation="source_silent",
        what="No readings arrive from the site",
    )


def system_condition(fault: SystemCondition) -> Condition:
    return Condition(
        kind="system",
        sensor=None,
        variant=fault.key,
        at_ms=fault.wall_ms,
        severity="warning" if fault.active else None,
        situation="system",
        what=fault.what,
    )


def sensor_blindness(site: Site, health: SensorHealth) -> Blindness | None:
    if health.condition == "ok":
        return None
    text = f"The sensor is {health.condition}"
    if health.last_value is not None:
        text += f"; last seen at {reading(health.last_value, site.sensors.get(health.sensor))}"
    return Blindness(health.last_seen_ms or health.at_ms, text)


def source_blindness(health: SourceHealth) -> Blindness | None:
    return Blindness(health.last_received_ms or health.wall_ms, "No readings arrive") if health.silent else None


def explanation(site: Site, drivers: Drivers) -> tuple[str, ...]:
    first = [f"Upstream, {listed(drivers.moved_first)} moved first"] if drivers.moved_first else []
    unusual = describe_contributors(site, drivers.contributors, [drivers.sensor])
    return (*unusual, *first) or ("No other sensor stood out",)
