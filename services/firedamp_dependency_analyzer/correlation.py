"""Lagged Pearson correlation: equations 22 to 24."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from firedamp.schemas.base import Floats, Ints

_MIN_OVERLAP = 3
_CONSTANT = 1e-12  # variance of a series scaled to ±1
_TIE = 1e-12  # correlations this close differ only by rounding
_CELLS_AT_ONCE = 1_000_000


def strongest_lags(sources: Floats, targets: Floats, max_lag: int) -> tuple[Floats, Ints]:
    """[i, j] is the highest correlation of source i, shifted later, with target j, and the shortest lag that gives it.

    Each is taken over the columns where both are known. A constant series has none: -inf.
    """
    best, lags = np.full((len(sources), len(targets)), -np.inf), np.zeros((len(sources), len(targets)), np.int64)
    if not sources.size or not targets.size:
        return best, lags
    later, at_once = _Series(targets), max(1, _CELLS_AT_ONCE // (len(targets) * (max_lag + 1)))
    for first in range(0, len(sources), at_once):
        rows = slice(first, first + at_once)
        rho = _pearson(_Series(sources[rows]), later, max_lag)
        best[rows] = np.minimum(np.fmax.reduce(rho, axis=0, initial=-np.inf), 1)
        lags[rows] = (rho >= best[rows] - _TIE).argmax(axis=0)
    return best, lags


class _Series:
    """Rows centred and scaled to ±1. They are zero where unknown, and so drop out of every sum."""

    def __init__(self, series: Floats) -> None:
        known = ~np.isnan(series)
        mean = np.where(known, series, 0).sum(axis=1, keepdims=True) / np.maximum(known.sum(axis=1, keepdims=True), 1)
        centred = np.where(known, series - mean, 0)
        self.values = centred / np.maximum(np.abs(centred).max(axis=1, keepdims=True), np.finfo(float).tiny)
        self._powers = np.concatenate([known, self.values, self.values**2])
        # Most rows are known in the same columns, so what depends only on those is worked out once for each pattern.
        numbers: dict[bytes, int] = {}
        self.pattern_of = np.array([numbers.setdefault(row.tobytes(), len(numbers)) for row in known])
        self.patterns = np.empty((len(numbers), known.shape[1]))
        self.patterns[self.pattern_of] = known

    def moments(self, patterns: Floats) -> tuple[Floats, Floats, Floats]:
        """The count, mean and 1 / standard deviation of each row within (lags, patterns, frames), or NaN for none.

        Each is (lags, patterns, rows).
        """
        sums = (patterns @ self._powers.T).reshape(*patterns.shape[:2], 3, -1)
        count = np.where(sums[:, :, 0] >= _MIN_OVERLAP, sums[:, :, 0], np.nan)
        mean = sums[:, :, 1] / count
        variance = sums[:, :, 2] / count - mean**2
        return count, mean, 1 / np.sqrt(np.where(variance > _CONSTANT, variance, np.nan))


def _pearson(x: _Series, y: _Series, max_lag: int) -> Floats:
    """(lags, rows of x, rows of y), NaN where it is not defined."""
    count, mean_x, per_deviation_x = x.moments(_advanced(y.patterns, max_lag))
    _, mean_y, per_deviation_y = y.moments(_delayed(x.patterns, max_lag))

    def of_x(moment: Floats) -> Floats:
        return moment.take(y.pattern_of, axis=1).transpose(0, 2, 1)

    def of_y(moment: Floats) -> Floats:
        return moment.take(x.pattern_of, axis=1)

    rho: Floats = _delayed(x.values, max_lag) @ y.values.T
    rho -= of_x(count * mean_x) * of_y(mean_y)
    rho *= of_x(per_deviation_x / count)
    rho *= of_y(per_deviation_y)
    return rho


def _delayed(series: Floats, max_lag: int) -> Floats:
    """A view (lags, rows, frames) of the series shifted later by each lag, with zeros before it."""
    padded = np.concatenate([np.zeros((len(series), max_lag)), series], axis=1)
    return sliding_window_view(padded, series.shape[1], axis=1)[:, ::-1].transpose(1, 0, 2)


def _advanced(series: Floats, max_lag: int) -> Floats:
    """The same, shifted earlier."""
    padded = np.concatenate([series, np.zeros((len(series), max_lag))], axis=1)
    return sliding_window_view(padded, series.shape[1], axis=1).transpose(1, 0, 2)
