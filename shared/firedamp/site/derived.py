"""A sensor whose readings are worked out from those of others."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Literal, NamedTuple, Self

from pydantic import PositiveFloat, model_validator

from firedamp.site.gases import units_per_percent
from firedamp.site.section import Section, invalid_key, suggest
from firedamp.site.sensor import Description, Sensor

DerivedKind = Literal["air_flow", "methane_make", "drainage_capture", "co_make", "grahams_ratio"]

_M_PER_MIN = {"": 60.0, "m/s": 60.0, "m/min": 1.0, "ft/min": 0.3048, "fpm": 0.3048}
_M3_PER_MIN = {"m3/s": 60.0, "m3/min": 1.0, "m3/h": 1 / 60, "l/s": 0.06, "l/min": 0.001, "cfm": 0.0283168}


def _plain(unit: str) -> str:
    return "".join(unit.casefold().split()).replace("³", "3").replace("^", "").replace("nm3", "m3")


def m_per_min(sensor: Sensor) -> float | None:
    """What a reading of 1 is as a speed. None if the sensor's unit is not one."""
    return _M_PER_MIN.get(_plain(sensor.unit))


def m3_per_min(sensor: Sensor) -> float | None:
    """Likewise, as a flow."""
    return _M3_PER_MIN.get(_plain(sensor.unit))


class _Input(NamedTuple):
    wanted: str
    fits: Callable[[Sensor], object]
    required: bool = True

    @property
    def optional(self) -> "_Input":
        return self._replace(required=False)


def _meter_of(gas: str) -> _Input:
    return _Input(f"a sensor with 'gas: {gas}'", lambda it: it.gas == gas)


_METHANE = _Input("a sensor of the methane subsystem", lambda it: it.subsystem == "methane")
_AIR = _Input(
    "a ventilation sensor in m/s, m/min, ft/min, m3/s, m3/min or m3/h, or an air_flow",
    lambda it: it.subsystem in ("ventilation", "derived") and (m_per_min(it) or m3_per_min(it)),
)
_DRAINED = _Input(
    "a drainage sensor in m3/s, m3/min, m3/h or L/s", lambda it: it.subsystem == "drainage" and m3_per_min(it)
)
_PURITY = _Input(
    "a drainage or methane sensor in %",
    lambda it: it.subsystem in ("drainage", "methane") and units_per_percent(it.unit),
)
_MAKE = _Input("a methane_make", lambda it: it.subsystem == "derived")


class _Kind(NamedTuple):
    unit: str
    inputs: dict[str, _Input]


_KINDS: dict[DerivedKind, _Kind] = {
    "air_flow": _Kind("m³/min", {"air": _AIR}),
    "methane_make": _Kind("m³/min", {"gas": _METHANE, "intake": _METHANE.optional, "air": _AIR}),
    "drainage_capture": _Kind("", {"drained": _DRAINED, "purity": _PURITY.optional, "make": _MAKE}),
    "co_make": _Kind("L/min", {"gas": _meter_of("co"), "intake": _meter_of("co").optional, "air": _AIR}),
    "grahams_ratio": _Kind(
        "", {"co": _meter_of("co"), "o2": _meter_of("o2"), "co2": _meter_of("co2").optional, "ch4": _METHANE.optional}
    ),
}
_INPUT_KEYS = tuple(dict.fromkeys(key for kind in _KINDS.values() for key in kind.inputs))
# The only inputs that may themselves be derived, so there can be no circle.
_DERIVED_INPUTS: dict[str, DerivedKind] = {"air": "air_flow", "make": "methane_make"}
_AS_FOR_A_METER = {"location", "description", "resolution", "warning", "alarm", "low_warning", "low_alarm", "deadband"}


class Derived(Section):
    kind: DerivedKind
    gas: str | None = None
    intake: str | None = None
    air: str | None = None
    area_m2: PositiveFloat | None = None
    drained: str | None = None
    purity: str | None = None
    make: str | None = None
    co: str | None = None
    o2: str | None = None
    co2: str | None = None
    ch4: str | None = None

    unit: str | None = None
    location: str = ""
    description: Description = ""
    resolution: PositiveFloat | None = None
    warning: float | None = None
    alarm: float | None = None
    low_warning: float | None = None
    low_alarm: float | None = None
    deadband: PositiveFloat | None = None

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        unit, wanted = _KINDS[self.kind]
        for key in _INPUT_KEYS:
            if key in self.inputs and key not in wanted:
                raise invalid_key(key, f"{self.kind} has no such input. It takes: {', '.join(wanted)}.")
            if key not in self.inputs and key in wanted and wanted[key].required:
                raise invalid_key(key, f"{self.kind} needs this key: the name of {wanted[key].wanted}.")
        if self.area_m2 and not self.air:
            raise invalid_key("area_m2", f"{self.kind} uses no area.")
        if self.intake and self.intake == self.gas:
            raise invalid_key("intake", "this is the same meter as 'gas', so the make would always be 0.")
        if self.unit is not None and _plain(self.unit) != _plain(unit) and not self.in_percent:
            raise invalid_key("unit", f"{self.kind} is {f'in {unit}' if unit else 'a plain ratio'}.")
        if self.kind == "drainage_capture" and not self.in_percent:
            for key in ("warning", "alarm", "low_warning", "low_alarm"):
                if (getattr(self.sensor, key) or 0) > 1:
                    raise invalid_key(key, "capture is a share from 0 to 1. For per cent, add 'unit: \"%\"'.")
        _ = self.sensor  # which checks the limits
        return self

    @cached_property
    def inputs(self) -> dict[str, str]:
        """The name of each input, by its key."""
        return {key: name for key in _INPUT_KEYS if (name := getattr(self, key)) is not None}

    @property
    def in_percent(self) -> bool:
        return self.kind == "drainage_capture" and self.unit == "%"

    @cached_property
    def sensor(self) -> Sensor:
        keys = {key: getattr(self, key) for key in _AS_FOR_A_METER}
        return Sensor(subsystem="derived", unit=self.unit or _KINDS[self.kind].unit, **keys)

    def check_inputs(self, own_name: str, sensors: Mapping[str, Sensor], derived: Mapping[str, "Derived"]) -> None:
        for key, name in self.inputs.items():
            place, wanted = ("derived", own_name, key), _KINDS[self.kind].inputs[key]
            if name not in sensors:
                raise invalid_key(place, f"'{name}' is not a sensor. {suggest(name, list(sensors))}")
            if name in derived and (derived[name].kind != _DERIVED_INPUTS.get(key) or self.kind == "air_flow"):
                raise invalid_key(place, f"'{name}', of the kind {derived[name].kind}, cannot be this input.")
            if not wanted.fits(sensors[name]):
                raise invalid_key(place, f"'{name}' is not {wanted.wanted}.")
        if self.air and bool(m_per_min(sensors[self.air])) != bool(self.area_m2):
            problem = "already gives a flow, so leave the area out"
            problem = problem if self.area_m2 else "gives a speed, so the area of its roadway is needed"
            raise invalid_key(("derived", own_name, "area_m2"), f"'{self.air}' {problem}.")
