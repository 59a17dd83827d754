"""A flag with an off-delay: it comes on at once, and goes off only after it has been calm for that long."""

from collections.abc import Iterable
from itertools import pairwise

import msgspec
import numpy as np

from firedamp.schemas.base import LONG_AGO_MS, Flags, Ints


class Latch(msgspec.Struct):
    on: bool = False
    calm_since_ms: int | None = None
    last_ms: int = LONG_AGO_MS

    def update(self, times_ms: Ints, rise: Flags, calm: Flags, off_delay_ms: int, max_gap_ms: int) -> Flags:
        """Whether it is on at each time. A gap over `max_gap_ms` starts the spell again: unseen time is not calm."""
        on = np.zeros(len(times_ms), bool)
        if not len(times_ms) or not (self.on or rise.any()):
            return on
        since_ms = self.calm_since_ms if abs(int(times_ms[0]) - self.last_ms) <= max_gap_ms else None
        for first, end in _spells(times_ms, rise, calm, max_gap_ms):
            falls = end
            self.on = self.on or bool(rise[first])
            if self.on and calm[first] and not rise[first]:
                since_ms = int(times_ms[first]) if first or since_ms is None else since_ms
                falls = min(end, max(first, int(times_ms.searchsorted(since_ms + off_delay_ms))))
            else:
                since_ms = None
            on[first:falls] = self.on
            self.on = self.on and falls == end
        self.last_ms, self.calm_since_ms = int(times_ms[-1]), since_ms if self.on else None
        return on

    def force_on(self) -> None:
        self.on, self.calm_since_ms = True, None


def _spells(times_ms: Ints, rise: Flags, calm: Flags, max_gap_ms: int) -> Iterable[tuple[int, int]]:
    """The first and the end of each run of frames in which nothing changes. There are few."""
    if len(times_ms) == 1:
        return [(0, 1)]
    calm = calm & ~rise
    breaks = (rise[1:] != rise[:-1]) | (calm[1:] != calm[:-1]) | (times_ms[1:] - times_ms[:-1] > max_gap_ms)
    return pairwise([0, *(np.flatnonzero(breaks) + 1).tolist(), len(times_ms)])
