"""Means and maxima over trailing windows, of series that have a row per channel and NaN for what is not known."""

import numpy as np

from firedamp.schemas.base import Floats


class TrailingMeans:
    """Means of the known values up to each of the last `count` steps. NaN where none is known."""

    def __init__(self, series: Floats, count: int) -> None:
        self._count = count
        self._sums, self._known = or_zero(series).cumsum(axis=1), (~np.isnan(series)).cumsum(axis=1, dtype=float)

    def over(self, rows: slice, steps: int) -> Floats:
        ends, starts = (rows, slice(-self._count, None)), (rows, slice(-self._count - steps, -steps))
        with np.errstate(invalid="ignore"):
            means: Floats = (self._sums[ends] - self._sums[starts]) / (self._known[ends] - self._known[starts])
        return means


def trailing_max(series: Floats, steps: int) -> Floats:
    """By doubling the window. The first steps - 1 columns are dropped."""
    covered = 1
    while covered < steps:
        shift = min(covered, steps - covered)
        series, covered = np.fmax(series[:, shift:], series[:, :-shift]), covered + shift
    return series


def or_zero(series: Floats) -> Floats:
    return np.where(np.isnan(series), 0.0, series)  # np.nan_to_num takes several times as long
