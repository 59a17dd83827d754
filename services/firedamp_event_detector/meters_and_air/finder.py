"""Averages the frames once, and gives each watch its series."""

from collections.abc import Iterator
from math import isnan

import msgspec
import numpy as np

from firedamp.schemas.advisories import Advisory
from firedamp.schemas.base import Floats, Ints
from firedamp.schemas.frames import Frames
from firedamp.series.arrays import realign
from firedamp.series.causes.roles import sensors_by_role
from firedamp.series.cutting import running_share
from firedamp.site import Site
from firedamp_event_detector.meters_and_air.air import AirState, AirWatch
from firedamp_event_detector.meters_and_air.means import OpenStep
from firedamp_event_detector.meters_and_air.pressure import PressureState, PressureWatch
from firedamp_event_detector.meters_and_air.suspects import MEAN_MS, Mean, MeterState, MeterWatch

_STEP_MS = 30_000


class MetersAndAirState(msgspec.Struct):
    step: OpenStep
    long_step: OpenStep  # its rows are barometers, methane meters, their squares, and cutting
    most_drawn: Floats
    air: dict[str, AirState]
    pressure: dict[str, PressureState]
    meters: dict[str, MeterState]


class MetersAndAirFinder:
    def __init__(self, site: Site) -> None:
        self._site, self._step_ms = site, max(_STEP_MS, site.interval_ms)
        self._air = {name: AirWatch(site, name, self._step_ms) for name in sensors_by_role(site, "air")}
        self._pressure = {name: PressureWatch(site, name) for name in sensors_by_role(site, "pressure")}
        # One without a limit or a place in the airflow, such as in a drainage pipe, guards nobody.
        placed = {name for chain in site.airflow for name in chain}
        guards = (name for name in sensors_by_role(site, "gas") if site.sensors[name].high_limit or name in placed)
        self._meters = {name: MeterWatch(site, name) for name in guards}
        self._machines = sensors_by_role(site, "cutting")
        self._long_rows = [site.rows[name] for name in (*self._pressure, *self._meters)]
        self._machine_rows = [site.rows[name] for name in self._machines]

    def start(self) -> MetersAndAirState:
        return MetersAndAirState(
            OpenStep.empty(len(self._site.names)),
            OpenStep.empty(len(self._long_rows) + len(self._meters) + 1),
            np.zeros(len(self._machines)),
            {name: AirState() for name in self._air},
            {name: PressureState() for name in self._pressure},
            {name: MeterState() for name in self._meters},
        )

    def find(self, state: MetersAndAirState, frames: Frames) -> Iterator[Advisory]:
        due_ms = frames.times_ms + self._site.interval_ms
        lasts, means = state.step.extend(due_ms, frames.values, frames.usable, self._step_ms)
        if not len(lasts):
            return
        times_ms = frames.times_ms[lasts]
        for name, watch in self._air.items():
            yield from watch.watch(state.air[name], times_ms, means[self._site.rows[name]])

        slow, barometers = means[self._long_rows], len(self._pressure)
        series = np.vstack([slow, slow[barometers:] ** 2, running_share(means[self._machine_rows], state.most_drawn)])
        lasts, means = state.long_step.extend(due_ms[lasts], series, ~np.isnan(series), MEAN_MS)
        for (name, barometer), pressure in zip(self._pressure.items(), means, strict=False):
            yield from barometer.watch(state.pressure[name], times_ms[lasts], pressure)
        yield from self._find_suspects(state.meters, times_ms[lasts], means[barometers:])

    def clear(self, state: MetersAndAirState, name: str, at_ms: int) -> Iterator[Advisory]:
        if name in self._meters and state.meters[name].suspicion:
            yield self._meters[name].clear(state.meters[name], at_ms)

    def forget(self, state: MetersAndAirState, name: str) -> None:
        """Of a meter that was moved or replaced."""
        fresh = self.start()
        state.air |= {it: fresh.air[it] for it in fresh.air if it == name}
        state.pressure |= {it: fresh.pressure[it] for it in fresh.pressure if it == name}
        state.meters |= {it: fresh.meters[it] for it in fresh.meters if it == name}
        state.most_drawn[[it == name for it in self._machines]] = 0
        for other in state.meters.values():
            other.ratios.pop(name, None)
            for mean in other.recent:
                mean.neighbours.pop(name, None)

    def adopt(self, state: MetersAndAirState, before: Site) -> set[str]:
        """The sensors of which nothing is carried over."""
        fresh, machines = self.start(), sensors_by_role(before, "cutting")
        state.step, state.long_step = fresh.step, fresh.long_step
        state.most_drawn = realign(state.most_drawn, machines, self._machines, 0)
        changed = {
            *(state.air.keys() - self._air.keys()),
            *(state.pressure.keys() - self._pressure.keys()),
            *(state.meters.keys() - self._meters.keys()),
            *(name for name, old in before.sensors.items() if old.unit != self._site.sensors.get(name, old).unit),
        }
        state.air = {name: state.air.get(name, new) for name, new in fresh.air.items()}
        state.pressure = {name: state.pressure.get(name, new) for name, new in fresh.pressure.items()}
        state.meters = {name: state.meters.get(name, new) for name, new in fresh.meters.items()}
        for name in changed:
            self.forget(state, name)
        return changed

    def _find_suspects(self, states: dict[str, MeterState], times_ms: Ints, means: Floats) -> Iterator[Advisory]:
        levels, squares = np.split(means[:-1], 2)
        columns = (levels.T.tolist(), np.fmax(squares - levels**2, 0).T.tolist(), (means[-1] * MEAN_MS).tolist())
        for at_ms, now, variances, cutting_ms in zip(times_ms.tolist(), *columns, strict=True):
            known = zip(self._meters, now, strict=True)
            trusted = {name: level for name, level in known if not isnan(level) and not states[name].suspicion}
            for watch, level, variance in zip(self._meters.values(), now, variances, strict=True):
                if not isnan(level):
                    neighbours = {name: trusted[name] for name in watch.neighbours if name in trusted}
                    yield from watch.watch(states, at_ms, Mean(level, variance, cutting_ms, neighbours))
