"""Guessing what a sensor measures, for a draft that a person will check. Only a name can show that it is a gas."""

import re
from typing import NamedTuple

import numpy as np

from firedamp.schemas.base import Floats
from firedamp.site.gases import Gas, facts_of, units_per_percent
from firedamp.site.sensor import Subsystem
from firedamp_ingest.files.names import normalize


class _Quantity(NamedTuple):
    pattern: str
    subsystem: Subsystem
    unit: str = ""
    gas: Gas | None = None


def _word(pattern: str) -> str:
    return f"(?<![a-z])(?:{pattern})(?![a-z])"


_AIR_SPEED = r"anemo|air.?(flow|speed)|(?<![a-z])air(?![a-z ])|veloc|wind|m/s|powietrz|风速|^(an|as)\d|" + _word("vel")
# In order of precedence. Short codes are those of Polish and Chinese monitoring systems.
_QUANTITIES = (
    _Quantity(r"drain|suction|odmetan|抽放|抽采|^(cm|cr|p_|tc|wm)\d", "drainage"),
    _Quantity(r"temp(?!or)|°c|温度|^tp\d", "environment", "°C"),
    _Quantity(r"ch.?4|methan|metan|метан|甲烷|^mm\d|^t\d{6}$", "methane", "%CH4"),
    _Quantity(r"dioxide|dwutlen|ditlen|二氧化碳|(?<![a-z])co2(?!\d)", "atmosphere", gas="co2"),
    _Quantity(r"monoxide|tlen(ek|ku).w[eę]gla|一氧化碳|" + _word("co"), "atmosphere", gas="co"),
    _Quantity(r"h2s|hydrogen.?sul|siarkowod|硫化氢", "atmosphere", gas="h2s"),
    _Quantity(r"oxygen|氧气|^氧|" + _word(r"o2(?!\d)|tlenu?"), "atmosphere", gas="o2"),
    _Quantity(r"瓦斯|firedamp|^gas(?![a-z])|" + _word("lel|dgw"), "methane", "%CH4"),
    _Quantity(r"baro|hpa|mbar|atmosf|气压|^ba\d", "environment", "hPa"),
    _Quantity(r"humid|wilgot|湿度|^rh", "environment", "%"),
    _Quantity(r"shear|kombajn|convey|przeno[sś]nik|采煤机", "operation"),
    _Quantity(r"m3/|风量", "ventilation"),
    _Quantity(_AIR_SPEED + "|^air$", "ventilation", "m/s"),
    _Quantity(r"fan|vent|went|flow|风", "ventilation"),
    _Quantity(r"press|ci[sś]nien|dust|py[lł]|粉尘", "environment"),
    _Quantity(r"cut|motor|current|speed|prod|^[ad]mp\d|\ba\]|\(a\)", "operation"),
)
# Common limits, in per cent by volume.
_GAS_LIMITS: dict[Gas | None, dict[str, float]] = {
    None: {"warning": 1.0, "alarm": 1.5},
    "co": {"warning": 0.0024, "alarm": 0.005},
    "co2": {"warning": 0.5, "alarm": 1.0},
    "h2s": {"warning": 0.0005, "alarm": 0.001},
    "o2": {"low_warning": 19.5, "low_alarm": 19.0},
}
_STEPS = (1, 0.1, 0.01, 0.001, 0.0001)


class SensorGuess(NamedTuple):
    keys: dict[str, object]  # of the site file
    limits: dict[str, float]
    usual: float
    question: str = ""  # what could not be told


def names_a_quantity(title: str) -> bool:
    return _quantity(title) is not None


def guess_sensor(title: str, stated_unit: str, values: Floats) -> SensorGuess:
    resolution = next((step for step in _STEPS if np.allclose(values / step, np.round(values / step), 0, 1e-6)), None)
    if len(np.unique(values)) < 2:
        resolution = None  # a constant shows no step
    usual, limits, question = float(np.median(values)), {}, ""
    quantity = _quantity(title) or _quantity(f"[{stated_unit}]")
    if quantity is None:
        quantity = _Quantity("", _subsystem_by_values(values, usual))
        question = "its name does not say what it measures. If it is a gas, give its subsystem, unit and limits"
    unit = stated_unit or (facts_of(quantity.gas).unit if quantity.gas else quantity.unit)
    if quantity.gas or quantity.subsystem == "methane":
        factor = units_per_percent(unit) or 0
        limits = {name: round(level * factor, 6) for name, level in _GAS_LIMITS[quantity.gas].items()}
        # A meter that usually reads far from its limits is in another unit than the usual one.
        is_lel = quantity.gas and factor == units_per_percent("LEL")
        if is_lel or not factor or not (stated_unit or usual == 0 or 1e-3 < abs(usual) / max(limits.values()) < 2):
            unit, limits, question = stated_unit, {}, "give its unit, and its limits in that unit"
    elif quantity.subsystem == "ventilation" and re.search(r"m[3³]? ?/", unit):
        if usual > 0:
            limits = {"low_warning": float(f"{usual / 2:.2g}"), "low_alarm": float(f"{usual / 4:.2g}")}
        else:
            question = "it shows no forward flow, so give its limits"
    keys: dict[str, object] = {"subsystem": quantity.subsystem, "gas": None if question else quantity.gas}
    return SensorGuess(keys | {"unit": unit, "resolution": resolution}, limits, usual, question)


def _quantity(title: str) -> _Quantity | None:
    return next((it for it in _QUANTITIES if re.search(it.pattern, normalize(title))), None)


def _subsystem_by_values(values: Floats, usual: float) -> Subsystem:
    if not 800 <= usual <= 1300 and (np.all(values == np.round(values)) or (usual == 0 and values.max() > 5)):
        return "operation"
    return "ventilation" if 1.3 <= abs(usual) < 8 else "environment"
