"""What the meters make of the true values: noise, coarse steps, gas tests and dropouts."""

import numpy as np
from scipy.signal import lfilter

from firedamp.schemas.base import Floats
from firedamp.site import Site
from firedamp_lab.simulator.mine import CO_METER, STATIONS
from firedamp_lab.simulator.plan import Plan

# Subsystem: standard deviation in steps of the meter, and as a share of the value; how long the noise lasts in seconds.
_NOISE = {
    "methane": (0.05, 0.045, 55),
    "ventilation": (0.1, 0.035, 15),
    "environment": (0.2, 0, 120),
    "drainage": (0.2, 0.008, 60),
    "operation": (0, 0.15, 8),
    "atmosphere": (0.3, 0.02, 120),
}
_STEADY = ("F_SIDE", "P_864", "TC862", "CM861")  # nothing turbulent about these
_FAULT_VALUES = {"methane": -2.0, "operation": -255.0}
_FAULT_SHARE = 0.3  # of dropouts; the others are blank


class Meters:
    def __init__(self, site: Site, plan: Plan, seed: int) -> None:
        self._site, self._plan = site, plan
        self._rngs = [np.random.default_rng([seed, 2, row]) for row in range(len(site.names))]
        self._droppable = len(site.names) - (CO_METER in site.names)  # so that a heating moves no dropout
        self._noise_memory = np.zeros((len(site.names), 1))

    def read(self, times_s: Floats, truth: dict[str, Floats]) -> Floats:
        """Call with consecutive stretches of time."""
        values = np.empty((len(self._site.names), len(times_s)))
        for row, (name, sensor) in enumerate(self._site.sensors.items()):
            steps, share, lasts_s = _NOISE[sensor.subsystem]
            resolution, keep = sensor.resolution or 1, np.exp(-1 / lasts_s)
            shocks = self._rngs[row].standard_normal(len(times_s))
            noise, self._noise_memory[row] = lfilter(
                [np.sqrt(1 - keep**2)], [1, -keep], shocks, zi=self._noise_memory[row]
            )
            value = truth[name] + noise * (steps * resolution + (name not in _STEADY) * share * truth[name])
            if name in STATIONS:
                value = self._under_test(name, times_s, self._covered(name, times_s, value))
            values[row] = np.clip((np.round(value / resolution) * resolution).round(2) + 0.0, *sensor.valid_range)
        self._drop_out(times_s, values)
        return values

    def _covered(self, name: str, times_s: Floats, value: Floats) -> Floats:
        for cover in self._plan:
            if cover.kind == "covered_meter" and cover.sensor == name:
                value = value * (1 - (1 - cover.strength) * cover.envelope(times_s, 60, 20))
        return value

    def _under_test(self, name: str, times_s: Floats, value: Floats) -> Floats:
        for test in self._plan:
            if test.kind == "gas_test" and test.sensor == name and times_s[0] - 600 < test.start_s < times_s[-1]:
                value = value + (test.strength - value) * test.envelope(times_s, 5, 8)
        return value

    def _drop_out(self, times_s: Floats, values: Floats) -> None:
        for dropout in self._plan:
            if dropout.kind == "dropout":
                pick, chance = divmod(dropout.strength * self._droppable, 1)
                name = dropout.sensor or self._site.names[int(pick)]
                fault = _FAULT_VALUES.get(self._site.sensors[name].subsystem, np.nan)
                start, end = times_s.searchsorted([dropout.start_s, dropout.start_s + dropout.duration_s])
                values[self._site.rows[name], start:end] = fault if 0 < chance < _FAULT_SHARE else np.nan
