"""A whole stream as lows and highs per bucket, in bounded memory."""

import numpy as np

from firedamp.schemas.base import LONG_AGO_MS, Floats, Ints

_MAX_BUCKETS = 2048


class Overview:
    """Buckets double in length as the stream grows. One without frames is absent; one without values is NaN."""

    def __init__(self, names: tuple[str, ...], bucket_ms: int) -> None:
        self.names = names
        self.bucket_ms = bucket_ms
        self.times_ms: Ints = np.empty(0, np.int64)  # the start of each bucket
        self.lows: Floats = np.empty((len(names), 0))
        self.highs: Floats = np.empty((len(names), 0))

    def add(self, times_ms: Ints, values: Floats) -> None:
        first_ms = self.times_ms[0] if len(self.times_ms) else times_ms[0]
        while times_ms[-1] - first_ms > self.bucket_ms * _MAX_BUCKETS:
            self.bucket_ms *= 2
        times_ms, lows, highs = self._reduce(times_ms, values, values)
        self.times_ms, self.lows, self.highs = self._reduce(
            np.append(self.times_ms, times_ms), np.column_stack([self.lows, lows]), np.column_stack([self.highs, highs])
        )

    def _reduce(self, times_ms: Ints, lows: Floats, highs: Floats) -> tuple[Ints, Floats, Floats]:
        starts_ms = times_ms // self.bucket_ms * self.bucket_ms
        firsts = np.flatnonzero(np.diff(starts_ms, prepend=LONG_AGO_MS))
        return starts_ms[firsts], np.fmin.reduceat(lows, firsts, axis=1), np.fmax.reduceat(highs, firsts, axis=1)
