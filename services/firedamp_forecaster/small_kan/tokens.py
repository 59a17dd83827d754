"""The network's input: a token for each sensor, in units that grow as the face gets busier."""

from dataclasses import dataclass

import numpy as np

from firedamp.schemas.base import Floats
from firedamp_forecaster.features import typical_change_of
from firedamp_forecaster.learner import GROWTH
from firedamp_forecaster.recent import RecentWindows, windows

_LAGS = range(1, 13)
# In full, the networks did worse on days unlike those that they were fitted to.
_MOST_TRUST = 0.65
_LARGEST_LEVEL = 3  # in standard deviations. The network has seen nothing beyond that.


@dataclass(frozen=True)
class Scales:
    """What was usual in the training data. The first three are (sensors, 1)."""

    change: Floats  # the size of one minute's change
    centre: Floats
    level_gain: Floats  # 1 over the standard deviation, or 0 where the level is hidden
    target_change: Floats  # (1,): the mean of `typical_change_of`

    @classmethod
    def fit(cls, recent: RecentWindows) -> "Scales":
        resolution = np.array([[recent.site.sensors[name].resolution or 0] for name in recent.sensors])
        parts = [(piece.means[0], piece.volatility[0], typical_change_of(piece)) for piece in recent.pieces()]
        levels, changes, typical = (np.concatenate(series, axis=-1) for series in zip(*parts, strict=True))
        present = np.isfinite(levels[0])
        change = np.maximum(changes[:, present].mean(axis=1, keepdims=True), 0.3 * resolution) + 1e-6
        centre, deviation = (statistic(levels, axis=1, keepdims=True) for statistic in (np.nanmean, np.nanstd))
        # The level of a barometer or a fan would only tell the network which day of its training it is.
        has_level = [[recent.site.sensors[name].subsystem in ("methane", "operation")] for name in recent.sensors]
        return cls(change, centre, has_level / (deviation + change), typical[present].mean(keepdims=True))

    def tokens(self, recent: RecentWindows) -> Floats:
        """(minutes, sensors, features): raw minutes and longer means less the last minute, volatility, and level."""
        last = recent.means[0]
        volatility = (recent.volatility[windows(4, 16, 64)] / self.change + 0.5) / 1.5  # 1 where it is as usual
        lags = [recent.clipped[:, -len(recent) - lag : -lag] - last for lag in _LAGS]
        moves = np.concatenate([lags, -recent.moves[windows(1, 16, 32, 64, 128)]])
        unit = 2 * self.change * np.sqrt(volatility[:2].mean(axis=0))
        level = ((last - self.centre) * self.level_gain).clip(-_LARGEST_LEVEL, _LARGEST_LEVEL)
        tokens: Floats = np.nan_to_num(np.concatenate([np.arcsinh(moves / unit), np.log(volatility), [level]])).T
        return tokens

    def output_units(self, recent: RecentWindows) -> Floats:
        """(STEPS, minutes): the change in gas that an output of 1 stands for."""
        units: Floats = 2 * np.sqrt(self.target_change * typical_change_of(recent)) * GROWTH
        return units

    def expected_change(self, recent: RecentWindows, outputs: Floats) -> Floats:
        """(STEPS, minutes), from the networks' outputs, (minutes, STEPS).

        They count for less as the gas gets stiller than usual. Otherwise networks that have seen only working days
        would forecast a return to the working level all through a weekend.
        """
        activity = np.minimum(recent.volatility[windows(64), 0] / self.change[0], 1)
        change: Floats = _MOST_TRUST * activity * outputs.T * self.output_units(recent)
        return change
