"""The outlook's model: a ridge regression of a shift's log peak, as a share of the limit, on the hours before it.

Every past hour is a case, as if a shift had begun then. The site's highest share and each target's are fitted together,
each as a departure from its own last week, so that the level and the limit drop out. The chance is the share of a
series' past errors that would carry its peak to the limit. Nothing is kept between fits.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from firedamp.schemas.base import Flags, Floats
from firedamp_forecaster.outlook.history import OBSERVED_SHARE, Hours

DAY, WEEK = 24, 168  # in hours
LEAST_CASES = WEEK
_OFFSET = 0.5  # under the logarithm, so that flicker near zero weighs little
_CAP = 2  # times the limit or the usual high, whichever is more. A gas test must not wreck the fit
_RIDGE = 2.0
_SMOOTHING = 0.17  # the scale of the logistic curve over each past error, in standard deviations
_OVERFIT_SHIFTS = 12  # a fit errs less on its own cases than on the next, the more so the fewer shifts it has seen
_LEAST_SPREAD = 0.03
_LEAST_CHANCE = 0.01
_PEAK_QUANTILES = np.array([0.1, 0.5, 0.9])
_RECENT, _RHYTHM = slice(0, 7), slice(7, 9)  # of the features


class Prediction(NamedTuple):
    """Each array has the site first, then each target. Only entries that are `known` mean anything."""

    chances: Floats
    peaks: Floats  # (series, 3): low, likely and high, as shares of the limit
    recent_effect: Floats  # on the log peak, of the last hours and days
    rhythm_effect: Floats  # of the same time on earlier days and weeks
    is_plausible: bool  # whether the last of the plans acts in the direction that physics allows


@dataclass(frozen=True)
class PlanInput:
    """Something that can be known beforehand, and of which more can only bring more gas."""

    past: Floats  # (features, hours)
    planned: Floats  # (features,)


class ShiftModel:
    def __init__(self, hours: Hours, lead: int, length: int, edges: Floats) -> None:
        """For a shift of `length` hours that begins `lead` hours after the last of `hours`.

        `edges` is the share of the limit from which each target reads the limit, as its meter rounds.
        """
        first = int(hours.observed.any(axis=0).argmax())
        self._cutting, self._pressure_hpa = hours.cutting[first:], hours.pressure_hpa[first:]
        self._length, self._reach = length, lead + length
        shares = hours.peaks[:, first:] / edges[:, None]
        shares = np.where(hours.observed[:, first:] | (shares >= 1), shares, np.nan)
        highest = np.fmax.reduce(shares)
        shares = np.vstack([np.where(np.isnan(shares).any(axis=0) & (highest < 1), np.nan, highest), shares])
        self._edges = np.append(1, edges)[:, None]
        self._one_target = len(edges) == 1

        usual_high = np.sort(np.nan_to_num(shares))[:, [shares.shape[1] * 9 // 10]]
        logs = np.log(shares.clip(0, _CAP * np.maximum(usual_high, 1)) + _OFFSET)
        mean, peak = _Trailing(logs), _trailing_peak(logs, length)
        mean_peak = _Trailing(peak)
        self._usual = usual = mean_peak.over(WEEK)
        departure = peak - usual
        weekly, daily = _seasonal(departure, WEEK, 8), _seasonal(departure, DAY, 14)
        recent = [logs, mean.over(3), mean.over(length), mean.over(DAY), peak, *map(mean_peak.over, (DAY, 3 * DAY))]
        recent[0] = np.where(np.isnan(logs), recent[1], logs)
        rhythm = [_lag(weekly, -self._reach % WEEK), _lag(daily, -self._reach % DAY), _lag(weekly, WEEK)]
        self._features = np.stack([*(it - usual for it in recent), *rhythm, np.ones_like(usual)])
        self._features[np.isnan(self._features)] = 0

        seen = mean.count(length)
        fresh = (mean.count(min(3, length)) > 0) & (2 * seen >= length)
        self._outcomes = _lead(np.where(seen >= OBSERVED_SHARE * length, peak, np.nan), self._reach) - usual
        self._is_case = fresh & ~np.isnan(self._outcomes)
        self.fresh: Flags = fresh[:, -1]
        self.cases = self._is_case.sum(axis=1)
        self.known: Flags = self.fresh & (self.cases >= LEAST_CASES)
        self.known[0] &= self.known[1:].all()
        self.usual_peaks, self.last_peaks = self._shares(np.column_stack([usual[:, -1], peak[:, -1]])).T

    def cutting(self, hours: float) -> PlanInput | None:
        """None if the history cannot show what cutting does."""
        trailing = _Trailing(self._cutting[None])
        before = np.vstack([trailing.over(span) for span in (self._length, DAY, WEEK)])
        return self._input(_lead(before[0], self._reach), hours / self._length, before)

    def pressure(self, change_hpa: float) -> PlanInput | None:
        series = self._pressure_hpa / 10  # tens of hPa vary about as much as the other features
        fall = _lead(series, self._reach - self._length) - _lead(series, self._reach)
        return self._input(fall, -change_hpa / 10, np.zeros((1, len(series))))

    def _input(self, coming: Floats, planned: float, before: Floats) -> PlanInput | None:
        past = coming - before
        usable = ~np.isnan(past).any(axis=0)
        enough = ((self._is_case & usable).sum(axis=1) >= LEAST_CASES)[self.known].all()
        if not (self.known.any() and enough and np.ptp(coming[usable]) > 0) or np.isnan(before[:, -1]).any():
            return None
        return PlanInput(past, np.clip(planned, coming[usable].min(), coming[usable].max()) - before[:, -1])

    def predict(self, *plans: PlanInput) -> Prediction:
        features, is_case = self._features, self._is_case
        for plan in plans:
            added = np.column_stack([plan.past[:, :-1], plan.planned])
            is_case = is_case & ~np.isnan(added).any(axis=0)
            features = np.vstack([features, np.repeat(np.nan_to_num(added)[:, None], len(is_case), axis=1)])
        fitted = is_case[int(self._one_target) :]  # with one target, the site is the same series
        inputs = (features[:, -len(fitted) :] * fitted).reshape(len(features), -1)
        outcomes = np.where(fitted, self._outcomes[-len(fitted) :], 0).ravel()
        weights = np.linalg.solve(inputs @ inputs.T + _RIDGE * np.eye(len(features)), inputs @ outcomes)
        expected = np.tensordot(weights, features, 1)

        chances, peaks = np.zeros(len(is_case)), np.zeros((len(is_case), 3))
        for row in np.flatnonzero(self.known & is_case.any(axis=1)):
            errors = np.sort((self._outcomes[row] - expected[row])[is_case[row]])
            errors *= (1 + _OVERFIT_SHIFTS * self._length / len(errors)) ** 0.5
            possible = self._usual[row, -1] + expected[row, -1] + errors
            scale = _SMOOTHING * max(errors.std(), _LEAST_SPREAD)
            chances[row] = (1 + np.tanh((possible - np.log(1 + _OFFSET)) / (2 * scale)).mean()) / 2
            peaks[row] = possible[(_PEAK_QUANTILES * len(possible)).astype(int)]
        chances[0] = np.clip(chances[0], chances[1:].max(), chances[1:].sum())  # as for any of several
        effects = weights[:, None] * features[:, :, -1]
        return Prediction(
            chances.clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE),
            self._shares(peaks),
            effects[_RECENT].sum(axis=0),
            effects[_RHYTHM].sum(axis=0),
            not plans or bool(weights[-len(plans[-1].planned) :].sum() > 0),
        )

    def _shares(self, logs: Floats) -> Floats:
        shares: Floats = np.maximum(np.exp(logs) - _OFFSET, 0) * self._edges
        return shares


class _Trailing:
    """Means of the known values over the last hours, at each hour."""

    def __init__(self, series: Floats) -> None:
        self._totals = _with_counts(series).cumsum(axis=-1)

    def count(self, span: int) -> Floats:
        counts: Floats = self._totals[1] - _lag(self._totals[1], span)
        return counts

    def over(self, span: int) -> Floats:
        total, count = self._totals - _lag(self._totals, span)
        means: Floats = total / np.where(count, count, np.nan)
        return means


def _with_counts(series: Floats) -> Floats:
    known = ~np.isnan(series)
    return np.stack([np.where(known, series, 0), known])


def _trailing_peak(series: Floats, span: int) -> Floats:
    peak = series.copy()
    for back in range(1, span):
        np.fmax(peak[:, back:], series[:, :-back], out=peak[:, back:])
    return peak


def _seasonal(series: Floats, period: int, count: int) -> Floats:
    """The mean of each hour and of the same hour in earlier periods, shrunk towards zero while there are few."""
    once = _with_counts(series)
    totals = once.copy()
    for back in range(period, period * count, period):
        totals[..., back:] += once[..., :-back]
    means: Floats = totals[0] / (totals[1] + 1)
    return means


def _lag(series: Floats, hours: int) -> Floats:
    lagged = np.zeros_like(series)
    lagged[..., hours:] = series[..., : -hours or None]
    return lagged


def _lead(series: Floats, hours: int) -> Floats:
    led = np.full_like(series, np.nan)
    led[..., : -hours or None] = series[..., hours:]
    return led
