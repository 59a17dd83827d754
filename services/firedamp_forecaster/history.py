"""An export's minutes, for training and evaluation. They pass through the same code as live ones."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from firedamp.errors import InputError
from firedamp.schemas.base import Floats, Ints
from firedamp.schemas.blocks import join, take
from firedamp.schemas.forecasts import STEP_MS
from firedamp.schemas.frames import Frames
from firedamp.site import Site
from firedamp_forecaster.features import Features
from firedamp_forecaster.learner import LearnedWeights, outcomes_after
from firedamp_forecaster.minutes import MINUTES_AT_ONCE, MinuteAligner, Minutes, OpenMinute
from firedamp_forecaster.predictors import Predictor
from firedamp_forecaster.recent import RecentWindows, reach
from firedamp_forecaster.scores import Backtest

LEAST_MINUTES = 360
MOST_MINUTES = 21 * 24 * 60  # this bounds the memory and time of training, and a face changes within weeks
_LEAST_PRESENCE = 0.8


class MinuteRecorder:
    """Gathers the latest MOST_MINUTES of an export, for all of a site's sensors, as its blocks are read."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self._aligner, self._open = MinuteAligner(site, site.names), OpenMinute.empty(site.names)
        nothing = np.empty((len(site.names), 0))
        none = Minutes(
            times_ms=np.empty(0, int), observed=nothing, level=nothing, latest=nothing, heard=np.empty(0, bool)
        )
        self._pieces, self._count = deque([none]), 0
        self.start_ms: int | None = None  # of the export's first minute, which may have been dropped

    def add(self, frames: Frames) -> None:
        if self.start_ms is None and len(frames):
            self.start_ms = int(frames.times_ms[0]) // STEP_MS * STEP_MS
        for piece in self._aligner.add(self._open, frames):
            self._pieces.append(piece)
            self._count += len(piece)
            while self._count - len(self._pieces[0]) >= MOST_MINUTES:
                self._count -= len(self._pieces.popleft())

    def finish(self) -> Minutes:
        pieces, self._pieces = self._pieces, deque()  # they are as large as the whole
        return take(join([*pieces, *self._aligner.close(self._open, self.site)]), slice(-MOST_MINUTES, None))


def minutes_of(site: Site, blocks: Iterable[Frames]) -> Minutes:
    recorder = MinuteRecorder(site)
    for frames in blocks:
        recorder.add(frames)
    return recorder.finish()


@dataclass(frozen=True)
class TargetHistory:
    """One target's minutes, with those of the sensors around it."""

    target: str
    recent: RecentWindows  # of every sensor
    times_ms: Ints
    observed: Floats

    @classmethod
    def of(cls, site: Site, minutes: Minutes, target: str) -> "TargetHistory":
        history = cls(target, RecentWindows.of(site, minutes), minutes.times_ms, minutes.observed[site.rows[target]])
        if (usable := len(history.scorable)) < LEAST_MINUTES:
            raise InputError(
                f"Too little data for a forecaster: {target} has {usable} usable minutes in the last "
                f"{MOST_MINUTES // (24 * 60)} days of readings, and needs {LEAST_MINUTES}. "
                "Several days with production are better. Without a model, Firedamp uses its simple forecaster."
            )
        return history

    def __len__(self) -> int:
        return len(self.times_ms)

    @property
    def site(self) -> Site:
        return self.recent.site

    @property
    def reach(self) -> float:
        return reach(self.site.sensors[self.target])

    @property
    def level(self) -> Floats:
        level: Floats = self.recent.level[self.site.rows[self.target]]
        return level

    @cached_property
    def outcomes(self) -> Floats:
        """NaN past the end, so that nothing fitted to a part of the history has seen what follows that part."""
        return outcomes_after(self.observed)

    @cached_property
    def scorable(self) -> Ints:
        return np.flatnonzero(np.isfinite(self.level) & np.isfinite(self.outcomes[0]))

    @property
    def candidate_inputs(self) -> list[str]:
        """The other sensors that are nearly always there when the target is."""
        presence = np.isfinite(self.recent.level[:, self.scorable]).mean(axis=1)
        there = (name for name, share in zip(self.site.names, presence, strict=True) if share >= _LEAST_PRESENCE)
        return [name for name in there if name != self.target and self.site.sensors[name].bears_on_methane]

    def after_share(self, share: float) -> int:
        """The minute before which this share of the scorable ones lie."""
        return int(self.scorable[int(share * len(self.scorable))]) if share < 1 else len(self)

    def between(self, start: int, end: int) -> "TargetHistory":
        return TargetHistory(
            self.target, self.recent.between(start, end), self.times_ms[start:end], self.observed[start:end]
        )

    def features(self, predictor: Predictor) -> Features:
        parts = (self.between(start, start + MINUTES_AT_ONCE) for start in range(0, len(self), MINUTES_AT_ONCE))
        return join([predictor.features(part.recent, part.times_ms, part.observed) for part in parts])

    def warm_up(self, predictor: Predictor) -> tuple[Backtest, LearnedWeights]:
        """Runs the predictor over these minutes. Returns its forecasts, and the weights that it has learned."""
        learner = predictor.start()
        band, _ = learner.forecast_and_learn(self.features(predictor), self.reach)
        return Backtest.of(band, self.level, self.outcomes), learner.knowledge

    def backtest(self, predictor: Predictor) -> Backtest:
        return self.warm_up(predictor)[0]

    def train(self, predictor: Predictor) -> Predictor:
        return predictor.with_weights(self.warm_up(predictor)[1])
