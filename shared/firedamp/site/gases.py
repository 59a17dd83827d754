"""The gases other than methane that Firedamp knows, and the units in which a gas is measured."""

from typing import Literal, NamedTuple

from firedamp.schemas.base import Direction

Gas = Literal["co", "co2", "o2", "h2s", "h2", "no", "no2", "so2", "nh3", "c2h4", "c2h6"]

FRESH_AIR_OXYGEN_PERCENT = 20.9
_METHANE_LEL_PERCENT = 5.0


class GasFacts(NamedTuple):
    unit: str = "ppm"  # if the site file gives none
    hazard: Direction = "high"


_NOT_TRACE_GASES: dict[Gas, GasFacts] = {"co2": GasFacts("%"), "o2": GasFacts("%", "low")}


def facts_of(gas: Gas) -> GasFacts:
    return _NOT_TRACE_GASES.get(gas, GasFacts())


def units_per_percent(unit: str) -> float | None:
    """What 1% by volume reads in this unit. None if the unit is not one of concentration."""
    unit = unit.casefold()
    if "ppm" in unit:
        return 10_000.0
    if any(limit in unit for limit in ("lel", "lfl", "ueg", "dgw", "нкпр")):  # as it is called in several languages
        return 100 / _METHANE_LEL_PERCENT
    return 1.0 if "%" in unit or "％" in unit else None
