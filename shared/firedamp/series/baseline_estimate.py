"""Estimates each sensor's baseline from its samples: the centre and scale of equation 12."""

import msgspec
import numpy as np

from firedamp.clock import DAY_MS
from firedamp.schemas.base import LONG_AGO_MS, Floats, Ints
from firedamp.series.limits import LimitTable
from firedamp.site import Site

_MIN_SAMPLES = 8
_HEADROOM_PER_DAY = 0.25  # the share of the way to its limit that a centre may move in a day
_SCORE_AT_LIMIT = 3.0
_PRESSURE_MEMORY_MS = 6 * 3_600_000
_PRESSURE_SCALE_HPA = 2.0
_SIGMAS_IN_RANGE = 3.29  # from 5 to 95% of a normal distribution


class BaselineState(msgspec.Struct):
    samples: Floats  # (sensors, samples)
    sampled_ms: Ints
    centre: Floats
    scale: Floats
    step_ms: int  # between samples
    first_ms: int | None = None
    updated_ms: int = LONG_AGO_MS


class BaselineEstimator:
    def __init__(self, site: Site) -> None:
        self._settings = site.risk
        limits, sensors = LimitTable.of_all(site), site.sensors.values()
        self._limit_rows, self._sign, self._warning = limits.rows, limits.sign[:, 0], limits.warning[:, 0]
        self._resolution = np.array([it.resolution or np.nan for it in sensors])
        self._barometers = np.flatnonzero([bool(it.hpa_per_unit) for it in sensors])
        self._pressure_scale = np.array(
            [max(_PRESSURE_SCALE_HPA / it.hpa_per_unit, it.resolution or 0) for it in sensors if it.hpa_per_unit]
        )

    def estimate(self, state: BaselineState, now_ms: int, settled: bool) -> tuple[Floats, Floats]:
        """The next centre and scale. Until the baseline has `settled`, a centre may move any distance."""
        settings, samples = self._settings, state.samples
        counts = samples.shape[1] - np.isnan(samples).sum(axis=1)
        low, centre, high = _quantiles(samples, counts, [0.05, 0.5, 0.95])
        if settings.floor_scale:
            scale = (high - low) / _SIGMAS_IN_RANGE
        else:
            (scale,) = _quantiles(np.abs(samples - centre[:, None]), counts, [0.5])
        if settings.baseline == "moving":
            # A sensor with too few samples, as after a long exceedance, keeps what it had.
            few = counts < _MIN_SAMPLES
            centre, scale = np.where(few, state.centre, centre), np.where(few, state.scale, scale)
            if settled:
                self._slow_approach(centre, state.centre, (now_ms - state.updated_ms) / DAY_MS)
        if settings.floor_scale:
            scale = self._floored(centre, scale)
        if settings.falling_pressure:
            recent = samples[self._barometers, state.sampled_ms.searchsorted(now_ms - _PRESSURE_MEMORY_MS) :]
            centre[self._barometers] = np.fmax.reduce(recent, axis=1, initial=np.nan)
            scale[self._barometers] = self._pressure_scale
        return centre, scale

    def _slow_approach(self, centre: Floats, before: Floats, days: float) -> None:
        """The centre may move away from a limit at once, but towards it only slowly, so a build-up stays abnormal."""
        rows, share = self._limit_rows, 1 - (1 - _HEADROOM_PER_DAY) ** days
        furthest = before[rows] + (self._sign * self._warning - before[rows]) * share
        too_far = (centre[rows] - furthest) * self._sign > 0
        centre[rows[too_far]] = furthest[too_far]

    def _floored(self, centre: Floats, spread: Floats) -> Floats:
        """Keeps the scale above the meter's resolution, and small enough that a reading at the limit is abnormal."""
        headroom = self._warning - centre[self._limit_rows] * self._sign
        np.fmin.at(spread, self._limit_rows, headroom / _SCORE_AT_LIMIT)
        finest = np.where(np.isnan(self._resolution), np.maximum(0.01 * np.abs(centre), 0.01), self._resolution)
        return np.fmax(spread, finest)


def _quantiles(samples: Floats, counts: Ints, shares: list[float]) -> Floats:
    """Of each row, which has `counts` values that are not NaN. np.nanquantile would loop over the rows in Python."""
    ordered, rows = np.sort(samples, axis=1), np.arange(len(samples))
    places = np.multiply.outer(shares, np.maximum(counts - 1, 0))
    lower = places.astype(int)
    below, above = ordered[rows, lower], ordered[rows, np.ceil(places).astype(int)]
    quantiles: Floats = below + (above - below) * (places - lower)
    return quantiles
