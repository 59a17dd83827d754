"""Confidence intervals by a block bootstrap, since neighbouring frames are not independent."""

import numpy as np
from scipy.stats import binomtest

from firedamp.schemas.base import Flags, Floats, Ints
from firedamp_lab.evaluation.tables import Estimate

CONFIDENCE = 0.9
_DRAWS = 2000
_SHORTEST_BLOCK_MS = 4 * 3_600_000
_LEAST_BLOCKS, _MOST_BLOCKS = 4, 60


class Bootstrap:
    """Every method is scored on the same draws, so the interval of a difference is a paired one."""

    def __init__(self, times_ms: Ints, interval_ms: int, seed: int) -> None:
        """From evenly spaced observed frames. Each block has as many, so a gap is no evidence."""
        self.count = min(max(len(times_ms) * interval_ms // _SHORTEST_BLOCK_MS, 1), _MOST_BLOCKS)
        self.cuts_ms: Ints = times_ms[np.arange(1, self.count) * len(times_ms) // self.count]
        self.has_draws = self.count >= _LEAST_BLOCKS
        draws = _DRAWS * self.has_draws
        drawn = np.random.default_rng(seed).multinomial(self.count, np.full(self.count, 1 / self.count), draws)
        # How often each block is in each draw. The first row is the data as it is.
        self.weights: Floats = np.vstack([np.ones(self.count), drawn])

    def block_of(self, times_ms: Ints) -> Ints:
        return np.searchsorted(self.cuts_ms, times_ms, "right")

    def count_by_block(self, times_ms: Ints) -> Ints:
        return np.bincount(self.block_of(times_ms), minlength=self.count)

    def sum_by_block(self, times_ms: Ints, values: Floats | Ints | Flags) -> Floats:
        return np.bincount(self.block_of(times_ms), values, self.count).astype(float)

    def ratio(self, tops: Floats | Ints, bottoms: Floats | Ints) -> Floats:
        """Of two sums over blocks, for each row of `weights`."""
        return quotient(self.weights @ tops, self.weights @ bottoms)

    def means(self, times_ms: Ints, values: Floats | Flags) -> Floats:
        return self.ratio(self.sum_by_block(times_ms, values), self.count_by_block(times_ms))

    def share(self, times_ms: Ints, hits: Flags) -> Estimate:
        """The bootstrap calls 5 of 5 certain, so the interval is at least Wilson's for independent trials."""
        drawn = estimate(self.means(times_ms, hits))
        if not len(hits):
            return drawn
        low, high = binomtest(int(hits.sum()), len(hits)).proportion_ci(CONFIDENCE, "wilson")
        return Estimate(drawn.value, float(np.fmin(low, drawn.low)), float(np.fmax(high, drawn.high)))


def quotient(tops: Floats, bottoms: Floats) -> Floats:
    quotients: Floats = tops / np.where(bottoms > 0, bottoms, np.nan)
    return quotients


def estimate(figures: Floats) -> Estimate:
    """From a figure for the data as it is, followed by one for each draw."""
    drawn = figures[1:][np.isfinite(figures[1:])]
    bounds = np.quantile(drawn, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2]).tolist() if len(drawn) else []
    return Estimate(float(figures[0]), *bounds)
