"""A pre-alarm just under each target's limit, held on briefly so that flicker is one warning."""

from typing import NamedTuple

import msgspec
import numpy as np

from firedamp.runtime.stage import Setup
from firedamp.schemas.base import Flags, Floats, Message
from firedamp.schemas.risk import EarlyWarning
from firedamp.series.grid import GridFrames
from firedamp.series.latch import Latch
from firedamp.series.limits import LimitTable

_SHARE_OF_LIMIT = 0.89
_HOLD_MS = 60_000


class WarnerState(msgspec.Struct):
    latches: dict[str, Latch] = msgspec.field(default_factory=dict)


class Warnings(NamedTuple):
    on: Flags  # for any target
    probability: Floats
    said: list[tuple[int, Message]]  # each with the time of the frame that showed it


class Warner:
    def __init__(self, setup: Setup) -> None:
        self._site = setup.site
        self._targets = LimitTable.of_targets(setup.site)

    def start(self) -> WarnerState:
        return WarnerState()

    def follow(self, state: WarnerState, grid: GridFrames) -> Warnings:
        warnings = Warnings(np.zeros(len(grid), bool), np.full(len(grid), np.nan), [])
        for row, (name, limit) in zip(self._targets.rows, self._targets.limits, strict=True):
            latch, level = state.latches.setdefault(name, Latch()), _SHARE_OF_LIMIT * limit.warning
            was_on, peaks = latch.on, grid.peaks[row]
            on = latch.follow(grid.times_ms, peaks >= level, peaks < level, _HOLD_MS, self._site.silent_after_ms(name))
            warnings.on[on] = True
            for change in np.flatnonzero(np.diff(on, prepend=was_on)):
                at_ms, active = int(grid.times_ms[change]), bool(on[change])
                reasons = (f"{name} reads {peaks[change]:g}, close to its limit of {limit.warning:g}.",) * active
                warnings.said.append((at_ms, EarlyWarning(sensor=name, at_ms=at_ms, active=active, reasons=reasons)))
        return warnings

    def forget(self, state: WarnerState, sensor: str) -> None:
        """Nothing is learned about a meter."""

    def adopt(self, state: WarnerState, previous: Setup) -> list[Message]:
        gone = {name: state.latches.pop(name) for name in list(state.latches) if name not in self._site.targets}
        return [EarlyWarning(sensor=name, at_ms=it.last_ms, active=False) for name, it in gone.items() if it.on]
