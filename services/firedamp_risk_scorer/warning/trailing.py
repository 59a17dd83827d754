"""Means and maxima over trailing windows, of series that have a row per channel and NaN for what is not known."""

import numpy as np

from firedamp.schemas.base import Floats


class TrailingMeans:
    """Means of the known values up to each of the last `count` steps. NaN where none is known."""

    def __init__(self, series: Floats, count: int) -> None:
        self._count = count
        self._totals = np.array([or_zero(series), ~np.isnan(series)]).cumsum(axis=2)

    def over(self, rows: slice, steps: int) -> Floats:
        within = self._totals[:, rows, -self._count :] - self._totals[:, rows, -self._count - steps : -steps]
        with np.errstate(invalid="ignore"):
            means: Floats = within[0] / within[1]  # the sum over the number known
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
