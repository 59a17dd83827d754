"""Lagged Pearson correlation: equations 22 to 24."""

import numpy as np

from firedamp.schemas.base import Floats, Ints

_MIN_OVERLAP = 3
_CONSTANT = 1e-12  # variance of a series scaled to ±1
_CELLS_AT_ONCE = 1_000_000


def strongest_lags(series: Floats, max_lag: int) -> tuple[Floats, Ints]:
    """[i, j] is the highest correlation of row i, shifted later, with row j, and the shortest lag that gives it.

    Each is taken over the columns where both are known. A constant series has none: -inf.
    """
    count, length = series.shape
    known = ~np.isnan(series)
    series = np.where(known, series, 0)
    series = np.where(known, series - series.sum(axis=1, keepdims=True) / np.maximum(known.sum(axis=1), 1)[:, None], 0)
    series /= np.maximum(np.abs(series).max(axis=1, keepdims=True, initial=0), np.finfo(float).tiny)

    terms = np.stack([known, series, series**2])  # (3, sensors, frames); zero where unknown, so they drop out of sums
    padded = np.pad(terms, ((0, 0), (0, 0), (max_lag, 0)))
    shifted = np.lib.stride_tricks.sliding_window_view(padded, length, axis=2)[:, :, ::-1].transpose(0, 2, 1, 3)
    lags_at_once = max(1, _CELLS_AT_ONCE // (count * max(count, length)))
    rho = np.concatenate(
        [
            _pearson(np.ascontiguousarray(shifted[:, first : first + lags_at_once]), terms)
            for first in range(0, max_lag + 1, lags_at_once)
        ]
    )
    return rho.max(axis=0), rho.round(12).argmax(axis=0)


def _pearson(earlier: Floats, later: Floats) -> Floats:
    """(3, lags, sensors, frames) with (3, sensors, frames) gives (lags, sensors, sensors)."""
    overlap, sum_x, sum_xx = earlier @ later[0].T
    sum_y, sum_xy = earlier[:2] @ later[1].T
    sum_yy = earlier[0] @ later[2].T
    count = np.maximum(overlap, 1)
    variance_x, variance_y = (sum_xx - sum_x**2 / count) / count, (sum_yy - sum_y**2 / count) / count
    defined = (overlap >= _MIN_OVERLAP) & (variance_x > _CONSTANT) & (variance_y > _CONSTANT)
    rho = (sum_xy - sum_x * sum_y / count) / count / np.sqrt(np.where(defined, variance_x * variance_y, 1))
    return np.where(defined, np.minimum(rho, 1), -np.inf)
