"""How long a sensor was at each limit. A reading lasts until the sensor's next, or until the sensor is silent."""

from typing import NamedTuple, Self

import msgspec
import numpy as np

from firedamp.schemas.base import LONG_AGO_MS, Flags, Ints

_LULL_MS = 30_000
_NEVER_MS = -LONG_AGO_MS


class ExceedingReadings(NamedTuple):
    times_ms: Ints
    until_ms: Ints
    at_alarm: Flags

    @classmethod
    def among(cls, sent_ms: Ints, times_ms: Ints, at_alarm: Flags, silent_after_ms: int, last_lasts_ms: int) -> Self:
        """`sent_ms` are the times of all the sensor's readings, of which the last lasts for `last_lasts_ms`."""
        next_ms = np.append(sent_ms[1:], sent_ms[-1:] + last_lasts_ms)[sent_ms.searchsorted(times_ms)]
        return cls(times_ms, np.minimum(next_ms, times_ms + silent_after_ms), at_alarm)


class LimitTimer(msgspec.Struct):
    """The totals of one row. Its last reading is kept apart, because a later block may cut that short."""

    warning_ms: int = 0
    alarm_ms: int = 0
    last_ms: int = LONG_AGO_MS
    last_until_ms: int = LONG_AGO_MS
    last_at_alarm: bool = False
    reported_ms: int = LONG_AGO_MS  # the last reading before the latest lull

    def end_last_by(self, sent_ms: Ints) -> None:
        if len(later_ms := sent_ms[sent_ms > self.last_ms]):
            self.last_until_ms = min(self.last_until_ms, int(later_ms[0]))

    def lasting(self, readings: ExceedingReadings, times_ms: Ints) -> Flags:
        """At which of these times an earlier reading past the limit still lasts."""
        until_ms = np.append(self.last_until_ms, readings.until_ms)
        return times_ms < until_ms[readings.times_ms.searchsorted(times_ms)]

    def lulls(self, readings: ExceedingReadings, times_ms: Ints) -> list[tuple[int, int]]:
        """The first of these times at which the gas has been gone for a while, each with its last reading's time."""
        past_ms = np.append(self.last_ms, readings.times_ms)
        at_ms = np.append(times_ms, _NEVER_MS)[times_ms.searchsorted(past_ms + _LULL_MS)]
        new = (at_ms < np.append(readings.times_ms, _NEVER_MS)) & (past_ms > self.reported_ms)
        return list(zip(at_ms[new].tolist(), past_ms[new].tolist(), strict=True))

    def add(self, readings: ExceedingReadings, start_ms: int, end_ms: int) -> None:
        """Count those from `start_ms` to `end_ms` that are not counted yet."""
        first, end = readings.times_ms.searchsorted([max(start_ms, self.last_ms + 1), end_ms + 1]).tolist()
        if first >= end:
            return
        self.warning_ms, self.alarm_ms = self.totals_ms(self.last_until_ms)
        whole = slice(first, end - 1)
        lasted_ms = readings.until_ms[whole] - readings.times_ms[whole]
        self.warning_ms += int(lasted_ms.sum())
        self.alarm_ms += int(lasted_ms[readings.at_alarm[whole]].sum())
        self.last_ms, self.last_until_ms = int(readings.times_ms[end - 1]), int(readings.until_ms[end - 1])
        self.last_at_alarm = bool(readings.at_alarm[end - 1])

    def totals_ms(self, at_ms: int) -> tuple[int, int]:
        """The time at or past the warning limit, and at or past the alarm limit, up to `at_ms`."""
        last_ms = max(min(self.last_until_ms, at_ms) - self.last_ms, 0)
        return self.warning_ms + last_ms, self.alarm_ms + last_ms * self.last_at_alarm
