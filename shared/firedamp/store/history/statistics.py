"""Statistics of buckets of time, which combine exactly into those of longer buckets.

Their layers are the low, the high, the time of the high, the sum, the count and the highest marked value.
"""

import numpy as np

from firedamp.schemas.frames import Quality
from firedamp.store.history.block import SeriesBlock, repeat_over_runs, run_starts


def statistics_of(frames: SeriesBlock) -> SeriesBlock:
    """Each frame as a bucket of its own."""
    values, quality = frames.cells
    usable = quality < Quality.CALIBRATION.value
    good = np.where(usable, values, np.nan)
    marked = np.where(~usable & (quality < Quality.UNREADABLE.value), values, np.nan)
    times_ms = np.broadcast_to(frames.times_ms, good.shape)
    return frames._replace(cells=np.stack([good, good, times_ms, good, ~np.isnan(good), marked]))


def coarsen(statistics: SeriesBlock, width_ms: int, origin_ms: int = 0) -> SeriesBlock:
    """Combine buckets, given in any order, into ones that start a whole number of widths from the origin."""
    if not len(statistics.times_ms):
        return statistics
    if (np.diff(statistics.times_ms) < 0).any():
        statistics = statistics.take(np.argsort(statistics.times_ms, kind="stable"))
    numbers = (statistics.times_ms - origin_ms) // width_ms
    starts = run_starts(numbers)
    low, high, high_ms, total, count, marked = statistics.cells
    highest = np.fmax.reduceat(high, starts, axis=-1)
    at_highest = high == repeat_over_runs(highest, starts, len(numbers))
    counted = count > 0
    layers = [
        np.fmin.reduceat(low, starts, axis=-1),
        highest,
        np.fmin.reduceat(np.where(at_highest, high_ms, np.nan), starts, axis=-1),
        np.add.reduceat(np.where(counted, total, 0), starts, axis=-1),
        np.add.reduceat(np.where(counted, count, 0), starts, axis=-1),
        np.fmax.reduceat(marked, starts, axis=-1),
    ]
    return SeriesBlock(statistics.sensors, origin_ms + numbers[starts] * width_ms, np.stack(layers))
