"""The warning's inputs for each target, computed at steps of ten seconds, or of one frame if that is longer."""

from enum import IntEnum
from itertools import accumulate, pairwise

import msgspec
import numpy as np

from firedamp.schemas.base import LONG_AGO_MS, Block, Floats
from firedamp.series.arrays import mean_per_group, previous
from firedamp.series.cutting import running_share
from firedamp.series.grid import GridFrames
from firedamp.site import Site
from firedamp_risk_scorer.warning.trailing import TrailingMeans, or_zero, trailing_max

_STEP_MS = 10_000
_MEMORY_MS = 1_260_000  # the longest look-back below
_UPSTREAM_METERS = 2


class Precursor(IntEnum):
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


class PrecursorSeries(Block, frozen=True, kw_only=True):
    values: Floats  # (Precursor, targets, steps). Only those up to RECENT_HIGH are ever NaN


class PrecursorState(msgspec.Struct):
    unfinished: Floats  # (2, targets, frames): values and peaks since the last step
    history: Floats  # (channels, steps): the targets, the meters upstream, the air, then the share that is cutting
    most_drawn: Floats
    last_ms: int = LONG_AGO_MS


class PrecursorExtractor:
    def __init__(self, site: Site) -> None:
        def rows_of(subsystem: str) -> list[int]:
            return [site.rows[name] for name, sensor in site.sensors.items() if sensor.subsystem == subsystem]

        self._step_ms = max(_STEP_MS, site.interval_ms)
        targets, air, gas = [site.rows[name] for name in site.targets], rows_of("ventilation"), rows_of("methane")
        feeding = [
            [site.rows[it] for it in site.upstream_of(name) if site.rows[it] in gas][:_UPSTREAM_METERS]
            for name in site.targets
        ]
        upstream, machines = sorted({row for rows in feeding for row in rows}), rows_of("operation")
        shares = [[(row in rows) / max(len(rows), 1) for row in upstream] for rows in feeding]
        self._upstream_shares = np.array(shares).reshape(len(feeding), len(upstream))
        self._targets, self._others, self._machines = (np.array(it, int) for it in (targets, upstream + air, machines))
        bounds = accumulate([0, len(targets), len(upstream), len(air), 1, len(targets)])
        self._channels = [slice(*it) for it in pairwise(bounds)]
        self.layout = (self._step_ms, site.names, targets, upstream, air, machines)

    def start(self) -> PrecursorState:
        channels = len(self._targets) + len(self._others) + 1
        history = np.full((channels, _MEMORY_MS // self._step_ms + 2), np.nan)
        return PrecursorState(np.empty((2, len(self._targets), 0)), history, np.zeros(len(self._machines)))

    def forget(self, state: PrecursorState, row: int) -> None:
        state.history[:-1][np.append(self._targets, self._others) == row] = np.nan
        state.most_drawn[self._machines == row] = 0

    def extract(self, state: PrecursorState, grid: GridFrames) -> PrecursorSeries | None:
        """None if no step ends within these frames."""
        slots = grid.times_ms // _STEP_MS
        (steps,) = (slots != previous(slots, state.last_ms // _STEP_MS)).nonzero()
        state.last_ms = int(grid.times_ms[-1])
        waiting = state.unfinished.shape[-1]
        frames = np.empty((2, len(self._targets), waiting + len(grid)))
        frames[..., :waiting] = state.unfinished
        frames[0, :, waiting:], frames[1, :, waiting:] = grid.values[self._targets], grid.peaks[self._targets]
        if not len(steps):
            state.unfinished = frames
            return None

        ends = waiting + steps + 1
        (values, peaks), state.unfinished = frames[..., : ends[-1]], frames[..., ends[-1] :].copy()
        others, drawn = (grid.values[rows[:, None], steps] for rows in (self._others, self._machines))
        firsts = previous(ends, 0)
        channels = [mean_per_group(values, firsts), others, running_share(drawn, state.most_drawn)[None]]
        history = np.concatenate([state.history, np.concatenate(channels)], axis=1)
        state.history = history[:, len(steps) :].copy()
        precursors = self._signs(history, np.fmax.reduceat(peaks, firsts, axis=1))
        return PrecursorSeries(times_ms=grid.times_ms[steps], values=precursors)

    def _signs(self, history: Floats, peaks: Floats) -> Floats:
        level, upstream, air, cutting, movement = self._channels
        minute = self._steps_in(60)
        moved = np.full(history[level].shape, np.nan)
        moved[:, minute:] = np.abs(history[level, minute:] - history[level, :-minute])
        now, means = history[:, -peaks.shape[1] :], TrailingMeans(np.concatenate([history, moved]), peaks.shape[1])

        def mean(channels: slice, span_s: float) -> Floats:
            return means.over(channels, max(self._steps_in(span_s), 2))

        def rise(channels: slice, span_s: float) -> Floats:
            return or_zero(now[channels] - mean(channels, span_s))

        usual_air = mean(air, 600)
        air_lost = (usual_air - now[air]) / np.maximum(np.abs(usual_air), 0.1)
        precursors = np.empty((len(Precursor), *peaks.shape))
        precursors[Precursor.LEVEL], precursors[Precursor.PEAK] = now[level], peaks
        precursors[Precursor.RECENT_HIGH] = trailing_max(history[level], self._steps_in(600))[:, -peaks.shape[1] :]
        precursors[Precursor.RISE_FAST], precursors[Precursor.RISE_SLOW] = rise(level, 120), rise(level, 900)
        precursors[Precursor.UPSTREAM_FAST] = self._upstream_shares @ rise(upstream, 90)
        precursors[Precursor.UPSTREAM_SLOW] = self._upstream_shares @ rise(upstream, 360)
        precursors[Precursor.RESTLESSNESS] = or_zero(mean(movement, 1200))
        precursors[Precursor.CUTTING], precursors[Precursor.CUTTING_BEGUN] = now[cutting], rise(cutting, 300)
        precursors[Precursor.AIR_LOST] = np.minimum(np.fmax.reduce(air_lost, axis=0, initial=0), 1)
        return precursors.round(9, out=precursors)  # running sums differ in their last digits with where a block begins

    def _steps_in(self, seconds: float) -> int:
        return max(round(seconds * 1000 / self._step_ms), 1)
