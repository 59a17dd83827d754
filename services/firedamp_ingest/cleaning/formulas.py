"""The formulas of derived sensors. A result is NaN where it is not defined."""

from collections.abc import Mapping

import numpy as np

from firedamp.schemas.base import Floats
from firedamp.site import Sensor
from firedamp.site.derived import Derived, m3_per_min, m_per_min

_OXYGEN_PER_NITROGEN = 0.265  # in fresh air
_LEAST_DEFICIENCY_PERCENT = 0.3  # under this, Graham's ratio is mostly the error of the meters
_DECIMALS = 9  # so that a result which is exactly at a limit reaches it


def compute(derived: Derived, sensors: Mapping[str, Sensor], values: Mapping[str, Floats]) -> Floats:
    """`values` has each input's readings in its own unit, by its name."""

    def percent(name: str | None) -> Floats:
        return sensors[name].to_percent(values[name]) if name else np.zeros(1)

    def flow_m3_per_min(name: str | None) -> Floats:
        assert name is not None
        return values[name] * (m3_per_min(sensors[name]) or (m_per_min(sensors[name]) or 0) * (derived.area_m2 or 0))

    match derived.kind:
        case "air_flow":
            result = flow_m3_per_min(derived.air)
        case "methane_make" | "co_make":
            make_m3_per_min = flow_m3_per_min(derived.air) * (percent(derived.gas) - percent(derived.intake)) / 100
            result = make_m3_per_min * (1000 if derived.kind == "co_make" else 1)
        case "drainage_capture":
            drained = flow_m3_per_min(derived.drained) * (percent(derived.purity) / 100 if derived.purity else 1)
            total = (drained + flow_m3_per_min(derived.make)).round(_DECIMALS)
            result = drained / np.where(total > 0, total, np.nan) * (100 if derived.in_percent else 1)
        case "grahams_ratio":
            co, oxygen = percent(derived.co), percent(derived.o2)
            nitrogen = 100 - oxygen - co - percent(derived.co2) - percent(derived.ch4)
            deficiency = (_OXYGEN_PER_NITROGEN * nitrogen - oxygen).round(_DECIMALS)
            result = 100 * co / np.where(deficiency >= _LEAST_DEFICIENCY_PERCENT, deficiency, np.nan)
    return result.round(_DECIMALS)
