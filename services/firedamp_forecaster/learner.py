"""Online learning for one target: a correction to the forecast's mean, and the width of its interval.

It learns on each hour of event time, from forecasts whose ten outcomes are all known.
"""

from itertools import pairwise

import msgspec
import numpy as np

from firedamp.schemas.base import LONG_AGO_MS, Block, Floats, Ints
from firedamp.schemas.blocks import join, take
from firedamp.schemas.forecasts import STEP_MS, STEPS
from firedamp.series.arrays import latest_index
from firedamp_forecaster.features import Features, feature_counts
from firedamp_forecaster.ridge import Ridge

REFIT_EVERY_MS = 60 * STEP_MS
MISS_EACH_SIDE = 0.025
GROWTH = np.arange(1, STEPS + 1)[:, None] ** 0.35  # of the usual error with the step

_HALF_LIFE = 5000  # minutes, of both regressions
SCORE_HALF_LIFE = 1000
_MAX_SPREAD_RATIO = 5  # neither a correction nor an outcome that is learned from may be larger
_CORRECTION_SHRINKAGE, _SPREAD_SHRINKAGE = 400, 100
_FIRST_MARGIN, _LEAST_MARGIN, _MOST_MARGIN = 2.7, 1.8, 12
_MARGIN_RATE = 0.01


class ForecastBand(Block, frozen=True, kw_only=True, tag="band"):  # the tag is stored in checkpoints
    mean: Floats  # (STEPS, minutes)
    lower: Floats
    upper: Floats


class ErrorTotals(msgspec.Struct):
    """Sums of errors over scored steps. Older steps have less weight."""

    minutes: int = 0
    steps: float = 0
    inside: float = 0
    squared_error: float = 0
    persistence_squared_error: float = 0

    def fade(self, kept: float) -> None:
        self.steps *= kept
        self.inside *= kept
        self.squared_error *= kept
        self.persistence_squared_error *= kept


class LearnedWeights(msgspec.Struct):
    """What a model folder carries over from training."""

    correction: Ridge | None  # of the change, beyond what the trained model expects
    spread: Ridge  # of the size of the error, beyond the typical_change
    margins: Floats  # (2, STEPS, 1): how many spreads the interval reaches below and above the mean

    @classmethod
    def blank(cls, neighbour_count: int, corrects: bool = True) -> "LearnedWeights":
        moves, volatility = feature_counts(neighbour_count)
        return cls(
            correction=Ridge.blank(moves, STEPS, _CORRECTION_SHRINKAGE) if corrects else None,
            spread=Ridge.blank(volatility, STEPS, _SPREAD_SHRINKAGE),
            margins=np.full((2, STEPS, 1), _FIRST_MARGIN),
        )


class OnlineLearner(msgspec.Struct):
    knowledge: LearnedWeights
    tally: ErrorTotals = msgspec.field(default_factory=ErrorTotals)
    awaiting: tuple[Features, ForecastBand] | None = None  # the last STEPS forecasts
    # Since the last refit, below and above the interval, beyond MISS_EACH_SIDE.
    excess_misses: Floats = msgspec.field(default_factory=lambda: np.zeros((2, STEPS, 1)))
    unlearned: int = 0  # minutes scored since the last refit
    refit: int = LONG_AGO_MS  # the number of the present hour

    def forecast_and_learn(
        self, features: Features, reach: float
    ) -> tuple[ForecastBand, list[tuple[int, ErrorTotals]]]:
        """A forecast for each minute, and the error totals as they stood before each refit."""
        refit_periods = features.times_ms // REFIT_EVERY_MS
        bands, tallies = [], []
        for start, end in pairwise([0, *np.flatnonzero(np.diff(refit_periods)) + 1, len(features)]):
            part = take(features, slice(start, end))
            if refit_periods[start] != self.refit and self.unlearned:
                tallies.append((int(part.times_ms[0]), msgspec.structs.replace(self.tally)))
                self._learn()
            self.refit = int(refit_periods[start])
            bands.append(self._forecast(part))
            self._observe(part, bands[-1], reach)
        return join(bands), tallies

    def _forecast(self, features: Features) -> ForecastBand:
        known, usual = self.knowledge, features.typical_change * GROWTH
        mean = features.level + features.base
        if known.correction:
            mean += bounded(known.correction.weights @ features.moves, features.typical_change)
        spread = (usual + known.spread.weights @ features.volatility).clip(usual / 3, usual * _MAX_SPREAD_RATIO)
        below, above = known.margins * spread
        lowest = np.minimum(features.level, 0) - usual  # gas is never negative, but a meter that has drifted can be
        mean = np.maximum(mean, lowest + usual)
        # A leap may be a meter test, which ends as fast as it began.
        lower = np.maximum(mean - below - features.leap, lowest)
        return ForecastBand(times_ms=features.times_ms, mean=mean, lower=lower, upper=mean + above)

    def _observe(self, features: Features, band: ForecastBand, reach: float) -> None:
        if self.awaiting:
            features, band = join([self.awaiting[0], features]), join([self.awaiting[1], band])
        self.awaiting = take(features, slice(-STEPS, None)), take(band, slice(-STEPS, None))
        outcomes = outcomes_after(features.observed)
        trainable = trainable_minutes(features, outcomes)
        if not len(trainable):
            return
        features, band, outcomes = take(features, trainable), take(band, trainable), outcomes[:, trainable]
        self._score(features, band, outcomes, reach)

        usual = features.typical_change * GROWTH
        outcomes = without_holes(outcomes)
        if self.knowledge.correction:
            missed = bounded(outcomes - features.level - features.base, features.typical_change)
            self.knowledge.correction.add(features.moves, missed, features.typical_change**-1.5)
        size = np.minimum(np.abs(outcomes - band.mean), 2 * _MAX_SPREAD_RATIO * usual)
        self.knowledge.spread.add(features.volatility, size - usual, 1 / features.typical_change)

    def _score(self, features: Features, band: ForecastBand, outcomes: Floats, reach: float) -> None:
        seen = np.isfinite(outcomes)
        misses = np.stack([outcomes < band.lower, outcomes > band.upper])
        # Hits while the gas lies still would narrow the interval over a weekend, for Monday's first cut to break.
        moved = (np.abs(outcomes - features.level) > 1e-9).any(axis=0)
        self.excess_misses += (misses - MISS_EACH_SIDE * (seen & moved)).sum(axis=2, keepdims=True)
        self.unlearned += len(features)
        self.tally.minutes += len(features)
        self.tally.steps += int(seen.sum())
        self.tally.inside += int(seen.sum() - misses.sum())
        # Uncapped, one meter test would decide a whole week's score.
        self.tally.squared_error += float(np.minimum((outcomes - band.mean)[seen] ** 2, reach**2).sum())
        self.tally.persistence_squared_error += float(
            np.minimum((outcomes - features.level)[seen] ** 2, reach**2).sum()
        )

    def _learn(self) -> None:
        known = self.knowledge
        if known.correction:
            known.correction.refit(_HALF_LIFE)
        known.spread.refit(_HALF_LIFE)
        # Adaptive conformal inference, on the quantile itself: each miss widens its side and each hit narrows it.
        known.margins = (known.margins * np.exp(_MARGIN_RATE * self.excess_misses)).clip(_LEAST_MARGIN, _MOST_MARGIN)
        self.excess_misses[:] = 0
        self.tally.fade(0.5 ** (self.unlearned / SCORE_HALF_LIFE))
        self.unlearned = 0


def outcomes_after(observed: Floats) -> Floats:
    """(STEPS, minutes): what followed each minute. NaN past the end."""
    padded = np.append(observed, np.full(STEPS, np.nan))
    return padded.take(np.arange(1, STEPS + 1)[:, None] + np.arange(len(observed)))


def trainable_minutes(features: Features, outcomes: Floats) -> Ints:
    """The minutes that have a forecast, no recent leap, and a known outcome."""
    return np.flatnonzero((np.isfinite(outcomes).any(axis=0) & np.isfinite(features.level) & ~features.leapt)[:-STEPS])


def bounded(change: Floats, typical_change: Floats) -> Floats:
    most = _MAX_SPREAD_RATIO * typical_change * GROWTH
    return change.clip(-most, most)


def without_holes(outcomes: Floats) -> Floats:
    """For fitting only: a step without readings takes the step before it, or else the first that has any."""
    seen = np.isfinite(outcomes)
    if seen.all():
        return outcomes
    return np.take_along_axis(outcomes, np.maximum(latest_index(seen.T).T, seen.argmax(axis=0)), axis=0)
