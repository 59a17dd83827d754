"""Choosing between readings of one sensor at one time, so that a duplicate never hides gas."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from firedamp.schemas.base import Codes, Floats, Ints
from firedamp.schemas.blocks import join
from firedamp.schemas.frames import Frames, Quality
from firedamp.series.limits import LimitTable


def choose_readings(limits: LimitTable, times_ms: Ints, rows: Ints, values: Floats, quality: Codes) -> Ints:
    """Of cleaned readings, the index of the one to keep for each time and sensor. Their order does not matter.

    The one furthest past a limit is kept. If none is past one, it is the best in quality, then the nearest to a limit.
    """
    severity, excess = compare_with_limits(limits, rows, values)
    order = np.lexsort((values, excess, -quality, np.where(severity, excess, 0), severity, rows, times_ms))
    is_last = np.append((np.diff(times_ms[order]) != 0) | (np.diff(rows[order]) != 0), True)
    chosen: Ints = order[is_last[: len(order)]]
    return chosen


def compare_with_limits(limits: LimitTable, rows: Ints, values: Floats) -> tuple[Ints, Floats]:
    """How many of its warning and alarm limits each reading has reached, and its excess over the warning limit."""
    severity, excess = np.zeros(len(values), np.int64), np.full(len(values), -np.inf)
    for sign in (1, -1):
        one_way = np.flatnonzero(limits.sign == sign)
        limit_of_row = np.full(max(rows.max(initial=0), limits.rows.max(initial=0)) + 1, -1)
        limit_of_row[limits.rows[one_way]] = one_way
        cells = np.flatnonzero(limit_of_row[rows] >= 0)
        own, levels = limit_of_row[rows[cells]], sign * values[cells]
        levels[values[cells] < limits.fault_codes_below[own, 0]] = np.nan
        severity[cells] += (levels >= limits.warning[own, 0]).astype(int) + (levels >= limits.alarm[own, 0])
        excess[cells] = np.fmax(excess[cells], levels - limits.warning[own, 0])
    return severity, excess


def is_increasing(times_ms: Ints) -> bool:
    return len(times_ms) < 2 or bool((times_ms[1:] > times_ms[:-1]).all())


def merge_frames(parts: Sequence[Frames], limits: LimitTable) -> Frames:
    """One frame for each time, in order."""
    frames = join(parts)
    if is_increasing(frames.times_ms):
        return frames
    times_ms, places = np.unique(frames.times_ms, return_inverse=True)
    cells = rows, columns = np.nonzero(frames.quality != Quality.MISSING.value)
    if len(np.unique(places[columns] * len(frames.sensors) + rows)) < len(rows):
        kept = choose_readings(limits, places[columns], rows, frames.values[cells], frames.quality[cells])
        cells = rows, columns = rows[kept], columns[kept]
    values = np.full((len(frames.sensors), len(times_ms)), np.nan)
    quality = np.full(values.shape, Quality.MISSING.value, np.int8)
    values[rows, places[columns]], quality[rows, places[columns]] = frames.values[cells], frames.quality[cells]
    return replace(frames, times_ms=times_ms, values=values, quality=quality)
