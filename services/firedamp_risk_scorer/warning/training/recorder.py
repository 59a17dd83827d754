"""Records the precursors and limit crossings for training. Real events are rare, so crossings of lower limits are
recorded too. Each set of limits is a rung, and rung 0 is the site's own."""

from dataclasses import dataclass

import numpy as np

from firedamp.schemas.base import Floats, Ints
from firedamp.schemas.frames import Frames
from firedamp.series.arrays import any_row
from firedamp.series.grid import Resampler
from firedamp.series.limits import LimitTable
from firedamp.series.unchanged import Unchanged
from firedamp.site import Site
from firedamp_risk_scorer.warning.policy import pre_alarm_level
from firedamp_risk_scorer.warning.precursors import Precursor, PrecursorExtractor, PrecursorSeries
from firedamp_risk_scorer.warning.track_record import OBSERVED, FlagRuns

_RUNGS = 10  # the real limits, then each pre-alarm level in turn as a limit
_MOST_VALUES = 16_000_000  # of precursors, which are 128 MB: 56 days of three targets, or 168 days of one


@dataclass(frozen=True)
class TrainingData:
    precursors: PrecursorSeries | None
    rungs: Floats  # (rungs, targets, 1)
    observed: Ints  # runs in which some target was known
    reached: list[Ints]  # by rung, the runs in which some target was at or above it
    shortened: bool  # older steps were dropped, to bound memory


class _LatestSteps:
    """A ring buffer of precursors."""

    def __init__(self, targets: int) -> None:
        size = _MOST_VALUES // (len(Precursor) * max(targets, 1))
        self._times_ms, self._values = np.empty(size, np.int64), np.empty((len(Precursor), targets, size))
        self._added = 0

    @property
    def dropped(self) -> bool:
        return self._added > len(self._times_ms)

    @property
    def first_ms(self) -> int:
        return int(self._times_ms[self._added % len(self._times_ms) if self.dropped else 0])

    def add(self, steps: PrecursorSeries) -> None:
        size = len(self._times_ms)
        places = np.arange(self._added, self._added + len(steps))[-size:] % size
        self._times_ms[places], self._values[..., places] = steps.times_ms[-size:], steps.values[..., -size:]
        self._added += len(steps)

    def finish(self) -> PrecursorSeries | None:
        if self.dropped:
            for row in (self._times_ms, *self._values.reshape(-1, len(self._times_ms))):
                row[:] = np.roll(row, -self._added)  # row by row, so that there is no second copy of the whole
        kept = slice(self._added)
        return PrecursorSeries(times_ms=self._times_ms[kept], values=self._values[..., kept]) if self._added else None


class WarningRecorder:
    def __init__(self, site: Site) -> None:
        self._site, self._grid, self._precursors = site, Resampler(site), PrecursorExtractor(site)
        self._states = Unchanged(), self._grid.start(), self._precursors.start()
        self._targets = LimitTable.of_targets(site)
        rungs = [[limit.warning for _, limit in self._targets.limits]]
        while len(rungs) < _RUNGS:
            rungs.append(
                [pre_alarm_level(site.sensors[name], it) for name, it in zip(site.targets, rungs[-1], strict=True)]
            )
        self._rungs, self._runs = np.array(rungs)[:, :, None], FlagRuns()
        self._steps = _LatestSteps(len(site.targets))

    def add(self, frames: Frames) -> None:
        unchanged, grid_state, precursor_state = self._states
        grid = self._grid.resample(grid_state, unchanged.repeat(self._site, frames))
        if not len(grid) or not self._site.targets:
            return
        peaks = grid.peaks[self._targets.rows]
        flags = {str(rung): any_row(peaks >= limits) for rung, limits in enumerate(self._rungs)}
        self._runs.add(self._site, grid.times_ms, flags | {OBSERVED: any_row(~np.isnan(peaks))})
        if precursors := self._precursors.extract(precursor_state, grid):
            self._steps.add(precursors)
        if self._steps.dropped:
            for name in self._runs.by_name:
                self._runs.drop_before(name, self._steps.first_ms)

    def finish(self) -> TrainingData:
        """Hands over the recording, and keeps none of it."""
        steps, self._steps = self._steps, _LatestSteps(0)
        reached = [self._runs[str(rung)] for rung in range(_RUNGS)]
        return TrainingData(steps.finish(), self._rungs, self._runs[OBSERVED], reached, steps.dropped)
