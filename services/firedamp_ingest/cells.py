"""Choosing among the cells of frames. A cell is one sensor at one time."""

import numpy as np
from msgspec.structs import replace

from firedamp.schemas.base import Flags
from firedamp.schemas.blocks import take
from firedamp.schemas.frames import Frames, Quality
from firedamp.series.limits import LimitTable


def passing(frames: Frames, limits: LimitTable) -> Flags:
    """The cells that belong in the register."""
    cells = np.zeros(frames.values.shape, bool)
    limit_rows, columns = limits.exceeding(frames).nonzero()
    if len(columns):
        cells[limits.rows[limit_rows], columns] = True
    return cells


def only_cells(frames: Frames, cells: Flags) -> Frames:
    """The same frames, with every other cell missing."""
    values, quality = np.where(cells, frames.values, np.nan), np.where(cells, frames.quality, Quality.MISSING.value)
    return replace(frames, values=values, quality=quality)


def select(frames: Frames, cells: Flags) -> Frames | None:
    """Only these cells, in the frames that hold any."""
    cells = cells & (frames.quality != Quality.MISSING.value)
    return take(only_cells(frames, cells), cells.any(axis=0)) if cells.any() else None
