"""Small operations on arrays with a row per sensor."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from firedamp.schemas.base import Flags, Floats, Ints

ArrayT = TypeVar("ArrayT", bound=np.ndarray[Any, Any])


def any_row(flags: Flags) -> Flags:
    """Whether each column has a True."""
    found: Flags = np.logical_or.reduce(flags, axis=0)
    return found


def any_column(flags: Flags) -> Flags:
    """Whether each row has a True."""
    found: Flags = np.logical_or.reduce(flags, axis=1)
    return found


def previous(series: ArrayT, first: float) -> ArrayT:
    """What came before each item. With it, a difference costs a fraction of `np.diff(prepend=...)` on short blocks."""
    shifted: ArrayT = np.empty_like(series)
    shifted[:1], shifted[1:] = first, series[:-1]
    return shifted


def mean_per_group(series: Floats, firsts: Ints) -> Floats:
    """Of the known values in each group of columns, given the first column of each. NaN for a group with none."""
    known = ~np.isnan(series)
    counts = np.add.reduceat(known, firsts, axis=1, dtype=float)
    means: Floats = np.add.reduceat(np.where(known, series, 0), firsts, axis=1) / np.where(counts, counts, np.nan)
    return means


def latest_index(flags: Flags) -> Ints:
    """For each position along the last axis, that of the latest True so far, or -1."""
    return np.maximum.accumulate(np.where(flags, np.arange(flags.shape[-1]), -1), axis=-1)


def latest_ms(times_ms: Ints, flags: Flags, before_ms: int) -> Ints:
    """At each time, that of the latest True so far, or the earlier time `before_ms`."""
    return np.maximum.accumulate(np.where(flags, times_ms, before_ms))


def last_true(flags: Flags) -> tuple[Ints, Ints]:
    """The rows that have a True, and the column of the last one in each."""
    rows, columns = np.arange(len(flags)), np.full(len(flags), flags.shape[1] - 1)
    (earlier,) = (~flags[:, -1]).nonzero()
    if not len(earlier):
        return rows, columns
    columns[earlier] -= flags[earlier, ::-1].argmax(axis=1)
    found = flags[rows, columns]
    return rows[found], columns[found]


def realign(array: ArrayT, old: Sequence[str], new: Sequence[str], fill: float) -> ArrayT:
    """Reorder rows from one list of sensors to another. A new sensor's row is `fill`."""
    rows = {name: row for row, name in enumerate(old)}
    padded = np.concatenate([array, np.full((1, *array.shape[1:]), fill, array.dtype)])
    aligned: ArrayT = padded[[rows.get(name, -1) for name in new]]  # type: ignore[assignment]
    return aligned
