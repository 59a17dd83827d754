"""Lagged Pearson correlation: equations 22 to 24."""

import numpy as np

from firedamp.schemas.base import Floats, Ints

_MIN_OVERLAP = 3
_CONSTANT = 1e-12  # variance of a series scaled to ±1
_CELLS_AT_ONCE = 1_000_000


def strongest_lags(sources: Floats, targets: Floats, max_lag: int) -> tuple[Floats, Ints]:
    """[i, j] is the highest correlation of source i, shifted later, with target j, and the shortest lag that gives it.

    Each is taken over the columns where both are known. A constant series has none: -inf.
    """
    count, length = sources.shape
    if not sources.size or not targets.size:
        return np.full((count, len(targets)), -np.inf), np.zeros((count, len(targets)), np.int64)
    padded, later = np.pad(_terms(sources), ((0, 0), (0, 0), (max_lag, 0))), _terms(targets)
    shifted = np.lib.stride_tricks.sliding_window_view(padded, length, axis=2)[:, :, ::-1].transpose(0, 2, 1, 3)
    lags_at_once = max(1, _CELLS_AT_ONCE // (count * max(len(targets), length)))
    rho = np.concatenate(
        [
            _pearson(np.ascontiguousarray(shifted[:, first : first + lags_at_once]), later)
            for first in range(0, max_lag + 1, lags_at_once)
        ]
    )
    return rho.max(axis=0), rho.round(12).argmax(axis=0)


def _terms(series: Floats) -> Floats:
    """1, x and x² as (3, sensors, frames). They are zero where x is unknown, and so drop out of every sum."""
    known = ~np.isnan(series)
    mean = np.where(known, series, 0).sum(axis=1, keepdims=True) / np.maximum(known.sum(axis=1, keepdims=True), 1)
    centred = np.where(known, series - mean, 0)
    scaled = centred / np.maximum(np.abs(centred).max(axis=1, keepdims=True), np.finfo(float).tiny)
    return np.stack([known, scaled, scaled**2])


def _pearson(earlier: Floats, later: Floats) -> Floats:
    """(3, lags, sources, frames) with (3, targets, frames) gives (lags, sources, targets)."""
    overlap, sum_x, sum_xx = earlier @ later[0].T
    sum_y, sum_xy = earlier[:2] @ later[1].T
    sum_yy = earlier[0] @ later[2].T
    count = np.maximum(overlap, 1)
    variance_x, variance_y = (sum_xx - sum_x**2 / count) / count, (sum_yy - sum_y**2 / count) / count
    defined = (overlap >= _MIN_OVERLAP) & (variance_x > _CONSTANT) & (variance_y > _CONSTANT)
    rho = (sum_xy - sum_x * sum_y / count) / count / np.sqrt(np.where(defined, variance_x * variance_y, 1))
    return np.where(defined, np.minimum(rho, 1), -np.inf)
