"""Choosing among the cells of frames. A cell is one sensor at one time."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from firedamp.schemas.base import Flags, Ints
from firedamp.schemas.blocks import join, take
from firedamp.schemas.frames import Frames, Quality
from firedamp.series.limits import LimitTable


def passing(frames: Frames, limits: LimitTable) -> Flags:
    """The cells that belong in the register."""
    cells = np.zeros(frames.values.shape, bool)
    limit_rows, columns = limits.exceeding(frames).nonzero()
    if len(columns):
        cells[limits.rows[limit_rows], columns] = True
    return cells


def is_increasing(times_ms: Ints) -> bool:
    return len(times_ms) < 2 or bool((times_ms[1:] > times_ms[:-1]).all())


def merge(parts: Sequence[Frames], limits: LimitTable) -> Frames:
    """One frame for each time, in order.

    Of rival readings for a cell, one past a limit wins, then the better quality, then the one nearer to danger.
    """
    frames = join(parts)
    times_ms = frames.times_ms
    if is_increasing(times_ms):
        return frames
    in_order = np.sort(times_ms)
    last_of_time = np.append(in_order[1:] > in_order[:-1], True)
    danger = np.full(frames.values.shape, -np.inf)
    np.fmax.at(danger, limits.rows, frames.values[limits.rows] * limits.sign - limits.warning)
    keys = danger, -frames.quality, passing(frames, limits), np.broadcast_to(times_ms, frames.values.shape)
    # The last key sorts first, so each time's winner comes last among its rivals.
    winners = np.lexsort(keys)[:, last_of_time]
    return replace(
        frames,
        times_ms=in_order[last_of_time],
        values=np.take_along_axis(frames.values, winners, 1),
        quality=np.take_along_axis(frames.quality, winners, 1),
    )


def only_cells(frames: Frames, cells: Flags) -> Frames:
    """The same frames, with every other cell missing."""
    values, quality = np.where(cells, frames.values, np.nan), np.where(cells, frames.quality, Quality.MISSING.value)
    return replace(frames, values=values, quality=quality)


def select(frames: Frames, cells: Flags) -> Frames | None:
    """Only these cells, in the frames that hold any."""
    cells = cells & (frames.quality != Quality.MISSING.value)
    return take(only_cells(frames, cells), cells.any(axis=0)) if cells.any() else None
