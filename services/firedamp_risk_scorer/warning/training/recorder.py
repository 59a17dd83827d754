"""Records the precursors and limit crossings for training. Real events are rare, so crossings of lower limits are
recorded too. Each set of limits is a rung, and rung 0 is the site's own."""

from dataclasses import dataclass

import numpy as np

from firedamp.schemas.base import Floats, Ints
from firedamp.schemas.blocks import join
from firedamp.schemas.frames import Frames
from firedamp.series.arrays import any_row
from firedamp.series.grid import Resampler
from firedamp.series.limits import LimitTable
from firedamp.series.unchanged import Unchanged
from firedamp.site import Site
from firedamp_risk_scorer.warning.policy import pre_alarm_level
from firedamp_risk_scorer.warning.precursors import PrecursorExtractor, PrecursorSeries
from firedamp_risk_scorer.warning.track_record import OBSERVED, FlagRuns

_RUNGS = 10  # the real limits, then each pre-alarm level in turn as a limit


@dataclass(frozen=True)
class TrainingData:
    precursors: PrecursorSeries | None
    rungs: Floats  # (rungs, targets, 1)
    observed: Ints  # runs in which some target was known
    reached: list[Ints]  # by rung, the runs in which some target was at or above it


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
        self._signs: list[PrecursorSeries] = []

    def add(self, frames: Frames) -> None:
        unchanged, grid_state, precursor_state = self._states
        grid = self._grid.resample(grid_state, unchanged.repeat(self._site, frames))
        if not len(grid) or not self._site.targets:
            return
        peaks = grid.peaks[self._targets.rows]
        flags = {str(rung): any_row(peaks >= limits) for rung, limits in enumerate(self._rungs)}
        self._runs.add(self._site, grid.times_ms, flags | {OBSERVED: any_row(~np.isnan(peaks))})
        if precursors := self._precursors.extract(precursor_state, grid):
            self._signs.append(precursors)

    def finish(self) -> TrainingData:
        precursors, self._signs = join(self._signs) if self._signs else None, []  # the parts are as large as the whole
        return TrainingData(
            precursors, self._rungs, self._runs[OBSERVED], [self._runs[str(rung)] for rung in range(_RUNGS)]
        )
