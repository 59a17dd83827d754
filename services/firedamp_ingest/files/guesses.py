"""Guessing what a sensor measures, for a draft that a person will check."""

import re
from typing import NamedTuple

import numpy as np

from firedamp.schemas.base import Floats
from firedamp.site.sensor import Subsystem
from firedamp_ingest.files.names import normalize, split_unit

# Titles, with their unit, in order of precedence. Short codes are those of Polish and Chinese monitoring systems.
_BY_TITLE: tuple[tuple[str, Subsystem, str], ...] = (
    (r"drain|suction|odmetan|抽放|抽采|^(cm|cr|p_|tc|wm)\d", "drainage", ""),
    (r"ch4|methan|metan|метан|瓦斯|甲烷|\blel\b|^mm\d|^t\d{6}$|^gas", "methane", "%CH4"),
    (r"anemo|air_?(flow|speed)|^air\b|veloc|wind|m/s|风速|^(an|as)\d", "ventilation", "m/s"),
    (r"fan|vent|flow|m3/|风", "ventilation", ""),
    (r"baro|hpa|mbar|气压|^ba\d", "environment", "hPa"),
    (r"temp|°c|温度|^tp\d", "environment", "°C"),
    (r"humid|湿度|^rh", "environment", "%"),
    (r"press|dust|^(co2?|o2|h2s)(\b|_)", "environment", ""),
    (r"shear|cut|motor|current|speed|convey|prod|^[ad]mp\d|\ba\]|\(a\)", "operation", ""),
)
_STEPS = (1, 0.1, 0.01, 0.001, 0.0001)


class Guess(NamedTuple):
    subsystem: Subsystem
    reason: str
    unit: str
    resolution: float | None
    usual: float


def guess_sensor(title: str, values: Floats) -> Guess:
    resolution = next((step for step in _STEPS if np.allclose(values / step, np.round(values / step), 0, 1e-6)), None)
    if len(np.unique(values)) < 2:
        resolution = None  # a constant shows no step
    usual = float(np.median(values))
    named = ((subsystem, unit) for pattern, subsystem, unit in _BY_TITLE if re.search(pattern, normalize(title)))
    by_title = next(named, None)
    subsystem, unit = by_title or _by_values(values, usual)
    reason = "from its name" if by_title else "from its values alone"
    return Guess(subsystem, reason, split_unit(title)[1] or unit, resolution, usual)


def _by_values(values: Floats, usual: float) -> tuple[Subsystem, str]:
    if 800 <= usual <= 1300:
        return "environment", "hPa"
    if np.all(values == np.round(values)) or (usual == 0 and values.max() > 5):
        return "operation", ""
    if -0.2 <= usual < 1.3:
        return "methane", "%CH4"
    return ("ventilation", "m/s") if abs(usual) < 8 else ("environment", "")
