"""Small operations on arrays with a row per sensor."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from firedamp.schemas.base import Flags, Ints

ArrayT = TypeVar("ArrayT", bound=np.ndarray[Any, Any])


def any_row(flags: Flags) -> Flags:
    """Whether each column has a True."""
    found: Flags = np.logical_or.reduce(flags, axis=0)
    return found


def latest_index(flags: Flags) -> Ints:
    """For each position along the last axis, that of the latest True so far, or -1."""
    return np.maximum.accumulate(np.where(flags, np.arange(flags.shape[-1]), -1), axis=-1)


def last_true(flags: Flags) -> tuple[Ints, Ints]:
    """The rows that have a True, and the column of the last one in each."""
    rows = np.arange(len(flags))
    columns = np.full(len(flags), flags.shape[1] - 1)
    if len(earlier := np.flatnonzero(~flags[:, -1])):
        columns[earlier] -= flags[earlier, ::-1].argmax(axis=1)
        rows = rows[flags[rows, columns]]
    return rows, columns[rows]


def realign(array: ArrayT, old: Sequence[str], new: Sequence[str], fill: float) -> ArrayT:
    """Reorder rows from one list of sensors to another. A new sensor's row is `fill`."""
    rows = {name: row for row, name in enumerate(old)}
    padded = np.concatenate([array, np.full((1, *array.shape[1:]), fill, array.dtype)])
    aligned: ArrayT = padded[[rows.get(name, -1) for name in new]]  # type: ignore[assignment]
    return aligned
