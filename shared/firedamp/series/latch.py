"""A condition that comes on at once and goes off only after a calm spell."""

import msgspec
import numpy as np

from firedamp.schemas.base import LONG_AGO_MS, Flags, Ints
from firedamp.series.arrays import latest_index


class Latch(msgspec.Struct):
    on: bool = False
    calm_since_ms: int | None = None
    last_ms: int = LONG_AGO_MS

    def follow(self, times_ms: Ints, rise: Flags, calm: Flags, off_delay_ms: int, max_gap_ms: int) -> Flags:
        """Whether it is on at each time. A gap over `max_gap_ms` starts the spell again: unseen time is not calm."""
        if not len(times_ms) or not (self.on or rise.any()):
            return np.zeros(len(times_ms), bool)
        calm = calm & ~rise
        was_calm = np.concatenate([[self.calm_since_ms is not None], calm[:-1]])
        begins = calm & ~(was_calm & (np.diff(times_ms, prepend=self.last_ms) <= max_gap_ms))
        since_ms = np.append(times_ms, self.calm_since_ms or 0)[latest_index(begins)]
        fall = calm & (times_ms - since_ms >= off_delay_ms)
        on: Flags = np.append(rise, self.on)[latest_index(rise | fall)]
        self.on, self.last_ms = bool(on[-1]), int(times_ms[-1])
        self.calm_since_ms = int(since_ms[-1]) if self.on and calm[-1] else None
        return on

    def force_on(self) -> None:
        self.on, self.calm_since_ms = True, None
