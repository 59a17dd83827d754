"""The lowest reading of a trailing span of time."""

import msgspec
import numpy as np

from firedamp.schemas.base import Floats, Ints


class TrailingLow(msgspec.Struct):
    """It keeps only the readings that are lower than all later ones, since no other can be the lowest again."""

    times_ms: Ints = msgspec.field(default_factory=lambda: np.empty(0, np.int64))
    levels: Floats = msgspec.field(default_factory=lambda: np.empty(0))

    def update(self, times_ms: Ints, levels: Floats, span_ms: int) -> Floats:
        """For each new reading, the lowest from `span_ms` before it up to itself."""
        if not len(times_ms):
            return levels
        all_ms, lows = np.append(self.times_ms, times_ms), np.append(self.levels, levels)
        firsts, ends = all_ms.searchsorted(times_ms - span_ms), np.arange(len(self.times_ms), len(all_ms)) + 1

        later = np.append(np.minimum.accumulate(lows[::-1])[::-1][1:], np.inf)
        kept = (lows < later) & (all_ms >= times_ms[-1] - span_ms)
        self.times_ms, self.levels = all_ms[kept], lows[kept]

        # `lows` is the lowest of each run of `width` readings. Two such runs cover any span of under twice that.
        lowest, counts, width = np.empty(len(times_ms)), ends - firsts, 1
        while width <= counts.max():
            fitting = np.flatnonzero((width <= counts) & (counts < 2 * width))
            lowest[fitting] = np.minimum(lows[firsts[fitting]], lows[ends[fitting] - width])
            lows, width = np.minimum(lows[:-width], lows[width:]), 2 * width
        return lowest
