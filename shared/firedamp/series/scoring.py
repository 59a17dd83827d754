"""Resamples raw frames and gives each its baseline.

The risk scorer and the dependency analyzer each keep a state of their own, so that neither waits for the other.
"""

import msgspec

from firedamp.schemas.frames import Frames
from firedamp.series.anomaly import AnomalyScorer
from firedamp.series.baseline import BaselineSegment, BaselineTracker
from firedamp.series.baseline_estimate import BaselineState
from firedamp.series.grid import GridFrames, Resampler, ResamplerState
from firedamp.site import Site


class ScoringState(msgspec.Struct):
    grid: ResamplerState
    baseline: BaselineState


class ScoringPipeline:
    def __init__(self, site: Site) -> None:
        self._grid, self._baseline = Resampler(site), BaselineTracker(site)
        self.anomaly = AnomalyScorer(site)

    def start(self) -> ScoringState:
        return ScoringState(self._grid.start(), self._baseline.start())

    def prepare(self, state: ScoringState, frames: Frames | None) -> tuple[GridFrames, list[BaselineSegment]]:
        """`None` is the end of the stream."""
        grid = self._grid.finish(state.grid) if frames is None else self._grid.resample(state.grid, frames)
        return grid, list(self._baseline.segment(state.baseline, grid))

    def forget(self, state: ScoringState, sensor: str) -> None:
        state.baseline = self._baseline.forget(state.baseline, sensor)

    def adopt(self, state: ScoringState, previous: Site) -> None:
        self._grid.adopt(state.grid, previous)
        state.baseline = self._baseline.adopt(state.baseline, previous)
