"""From raw frames to frames with a baseline.

The risk scorer and the dependency analyzer each keep a state of their own, so that neither waits for the other.
"""

import msgspec

from firedamp.schemas.frames import Frames
from firedamp.series.anomaly import Anomaly
from firedamp.series.baseline import Baseline, Stretch
from firedamp.series.grid import Grid, GridFrames, GridState
from firedamp.series.normal import BaselineState
from firedamp.site import Site


class ScoringState(msgspec.Struct):
    grid: GridState
    baseline: BaselineState


class Scoring:
    def __init__(self, site: Site) -> None:
        self._grid, self._baseline = Grid(site), Baseline(site)
        self.anomaly = Anomaly(site)

    def start(self) -> ScoringState:
        return ScoringState(self._grid.start(), self._baseline.start())

    def follow(self, state: ScoringState, frames: Frames | None) -> tuple[GridFrames, list[Stretch]]:
        """`None` is the end of the stream."""
        grid = self._grid.finish(state.grid) if frames is None else self._grid.follow(state.grid, frames)
        return grid, list(self._baseline.follow(state.baseline, grid))

    def forget(self, state: ScoringState, sensor: str) -> None:
        state.baseline = self._baseline.forget(state.baseline, sensor)

    def adopt(self, state: ScoringState, previous: Site) -> None:
        self._grid.adopt(state.grid, previous)
        state.baseline = self._baseline.adopt(state.baseline, previous)
