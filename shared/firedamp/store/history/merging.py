"""Adding frames to stored ones without changing a stored value."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from firedamp.schemas.base import Flags
from firedamp.schemas.frames import Quality
from firedamp.store.history.block import SeriesBlock, concatenate, repeat_over_runs, run_starts


class MergeResult(NamedTuple):
    whole: SeriesBlock
    added: SeriesBlock  # the cells that were not there before
    refused: SeriesBlock  # values that differ from the one kept for their sensor and time; its times may repeat


def merge(stored: Sequence[SeriesBlock], arrived: Sequence[SeriesBlock]) -> MergeResult:
    """For each sensor and time the first value wins. Any that was sent is better than an unreadable or filled one."""
    frames = concatenate([*stored, *arrived])
    stored_count = sum(len(block.times_ms) for block in stored)
    if (np.diff(frames.times_ms) > 0).all():
        return MergeResult(frames, frames.take(slice(stored_count, None)), frames.take(slice(0)))

    order = np.argsort(frames.times_ms, kind="stable")
    frames, count = frames.take(order), len(order)
    starts = run_starts(frames.times_ms)
    values, quality = frames.cells
    has_value = frames.sent & (quality < Quality.UNREADABLE.value)
    rank = np.where(has_value, 0, np.where(np.isnan(quality), 2, 1))
    winners = np.minimum.reduceat(rank * count + np.arange(count), starts, axis=-1) % count
    whole = SeriesBlock(
        frames.sensors, frames.times_ms[starts], np.take_along_axis(frames.cells, winners[None], axis=-1)
    )
    differs = has_value & (values != repeat_over_runs(whole.cells[0], starts, count))
    return MergeResult(whole, _cells_where(whole, order[winners] >= stored_count), _cells_where(frames, differs))


def _cells_where(block: SeriesBlock, chosen: Flags) -> SeriesBlock:
    return block._replace(cells=np.where(chosen, block.cells, np.nan)).take(np.flatnonzero(chosen.any(axis=0)))
