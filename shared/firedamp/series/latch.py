"""A flag with an off-delay: it comes on at once, and goes off only after it has been calm for that long."""

import msgspec
import numpy as np

from firedamp.schemas.base import LONG_AGO_MS, Flags, Ints


class Latch(msgspec.Struct):
    on: bool = False
    calm_since_ms: int | None = None
    last_ms: int = LONG_AGO_MS

    def update(self, times_ms: Ints, rise: Flags, calm: Flags, off_delay_ms: int, max_gap_ms: int) -> Flags:
        """Whether it is on at each time. A gap over `max_gap_ms` starts the spell again: unseen time is not calm."""
        if not len(times_ms) or not (self.on or rise.any()):
            return np.zeros(len(times_ms), bool)
        # The work is done on spells in which nothing changes, of which there are few.
        calm, unbroken = calm & ~rise, abs(times_ms[0] - self.last_ms) <= max_gap_ms
        breaks = (rise[1:] != rise[:-1]) | (calm[1:] != calm[:-1]) | (times_ms[1:] - times_ms[:-1] > max_gap_ms)
        bounds = np.concatenate([[0], np.flatnonzero(breaks) + 1, [len(times_ms)]])
        firsts, ends = bounds[:-1], bounds[1:]
        since_ms = times_ms[firsts]
        if self.calm_since_ms is not None and unbroken:
            since_ms[0] = self.calm_since_ms
        falls = np.maximum(times_ms.searchsorted(since_ms + off_delay_ms), firsts)
        switched = rise[firsts] | (calm[firsts] & (falls < ends))
        at = np.concatenate([[0], np.where(rise[firsts], firsts, falls)[switched], [len(times_ms)]])
        on: Flags = np.repeat(np.concatenate([[self.on], rise[firsts][switched]]), at[1:] - at[:-1])
        self.on, self.last_ms = bool(on[-1]), int(times_ms[-1])
        self.calm_since_ms = int(since_ms[-1]) if self.on and calm[-1] else None
        return on

    def force_on(self) -> None:
        self.on, self.calm_since_ms = True, None
