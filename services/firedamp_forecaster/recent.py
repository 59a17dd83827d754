"""The recent past of some sensors at each minute, as trailing windows that double in length."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from firedamp.schemas.base import Flags, Floats
from firedamp.site import Sensor, Site
from firedamp_forecaster.minutes import HISTORY, MINUTES_AT_ONCE, Minutes

WINDOWS = (1, 2, 4, 8, 16, 32, 64, 128)
PAST = HISTORY + 8  # the cap on a leap looks back a little further


def windows(*minutes: int) -> list[int]:
    """Where the windows of these lengths are, on the first axis of the arrays below."""
    return [WINDOWS.index(length) for length in minutes]


def _doubling(series: Floats, combine: np.ufunc, count: int) -> Floats:
    """(WINDOWS, sensors, count). Unlike a running sum, this is exactly the same wherever the series begins."""
    combined = [series[:, -count:]]
    for half in WINDOWS[:-1]:
        series = combine(series[:, half:], series[:, :-half])
        combined.append(series[:, -count:])
    return np.stack(combined)


def _window_means(series: Floats, count: int) -> Floats:
    present = np.isfinite(series)
    seen = _doubling(present.astype(float), np.add, count)
    return _doubling(np.where(present, series, 0), np.add, count) / np.where(seen > 0, seen, np.nan)


def reach(sensor: Sensor) -> float:
    """The size of a rise that matters: the warning limit, or for a methane meter without one, 1%."""
    if sensor.high_limit:
        return abs(sensor.high_limit.warning) or 1.0
    return sensor.from_percent(1.0) if sensor.subsystem == "methane" else np.inf


@dataclass(frozen=True)
class RecentWindows:
    site: Site
    sensors: tuple[str, ...]
    levels: Floats  # (sensors, PAST + minutes), NaN where stale
    latest: Floats  # (sensors, minutes)

    @classmethod
    def of(cls, site: Site, minutes: Minutes) -> "RecentWindows":
        """For the minutes of a whole export, before which nothing is known."""
        levels = np.pad(minutes.level, ((0, 0), (PAST, 0)), constant_values=np.nan)
        return cls(site, site.names, levels, minutes.latest)

    def __len__(self) -> int:
        return int(self.latest.shape[1])

    def only(self, sensors: Sequence[str]) -> "RecentWindows":
        rows = [self.sensors.index(name) for name in sensors]
        return RecentWindows(self.site, tuple(sensors), self.levels[rows], self.latest[rows])

    def between(self, start: int, end: int) -> "RecentWindows":
        return RecentWindows(self.site, self.sensors, self.levels[:, start : end + PAST], self.latest[:, start:end])

    def pieces(self) -> Iterator["RecentWindows"]:
        """Short enough that their windows take little memory."""
        return (self.between(start, start + MINUTES_AT_ONCE) for start in range(0, len(self), MINUTES_AT_ONCE))

    @property
    def level(self) -> Floats:
        return self.levels[:, PAST:]

    @cached_property
    def _ceiling(self) -> Floats:
        """The lowest value in eight minutes, plus the limit. Clipped there, a meter test weighs like a real spike."""
        low = self.levels
        for half in (1, 2, 4):
            low = np.fmin(low[:, half:], low[:, :-half])
        ceiling: Floats = low + np.array([[reach(self.site.sensors[name])] for name in self.sensors])
        return ceiling

    @cached_property
    def clipped(self) -> Floats:
        """(sensors, HISTORY + 1 + minutes): what features are made of. Forecasts start from the raw level."""
        return np.minimum(self.levels[:, -self._ceiling.shape[1] :], self._ceiling)

    @cached_property
    def unseen(self) -> Floats:
        """(WINDOWS, sensors, minutes): the share of each window without a level."""
        return _window_means(np.isnan(self.clipped).astype(float), len(self))

    @cached_property
    def leapt(self) -> Flags:
        """Whether the cap was reached in the last 32 minutes, which makes a minute unfit to learn from."""
        capped = self.levels[:, -self.clipped.shape[1] :] > self.clipped
        lately: Flags = _doubling(capped.astype(float), np.add, len(self))[WINDOWS.index(32)] > 0
        return lately

    @cached_property
    def means(self) -> Floats:
        """(WINDOWS, sensors, minutes). The first window is the minute itself."""
        return _window_means(self.clipped, len(self))

    @cached_property
    def volatility(self) -> Floats:
        """(WINDOWS, sensors, minutes): the mean size of a minute's change."""
        return np.nan_to_num(_window_means(np.abs(np.diff(self.clipped)), len(self)))

    @cached_property
    def moves(self) -> Floats:
        """(WINDOWS, sensors, minutes): the latest reading against its minute, then that minute against each window."""
        latest = np.minimum(self.latest, self._ceiling[:, -len(self) :])
        moves: Floats = np.concatenate([[latest - self.means[0]], self.means[0] - self.means[1:]])
        return np.nan_to_num(moves)

    def latest_against(self, *minutes: int) -> Floats:
        """(windows, sensors, minutes): the latest reading, less the mean of each of these windows of 2 or more."""
        moves: Floats = self.moves[0] + self.moves[windows(*minutes)]
        return moves
