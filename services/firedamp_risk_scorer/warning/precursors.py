"""What comes before gas, for each target, every ten seconds or every frame if those are longer."""

from enum import IntEnum

import msgspec
import numpy as np

from firedamp.schemas.base import LONG_AGO_MS, Block, Floats, Ints
from firedamp.series.grid import GridFrames
from firedamp.site import Site

_STEP_MS = 10_000
_MEMORY_MS = 1_260_000  # the longest look-back below
_UPSTREAM_METERS = 2
_RUNNING_SHARE = 0.1  # of the most that a machine has drawn; idling draws less


class Sign(IntEnum):
    LEVEL = 0  # the mean since the last step
    PEAK = 1
    RECENT_HIGH = 2
    RISE_FAST = 3
    RISE_SLOW = 4
    UPSTREAM_FAST = 5
    UPSTREAM_SLOW = 6
    RESTLESSNESS = 7
    CUTTING = 8
    CUTTING_BEGUN = 9
    AIR_LOST = 10


class Signs(Block, frozen=True, kw_only=True):
    values: Floats  # (Sign, targets, steps). Only the first three are ever NaN


class PrecursorState(msgspec.Struct):
    unfinished: Floats  # (2, targets, frames): values and peaks since the last step
    history: Floats  # (channels, steps)
    most_drawn: Floats
    last_ms: int = LONG_AGO_MS


class Precursors:
    def __init__(self, site: Site) -> None:
        def rows_of(subsystem: str) -> list[int]:
            return [site.rows[name] for name, sensor in site.sensors.items() if sensor.subsystem == subsystem]

        self._step_ms = max(_STEP_MS, site.interval_ms)
        self._targets = [site.rows[name] for name in site.targets]
        self._air, self._machines, gas = rows_of("ventilation"), rows_of("operation"), rows_of("methane")
        feeding = [
            [site.rows[it] for it in site.upstream_of(name) if site.rows[it] in gas][:_UPSTREAM_METERS]
            for name in site.targets
        ]
        self._upstream = sorted({row for rows in feeding for row in rows})
        shares = [[(row in rows) / max(len(rows), 1) for row in self._upstream] for rows in feeding]
        self._upstream_shares = np.array(shares).reshape(len(feeding), len(self._upstream))
        self.layout = (self._step_ms, site.names, self._targets, self._upstream, self._air, self._machines)

    def start(self) -> PrecursorState:
        channels = len(self._targets) + len(self._upstream) + len(self._air) + 1
        history = np.full((channels, _MEMORY_MS // self._step_ms + 2), np.nan)
        return PrecursorState(np.empty((2, len(self._targets), 0)), history, np.zeros(len(self._machines)))

    def forget(self, state: PrecursorState, row: int) -> None:
        state.history[:-1][np.equal([*self._targets, *self._upstream, *self._air], row)] = np.nan
        state.most_drawn[np.equal(self._machines, row)] = 0

    def follow(self, state: PrecursorState, grid: GridFrames) -> Signs | None:
        """None if no step ends within these frames."""
        slots = grid.times_ms // _STEP_MS
        steps = np.flatnonzero(slots != np.concatenate([[state.last_ms // _STEP_MS], slots[:-1]]))
        state.last_ms = int(grid.times_ms[-1])
        ends = steps + state.unfinished.shape[-1] + 1
        frames = np.concatenate([state.unfinished, [grid.values[self._targets], grid.peaks[self._targets]]], axis=-1)
        state.unfinished = frames[..., ends[-1] if len(ends) else 0 :].copy()
        if not len(steps):
            return None

        firsts, (values, peaks) = np.append(0, ends[:-1]), frames[..., : ends[-1]]
        counts = np.add.reduceat(~np.isnan(values), firsts, axis=1, dtype=float)
        levels = np.add.reduceat(np.nan_to_num(values), firsts, axis=1) / np.where(counts, counts, np.nan)
        others = grid.values[np.ix_(np.array([*self._upstream, *self._air], int), steps)]
        channels = np.vstack([levels, others, self._cutting(state, grid.values, steps)])
        history = np.column_stack([state.history, channels])
        state.history = history[:, len(steps) :].copy()
        signs = self._signs(history, np.fmax.reduceat(peaks, firsts, axis=1))
        return Signs(times_ms=grid.times_ms[steps], values=signs)

    def _cutting(self, state: PrecursorState, values: Floats, steps: Ints) -> Floats:
        """The share of the machines that run."""
        drawn = values[np.ix_(np.array(self._machines, int), steps)]
        most = np.fmax.accumulate(np.column_stack([state.most_drawn, drawn]), axis=1)[:, 1:]
        state.most_drawn = most[:, -1].copy()
        cutting: Floats = (drawn > _RUNNING_SHARE * most).sum(axis=0) / np.maximum((~np.isnan(drawn)).sum(axis=0), 1)
        return cutting

    def _signs(self, history: Floats, peaks: Floats) -> Floats:
        count = peaks.shape[1]
        bounds = np.cumsum([len(self._targets), len(self._upstream), len(self._air)])
        level, upstream, air, cutting = np.split(history, bounds)

        def steps_in(seconds: float) -> int:
            return max(round(seconds * 1000 / self._step_ms), 1)

        def means(series: Floats, *spans_s: float) -> list[Floats]:
            sums, counts = np.nancumsum(series, axis=1), np.cumsum(~np.isnan(series), axis=1)
            befores = [slice(-count - steps, -steps) for steps in (max(steps_in(it), 2) for it in spans_s)]
            with np.errstate(invalid="ignore"):
                return [(sums[:, -count:] - sums[:, it]) / (counts[:, -count:] - counts[:, it]) for it in befores]

        def rises(series: Floats, *spans_s: float) -> list[Floats]:
            return [np.nan_to_num(series[:, -count:] - mean) for mean in means(series, *spans_s)]

        signs = np.empty((len(Sign), *peaks.shape))
        signs[Sign.LEVEL], signs[Sign.PEAK] = level[:, -count:], peaks
        signs[Sign.RECENT_HIGH] = _highest(level, steps_in(600))[:, -count:]
        signs[[Sign.RISE_FAST, Sign.RISE_SLOW]] = rises(level, 120, 900)
        signs[[Sign.UPSTREAM_FAST, Sign.UPSTREAM_SLOW]] = [
            self._upstream_shares @ it for it in rises(upstream, 90, 360)
        ]
        minute = steps_in(60)
        signs[Sign.RESTLESSNESS] = np.nan_to_num(means(np.abs(level[:, minute:] - level[:, :-minute]), 1200)[0])
        signs[Sign.CUTTING], signs[Sign.CUTTING_BEGUN] = cutting[:, -count:], rises(cutting, 300)[0]
        usual_air = means(air, 600)[0]
        lost = np.nan_to_num((usual_air - air[:, -count:]) / np.maximum(np.abs(usual_air), 0.1))
        signs[Sign.AIR_LOST] = np.clip(lost.max(axis=0, initial=0), 0, 1)
        return signs.round(9)  # running sums differ in their last digits with where a block begins


def _highest(series: Floats, length: int) -> Floats:
    """A running maximum over `length` columns, by doubling. The first length - 1 columns are dropped."""
    covered = 1
    while covered < length:
        shift = min(covered, length - covered)
        series, covered = np.fmax(series[:, shift:], series[:, :-shift]), covered + shift
    return series
