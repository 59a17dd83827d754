"""What is normal for each sensor: the centre and scale of equation 12."""

from collections.abc import Iterator

import msgspec
import numpy as np

from firedamp.schemas.base import LONG_AGO_MS, Floats, Ints
from firedamp.series.arrays import realign
from firedamp.series.grid import GridFrames
from firedamp.series.limits import LimitTable
from firedamp.site import Site

_SAMPLES = 256
_MIN_SAMPLES = 8
_SAMPLES_PER_UPDATE = 4
_BASELINES_REMEMBERED = 3
_DAY_MS = 86_400_000
_HEADROOM_PER_DAY = 0.25  # the share of the way to its limit that a centre may move in a day
_SCORE_AT_LIMIT = 3.0
_PRESSURE_MEMORY_MS = 6 * 3_600_000
_PRESSURE_SCALE_HPA = 2.0
_SIGMAS_IN_RANGE = 3.29  # from 5 to 95% of a normal distribution


class Stretch(msgspec.Struct, frozen=True):
    """Scoring frames that share one baseline. Centre and scale are NaN for a sensor that has none yet."""

    times_ms: Ints
    values: Floats  # (sensors, frames)
    centre: Floats
    scale: Floats

    def cut(self, frames: slice) -> "Stretch":
        return Stretch(self.times_ms[frames], self.values[:, frames], self.centre, self.scale)

    def shares_baseline(self, other: "Stretch") -> bool:
        return self.centre.tobytes() == other.centre.tobytes() and self.scale.tobytes() == other.scale.tobytes()

    def extended(self, later: "Stretch") -> "Stretch":
        values = np.column_stack([self.values, later.values])
        return Stretch(np.append(self.times_ms, later.times_ms), values, self.centre, self.scale)


class BaselineState(msgspec.Struct):
    samples: Floats  # (sensors, samples)
    sampled_ms: Ints
    centre: Floats
    scale: Floats
    step_ms: int
    first_ms: int | None = None
    updated_ms: int = LONG_AGO_MS


class Baseline:
    """Fixed: all frames of the first `baseline_s`. Moving: an even sample of the last few such spans."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._limits = LimitTable.of_all(site)
        self._length_ms = round(site.baseline_s * 1000)
        sensors = site.sensors.values()
        self._takes_peak = np.array([site.risk.use_peaks and it.subsystem == "methane" for it in sensors])[:, None]
        self._resolution = np.array([it.resolution or np.nan for it in sensors])
        self._pressure_scale = np.array([_PRESSURE_SCALE_HPA / (it.hpa_per_unit or np.nan) for it in sensors])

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

    def follow(self, state: BaselineState, grid: GridFrames) -> Iterator[Stretch]:
        if not len(grid):
            return
        if state.first_ms is None:
            state.first_ms = int(grid.times_ms[0])
        values = grid.values if grid.peaks is grid.values else np.where(self._takes_peak, grid.peaks, grid.values)
        sample = self._sample_first_span if self._site.risk.baseline == "fixed" else self._sample_moving
        start = 0
        for due in sample(state, grid, state.first_ms + self._length_ms):
            if due > start:
                yield Stretch(grid.times_ms[start:due], values[:, start:due], state.centre, state.scale)
            self._update(state, int(grid.times_ms[due]), state.first_ms + self._length_ms)
            start = due
        yield Stretch(grid.times_ms[start:], values[:, start:], state.centre, state.scale)

    def _sample_first_span(self, state: BaselineState, grid: GridFrames, settled_ms: int) -> Iterator[int]:
        """Take samples, and yield each frame at which the baseline is to be worked out from those so far."""
        if state.updated_ms == LONG_AGO_MS:
            end = int(np.searchsorted(grid.times_ms, settled_ms))
            state.samples = np.column_stack([state.samples, grid.values[:, :end]])
            state.sampled_ms = np.append(state.sampled_ms, grid.times_ms[:end])
            if end < len(grid):
                yield end
                state.samples, state.sampled_ms = state.samples[:, :0].copy(), state.sampled_ms[:0].copy()

    def _sample_moving(self, state: BaselineState, grid: GridFrames, settled_ms: int) -> Iterator[int]:
        while True:
            due_ms = state.sampled_ms[-1] + state.step_ms if len(state.sampled_ms) else LONG_AGO_MS
            if due_ms > grid.times_ms[-1]:
                return
            index = int(np.searchsorted(grid.times_ms, due_ms))
            keep = slice(None)
            if len(state.sampled_ms) >= _SAMPLES:
                keep = slice(1, None)
                if state.step_ms * _SAMPLES < _BASELINES_REMEMBERED * self._length_ms:
                    keep, state.step_ms = slice(None, None, 2), 2 * state.step_ms
            state.samples = np.column_stack([state.samples[:, keep], self._without_exceedances(grid.values[:, index])])
            state.sampled_ms = np.append(state.sampled_ms[keep], grid.times_ms[index])
            if grid.times_ms[index] - state.updated_ms >= _SAMPLES_PER_UPDATE * state.step_ms:
                yield index

    def _without_exceedances(self, values: Floats) -> Floats:
        limits, sample = self._limits, values.copy()
        sample[limits.rows[values[limits.rows] * limits.sign[:, 0] >= limits.warning[:, 0]]] = np.nan
        return sample

    def _update(self, state: BaselineState, now_ms: int, settled_ms: int) -> None:
        settings = self._site.risk
        low, centre, high = _quantiles(state.samples, [0.05, 0.5, 0.95])
        if settings.floor_scale:
            scale = (high - low) / _SIGMAS_IN_RANGE
        else:
            (scale,) = _quantiles(np.abs(state.samples - centre[:, None]), [0.5])
        if settings.baseline == "moving":
            # A sensor with too few samples, as after a long exceedance, keeps what it had.
            few = state.samples.shape[1] - np.isnan(state.samples).sum(axis=1) < _MIN_SAMPLES
            centre, scale = np.where(few, state.centre, centre), np.where(few, state.scale, scale)
            if now_ms >= settled_ms:
                self._slow_approach(centre, state.centre, (now_ms - state.updated_ms) / _DAY_MS)
        if settings.floor_scale:
            scale = self._floored(centre, scale)
        if settings.falling_pressure:
            recent = state.samples[:, state.sampled_ms >= now_ms - _PRESSURE_MEMORY_MS]
            barometer = ~np.isnan(self._pressure_scale)
            centre = np.where(barometer, np.fmax.reduce(recent, axis=1, initial=np.nan), centre)
            scale = np.where(barometer, np.fmax(self._pressure_scale, self._resolution), scale)
        state.centre, state.scale, state.updated_ms = centre, scale, now_ms

    def _slow_approach(self, centre: Floats, before: Floats, days: float) -> None:
        """Normal may move away from a limit at once, but towards it only slowly, so a build-up stays abnormal."""
        share = 1 - (1 - _HEADROOM_PER_DAY) ** days
        rows, sign = self._limits.rows, self._limits.sign[:, 0]
        furthest = before[rows] + (sign * self._limits.warning[:, 0] - before[rows]) * share
        too_far = (centre[rows] - furthest) * sign > 0
        centre[rows[too_far]] = furthest[too_far]

    def _floored(self, centre: Floats, spread: Floats) -> Floats:
        """No finer than the meter reads, and no wider than leaves a reading at the limit clearly abnormal."""
        limits = self._limits
        headroom = limits.warning[:, 0] - centre[limits.rows] * limits.sign[:, 0]
        np.fmin.at(spread, limits.rows, headroom / _SCORE_AT_LIMIT)
        finest = np.where(np.isnan(self._resolution), np.maximum(0.01 * np.abs(centre), 0.01), self._resolution)
        return np.fmax(spread, finest)


def _quantiles(samples: Floats, shares: list[float]) -> Floats:
    """Of each row, ignoring NaN. np.nanquantile would loop over the rows in Python."""
    ordered = np.sort(samples, axis=1)
    places = np.maximum(ordered.shape[1] - 1 - np.isnan(ordered).sum(axis=1), 0) * np.array(shares)[:, None]
    rows = np.arange(len(ordered))
    below, above = ordered[rows, np.floor(places).astype(int)], ordered[rows, np.ceil(places).astype(int)]
    quantiles: Floats = below + (above - below) * (places % 1)
    return quantiles
