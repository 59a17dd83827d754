"""One sensor of a site."""

from functools import cached_property
from itertools import pairwise
from typing import Annotated, Any, Literal, NamedTuple, Self, TypeVar, get_args

from pydantic import Field, PositiveFloat, model_validator

from firedamp.schemas.base import Direction, Floats, Severity
from firedamp.site.gases import FRESH_AIR_OXYGEN_PERCENT, Gas, facts_of, units_per_percent
from firedamp.site.section import Section, invalid_key
from firedamp.translation import N_, _, local_number

RiskSubsystem = Literal["methane", "ventilation", "environment", "drainage", "operation"]
Subsystem = Literal[RiskSubsystem, "atmosphere", "derived"]
Description = Annotated[str, Field(max_length=120)]
# Those that count towards methane risk. Stored risk and stored models know them by their place here.
SUBSYSTEMS: tuple[RiskSubsystem, ...] = get_args(RiskSubsystem)
_BELOW = {
    "low_alarm": N_("%(value)s is below low_alarm, %(limit)s."),
    "low_warning": N_("%(value)s is below low_warning, %(limit)s."),
    "warning": N_("%(value)s is below warning, %(limit)s."),
}

_Reading = TypeVar("_Reading", float, Floats)

_HPA_PER_UNIT = {"hpa": 1.0, "mbar": 1.0, "kpa": 10.0, "pa": 0.01, "mmhg": 1.33322, "inhg": 33.8639}
_DEADBAND_SHARE = 0.05
_METHANE_FAULT_BELOW_PERCENT = -0.5  # zero drift reaches -0.2


class Limit(NamedTuple):
    """A sensor's limits in one direction. With only an alarm limit, `warning` equals it."""

    direction: Direction
    warning: float
    alarm: float | None

    @property
    def sign(self) -> float:
        return 1.0 if self.direction == "high" else -1.0

    def of(self, severity: Severity | None) -> float:
        return self.alarm if severity == "alarm" and self.alarm is not None else self.warning


class Sensor(Section):
    subsystem: Subsystem
    gas: Gas | None = None
    unit: str = ""
    location: str = ""
    description: Description = ""
    resolution: PositiveFloat | None = None
    range: tuple[float, float] | None = None
    warning: float | None = None
    alarm: float | None = None
    low_warning: float | None = None
    low_alarm: float | None = None
    target: bool = False
    deadband: PositiveFloat | None = None
    silent_after_s: PositiveFloat | None = None
    changes_only: bool = False
    direction: Literal["high", "low"] | None = None
    weight: PositiveFloat = 1.0
    column: str | None = None
    tag: str | None = None
    calibrate_every_days: PositiveFloat | None = None
    calibration_tolerance: PositiveFloat | None = None
    max_response_s: PositiveFloat | None = None

    @model_validator(mode="before")
    @classmethod
    def _default_to_its_gas(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.get("gas") in get_args(Gas):
            return {"subsystem": "atmosphere", "unit": facts_of(data["gas"]).unit} | data
        return data

    @model_validator(mode="after")
    def _check_gas(self) -> Self:
        if self.target and not self.bears_on_methane:
            raise invalid_key("target", "events and forecasts are about methane. Give this sensor limits, or a rule.")
        if self.gas is None:
            return self
        if self.subsystem != "atmosphere":
            raise invalid_key("subsystem", f"a meter of {self.gas} belongs to 'atmosphere'.")
        if units_per_percent(self.unit) not in (units_per_percent("%"), units_per_percent("ppm")):
            raise invalid_key("unit", f"give {self.gas} in ppm or %.")
        if self.gas == "o2" and self.high_limit and self.high_limit.warning <= self._in_fresh_air:
            key = "alarm" if self.warning is None else "warning"
            raise invalid_key(key, f"fresh air would reach this. Oxygen is dangerous when low, so use low_{key}.")
        return self

    @model_validator(mode="after")
    def _check_limits(self) -> Self:
        names = ("low_alarm", "low_warning", "warning", "alarm")
        given = [(name, value) for name in names if (value := getattr(self, name)) is not None]
        for (lower_name, lower), (name, value) in pairwise(given):
            if value < lower:
                both = {"value": local_number(value, "g"), "limit": local_number(lower, "g")}
                raise invalid_key(name, _(_BELOW[lower_name]) % both)
        if self.range and self.range[0] >= self.range[1]:
            raise invalid_key("range", "give the lowest valid value first, then the highest.")
        for name, value in given:
            if self.range and not self.range[0] <= value <= self.range[1]:
                problem = _("%(value)s is outside the sensor's range, so it could never be reached.")
                raise invalid_key(name, problem % {"value": local_number(value, "g")})
        if self.target and self.high_limit is None:
            raise invalid_key("target", _("a target needs a warning limit."))
        return self

    @cached_property
    def limits(self) -> tuple[Limit, ...]:
        pairs: tuple[tuple[Direction, float | None, float | None], ...] = (
            ("high", self.warning, self.alarm),
            ("low", self.low_warning, self.low_alarm),
        )
        return tuple(
            Limit(direction, first, alarm)
            for direction, warning, alarm in pairs
            if (first := alarm if warning is None else warning) is not None
        )

    @property
    def high_limit(self) -> Limit | None:
        return next((limit for limit in self.limits if limit.direction == "high"), None)

    def clearing_margin(self, limit: float) -> float:
        """How far back from a limit a reading must be to clear its alarm: more than the deadband."""
        deadband = self.deadband or max(self.resolution or 0, _DEADBAND_SHARE * abs(limit - self._in_fresh_air))
        return deadband + 1e-9  # 1.3 - 0.1 is a hair above 1.2

    @property
    def valid_range(self) -> tuple[float, float]:
        lowest = self.from_percent(_METHANE_FAULT_BELOW_PERCENT) if self.subsystem == "methane" else float("-inf")
        return self.range or (lowest, float("inf"))

    @cached_property
    def units_per_percent(self) -> float:
        """Of a gas meter: what it reads at 1% by volume. Methane without ppm or LEL in its unit is in per cent."""
        return units_per_percent(self.unit) or 1.0

    def to_percent(self, value: _Reading) -> _Reading:
        return value / self.units_per_percent

    def from_percent(self, percent: float) -> float:
        return round(percent * self.units_per_percent, 9)

    @property
    def _in_fresh_air(self) -> float:
        return self.from_percent(FRESH_AIR_OXYGEN_PERCENT) if self.gas == "o2" else 0.0

    @property
    def bears_on_methane(self) -> bool:
        """Whether it may enter risk, forecasts, networks and causes."""
        return self.subsystem in SUBSYSTEMS

    @property
    def hazard(self) -> Direction:
        """Which way is the dangerous one."""
        if self.direction:
            return self.direction
        if self.gas:
            return facts_of(self.gas).hazard
        return "low" if self.subsystem in ("ventilation", "drainage") else "high"

    @property
    def hpa_per_unit(self) -> float | None:
        """Set only for a barometer."""
        return _HPA_PER_UNIT.get(self.unit.casefold()) if self.subsystem == "environment" else None

    @property
    def pure_gas(self) -> float:
        """What a gas meter would read at 100% by volume. Anything higher is a fault code."""
        is_gas = (self.gas or self.subsystem == "methane") and (units_per_percent(self.unit) or not self.unit)
        # Limits or a range above that show a unit that the site file does not state.
        highest = max(self.warning or 0, self.alarm or 0, *(self.range or ()))
        return self.from_percent(100) if is_gas and highest <= self.from_percent(100) else float("inf")
