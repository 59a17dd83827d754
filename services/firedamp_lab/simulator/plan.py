"""What is going to happen in the mine, drawn from a seed. Times are seconds from the start."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from firedamp.schemas.base import Floats

HOUR_S, DAY_S = 3600, 86_400
DEFAULT_START_MS = 1_709_510_400_000  # Monday 4 March 2024, 00:00 UTC

Kind = Literal[
    "cutting",
    "pressure_fall",
    "ventilation_fault",
    "drainage_fault",
    "outburst",
    "gas_test",
    "dropout",
    "covered_meter",
    "heating",
]

# Kind: times a day, range of duration_s, range of strength.
_RANDOM: dict[Kind, tuple[float, tuple[float, float], tuple[float, float]]] = {
    "pressure_fall": (0.2, (2 * HOUR_S, 6 * HOUR_S), (3, 8)),
    "ventilation_fault": (0.8, (400, 1800), (0.3, 0.65)),
    "drainage_fault": (0.4, (1200, 4200), (0.5, 1)),
    "outburst": (0.6, (15, 90), (0.5, 1.8)),
    "dropout": (1.0, (20, 1200), (0, 1)),
}
PLANTED: dict[Kind, tuple[float, str | None]] = {"covered_meter": (0.2, "MM256"), "heating": (60, None)}
_SHIFT_STARTS_H = (0, 6, 12, 18)
_MAINTENANCE_SHIFT_H = 6
_TESTED_METERS = ("MM261", "MM262", "MM263", "MM264", "MM256", "MM211")
_TEST_GAS = 2.2
_CALM_S = 2400


@dataclass(frozen=True)
class Disturbance:
    """The meaning of `strength` follows the kind.

    cutting: gas released, 1 being usual. pressure_fall: hPa. ventilation_fault, drainage_fault: the share lost.
    outburst, gas_test: per cent methane. dropout: picks the sensor, and whether it is blank or reads a fault value.
    covered_meter: the share of the gas that it still reads. heating: ppm of CO at its end.
    """

    kind: Kind
    start_s: float
    duration_s: float
    strength: float
    sensor: str | None = None

    def envelope(self, times_s: Floats, rise_s: float, fall_s: float) -> Floats:
        """From 0 to 1 and back, approaching each with the given time constant."""
        on_s = np.clip(times_s - self.start_s, 0, self.duration_s)
        off_s = np.maximum(times_s - self.start_s - self.duration_s, 0)
        shape: Floats = -np.expm1(-on_s / rise_s) * np.exp(-off_s / fall_s)
        return shape


Plan = tuple[Disturbance, ...]


def draw_plan(days: float, seed: int, start_ms: int = DEFAULT_START_MS) -> Plan:
    """Each day has its own random stream, so a longer run begins as a shorter one does."""
    first_day, start_s = divmod(start_ms // 1000, DAY_S)
    return tuple(
        Disturbance(it.kind, it.start_s + day * DAY_S - start_s, it.duration_s, it.strength, it.sensor)
        for day in range(int(days + start_s / DAY_S) + 1)
        for it in _draw_day(np.random.default_rng([seed, 0, day]), weekday=(first_day + day + 3) % 7)
    )


def plant(kind: Kind, days: float) -> Disturbance:
    """One of the kinds that are never drawn, from the middle of the run to its end."""
    strength, sensor = PLANTED[kind]
    return Disturbance(kind, days * DAY_S / 2, days * DAY_S / 2, strength, sensor)


def build_up(at_s: float) -> Plan:
    """Hard cutting and then a loss of air, which take the gas to its limit about a minute after `at_s`."""
    return Disturbance("cutting", at_s - 140, 300, 7), Disturbance("ventilation_fault", at_s - 40, 240, 0.4)


def calm_around(plan: Plan, at_s: float) -> Plan:
    """The plan without whatever would be mixed up in a build-up at that time."""
    return tuple(it for it in plan if it.start_s + it.duration_s < at_s - _CALM_S or it.start_s > at_s + _CALM_S)


def _draw_day(rng: np.random.Generator, weekday: int) -> Iterator[Disturbance]:
    for kind, (per_day, durations_s, strengths) in _RANDOM.items():
        for _ in range(rng.poisson(per_day)):
            yield Disturbance(kind, rng.uniform(0, DAY_S), rng.uniform(*durations_s), rng.uniform(*strengths))
    if weekday == 2:
        for turn, meter in enumerate(_TESTED_METERS):
            yield Disturbance("gas_test", 8 * HOUR_S + 600 * turn, rng.uniform(60, 120), _TEST_GAS, meter)
    for hour in _SHIFT_STARTS_H:
        if hour != _MAINTENANCE_SHIFT_H and rng.random() < (0.05 if weekday == 6 else 0.92):
            yield from _draw_shift(rng, hour * HOUR_S)


def _draw_shift(rng: np.random.Generator, start_s: float) -> Iterator[Disturbance]:
    seam = rng.lognormal(0, 0.4)  # some stretches of coal hold more gas
    at_s = start_s + rng.uniform(0.5, 1) * HOUR_S
    while at_s < start_s + 5 * HOUR_S:
        duration_s = rng.uniform(240, 1200)
        yield Disturbance("cutting", at_s, duration_s, seam * rng.lognormal(0, 0.45))
        at_s += duration_s + 90 + rng.exponential(900)
