"""Intervals by drawing stretches of time with replacement, since gas comes in busy spells and not frame by frame."""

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

    def __init__(self, start_ms: int, end_ms: int, seed: int) -> None:
        self.count = min(max((end_ms - start_ms) // _SHORTEST_BLOCK_MS, 1), _MOST_BLOCKS)
        self.edges_ms: Ints = np.linspace(start_ms, end_ms, self.count + 1).round().astype(np.int64)
        self.has_draws = self.count >= _LEAST_BLOCKS
        draws = _DRAWS * self.has_draws
        drawn = np.random.default_rng(seed).multinomial(self.count, np.full(self.count, 1 / self.count), draws)
        # How often each block is in each draw. The first row is the data as it is.
        self.weights: Floats = np.vstack([np.ones(self.count), drawn])

    def block_of(self, times_ms: Ints) -> Ints:
        return np.searchsorted(self.edges_ms[1:-1], times_ms, "right")

    def count_by_block(self, times_ms: Ints) -> Ints:
        return np.bincount(self.block_of(times_ms), minlength=self.count)

    def ratio(self, tops: Floats | Ints, bottoms: Floats | Ints) -> Floats:
        """Of two sums over blocks, for each row of `weights`."""
        return quotient(self.weights @ tops, self.weights @ bottoms)

    def shares(self, times_ms: Ints, hits: Flags) -> Floats:
        return self.ratio(self.count_by_block(times_ms[hits]), self.count_by_block(times_ms))

    def share(self, times_ms: Ints, hits: Flags) -> Estimate:
        """The bootstrap calls 5 of 5 certain, so the interval is at least Wilson's for independent trials."""
        drawn = estimate(self.shares(times_ms, hits))
        if not len(hits):
            return drawn
        low, high = binomtest(int(hits.sum()), len(hits)).proportion_ci(CONFIDENCE, "wilson")
        return Estimate(drawn.value, float(np.fmin(low, drawn.low)), float(np.fmax(high, drawn.high)))


def quotient(tops: Floats, bottoms: Floats) -> Floats:
    quotients: Floats = tops / np.where(bottoms > 0, bottoms, np.nan)
    return quotients


def estimate(figures: Floats) -> Estimate:
    """From a figure for each row of `Bootstrap.weights`."""
    drawn = figures[1:][np.isfinite(figures[1:])]
    bounds = np.quantile(drawn, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2]).tolist() if len(drawn) else []
    return Estimate(float(figures[0]), *bounds)
