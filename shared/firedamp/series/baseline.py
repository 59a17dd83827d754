"""Samples frames for each sensor's baseline, and decides when to estimate the baseline again."""

from collections.abc import Iterator

import msgspec
import numpy as np

from firedamp.schemas.base import LONG_AGO_MS, Floats, Ints
from firedamp.series.arrays import realign
from firedamp.series.baseline_estimate import BaselineEstimator, BaselineState
from firedamp.series.grid import GridFrames
from firedamp.series.limits import LimitTable
from firedamp.site import Site

_SAMPLES = 256
_SAMPLES_PER_UPDATE = 4
_BASELINES_REMEMBERED = 3


class BaselineSegment(msgspec.Struct, frozen=True):
    """Scoring frames that share one baseline. Centre and scale are NaN for a sensor that has none yet."""

    times_ms: Ints
    values: Floats  # (sensors, frames)
    centre: Floats
    scale: Floats

    def between(self, start_ms: int, end_ms: int) -> "BaselineSegment":
        """Both ends included."""
        frames = slice(self.times_ms.searchsorted(start_ms), self.times_ms.searchsorted(end_ms, "right"))
        return BaselineSegment(self.times_ms[frames], self.values[:, frames], self.centre, self.scale)

    def shares_baseline(self, other: "BaselineSegment") -> bool:
        return self.centre.tobytes() == other.centre.tobytes() and self.scale.tobytes() == other.scale.tobytes()

    def extended(self, later: "BaselineSegment") -> "BaselineSegment":
        values = np.concatenate([self.values, later.values], axis=1)
        return BaselineSegment(np.concatenate([self.times_ms, later.times_ms]), values, self.centre, self.scale)


class BaselineTracker:
    """Fixed: all frames of the first `baseline_s`. Moving: an even sample of the last few such spans."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._limits, self._normal = LimitTable.of_all(site), BaselineEstimator(site)
        self._length_ms = round(site.baseline_s * 1000)
        sensors = site.sensors.values()
        self._takes_peak = np.array([site.risk.use_peaks and it.subsystem == "methane" for it in sensors])[:, None]

    def start(self) -> BaselineState:
        unknown = np.full(len(self._site.names), np.nan)
        no_samples = np.empty((len(unknown), 0))
        return BaselineState(no_samples, np.empty(0, np.int64), unknown, unknown.copy(), self._site.interval_ms)

    def adopt(self, state: BaselineState, previous: Site) -> BaselineState:
        if previous.risk.baseline != self._site.risk.baseline:
            return self.start()
        state.samples, state.centre, state.scale = (
            realign(array, previous.names, self._site.names, np.nan)
            for array in (state.samples, state.centre, state.scale)
        )
        return state

    def forget(self, state: BaselineState, sensor: str) -> BaselineState:
        if self._site.risk.baseline == "fixed":
            return self.start()
        keep = np.array([name != sensor for name in self._site.names])
        state.samples[~keep] = np.nan
        state.centre, state.scale = np.where(keep, state.centre, np.nan), np.where(keep, state.scale, np.nan)
        return state

    def segment(self, state: BaselineState, grid: GridFrames) -> Iterator[BaselineSegment]:
        if not len(grid):
            return
        if state.first_ms is None:
            state.first_ms = int(grid.times_ms[0])
        values = grid.values if grid.peaks is grid.values else np.where(self._takes_peak, grid.peaks, grid.values)
        settled_ms, start = state.first_ms + self._length_ms, 0
        fixed = self._site.risk.baseline == "fixed"
        for due in self._sample_first_span(state, grid, settled_ms) if fixed else self._sample_moving(state, grid):
            if due > start:
                yield BaselineSegment(grid.times_ms[start:due], values[:, start:due], state.centre, state.scale)
            now_ms = int(grid.times_ms[due])
            state.centre, state.scale = self._normal.estimate(state, now_ms, settled=now_ms >= settled_ms)
            state.updated_ms, start = now_ms, due
        yield BaselineSegment(grid.times_ms[start:], values[:, start:], state.centre, state.scale)

    def _sample_first_span(self, state: BaselineState, grid: GridFrames, settled_ms: int) -> Iterator[int]:
        """Take samples, and yield each frame at which the baseline is to be worked out from those so far."""
        if state.updated_ms == LONG_AGO_MS:
            end = int(np.searchsorted(grid.times_ms, settled_ms))
            state.samples = np.column_stack([state.samples, grid.values[:, :end]])
            state.sampled_ms = np.append(state.sampled_ms, grid.times_ms[:end])
            if end < len(grid):
                yield end
                state.samples, state.sampled_ms = state.samples[:, :0].copy(), state.sampled_ms[:0].copy()

    def _sample_moving(self, state: BaselineState, grid: GridFrames) -> Iterator[int]:
        """As above. Each time the samples are full, every other one is dropped, until they reach back far enough."""
        due_ms = int(state.sampled_ms[-1]) + state.step_ms if len(state.sampled_ms) else LONG_AGO_MS
        chosen: list[int] = []  # frames are taken a few at a time, since each taking copies all the samples
        while (frame := int(grid.times_ms.searchsorted(due_ms))) < len(grid):
            full = len(state.sampled_ms) + len(chosen) >= _SAMPLES
            if full and state.step_ms * _SAMPLES < _BASELINES_REMEMBERED * self._length_ms:
                self._take(state, grid, chosen)
                state.samples, state.sampled_ms = state.samples[:, ::2], state.sampled_ms[::2]
                state.step_ms, chosen = 2 * state.step_ms, []
            chosen.append(frame)
            now_ms = int(grid.times_ms[frame])
            due_ms = now_ms + state.step_ms
            if now_ms - state.updated_ms >= _SAMPLES_PER_UPDATE * state.step_ms:
                self._take(state, grid, chosen)
                chosen = []
                yield frame
        self._take(state, grid, chosen)

    def _take(self, state: BaselineState, grid: GridFrames, frames: list[int]) -> None:
        if not frames:
            return
        samples = grid.values[:, frames]
        limits, columns = self._limits.reached(samples).nonzero()
        samples[self._limits.rows[limits], columns] = np.nan  # an exceedance is never normal
        state.samples = np.concatenate([state.samples, samples], axis=1)[:, -_SAMPLES:]
        state.sampled_ms = np.concatenate([state.sampled_ms, grid.times_ms[frames]])[-_SAMPLES:]
