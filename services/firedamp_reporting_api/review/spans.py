"""Arithmetic on spans of time. A span includes its start and excludes its end."""

from collections.abc import Iterable

import numpy as np

from firedamp.schemas.base import Flags, Floats, Ints


def joined(starts_ms: Ints, ends_ms: Ints) -> tuple[Ints, Ints]:
    """In order, with those that touch or overlap made one."""
    if not len(starts_ms):
        return starts_ms, ends_ms
    order = np.argsort(starts_ms, kind="stable")
    starts_ms, reached_ms = starts_ms[order], np.maximum.accumulate(ends_ms[order])
    apart: Flags = starts_ms[1:] > reached_ms[:-1]
    return starts_ms[np.append(True, apart)], reached_ms[np.append(apart, True)]


def as_arrays(spans: Iterable[tuple[int, int]]) -> tuple[Ints, Ints]:
    """Their starts and ends, joined."""
    starts_ms, ends_ms = np.array(list(spans), np.int64).reshape(-1, 2).T
    return joined(starts_ms, ends_ms)


def covered_ms(starts_ms: Ints, ends_ms: Ints, edges_ms: Ints) -> Floats:
    """How much of the time between each two successive edges these joined spans cover."""
    if not len(starts_ms):
        return np.zeros(len(edges_ms) - 1)
    begun = starts_ms.searchsorted(edges_ms)
    totals_ms = np.append(0, np.cumsum(ends_ms - starts_ms))[begun]
    still_to_come_ms = np.where(begun > 0, np.maximum(ends_ms[begun - 1] - edges_ms, 0), 0)
    covered: Floats = np.diff(totals_ms - still_to_come_ms).astype(float)
    return covered
