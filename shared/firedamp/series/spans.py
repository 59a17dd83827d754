"""Readings past a limit, merged into spans: the one rule behind both exceedances and events."""

from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import pairwise
from typing import NamedTuple

import msgspec
import numpy as np

from firedamp.schemas.base import LONG_AGO_MS, Flags, Floats, Ints
from firedamp.series.arrays import previous

# A span that merely goes on is reported this often, so that a long one does not send a message per reading.
_PROGRESS_EVERY_MS = 30_000


class LimitSpan(msgspec.Struct, frozen=True):
    start_ms: int
    end_ms: int
    peak: float
    peak_ms: int
    marks: tuple[str, ...]  # what has been true of any of its readings, in order of first appearance

    @property
    def stamp(self) -> str:
        """The start, for use in an id."""
        seconds, milliseconds = divmod(self.start_ms, 1000)
        return f"{datetime.fromtimestamp(seconds, UTC):%Y%m%dT%H%M%S}{f'.{milliseconds:03}' if milliseconds else ''}Z"


class SpanChange(NamedTuple):
    at_ms: int
    span: LimitSpan
    ongoing: bool


class SpanTracker(msgspec.Struct):
    current: LimitSpan | None = None

    def extend(
        self, times_ms: Ints, past_ms: Ints, levels: Floats, marks: dict[str, Flags], gap_ms: int
    ) -> Iterator[SpanChange]:
        """Of the frames at `times_ms`, those at `past_ms` are past the limit, and have levels and marks.

        One that is `gap_ms` or more after the one before starts a new span.
        """
        firsts = np.flatnonzero(past_ms - previous(past_ms, LONG_AGO_MS) >= gap_ms).tolist()
        for first, end in pairwise([*firsts, len(past_ms)]):
            part = slice(first, end)
            yield from self._close_by(times_ms, past_ms[first], gap_ms)
            yield from self._extend(past_ms[part], levels[part], {name: mark[part] for name, mark in marks.items()})
        yield from self._close_by(times_ms, times_ms[-1], gap_ms)

    def close(self) -> Iterator[SpanChange]:
        if span := self.current:
            self.current = None
            yield SpanChange(span.end_ms, span, ongoing=False)

    def _close_by(self, times_ms: Ints, now_ms: int, gap_ms: int) -> Iterator[SpanChange]:
        if (span := self.current) and now_ms >= span.end_ms + gap_ms:
            self.current = None
            yield SpanChange(int(times_ms[np.searchsorted(times_ms, span.end_ms + gap_ms)]), span, ongoing=False)

    def _extend(self, times_ms: Ints, levels: Floats, marks: dict[str, Flags]) -> Iterator[SpanChange]:
        span = self.current or LimitSpan(int(times_ms[0]), int(times_ms[0]), -np.inf, 0, ())
        new_marks = {name: int(mark.argmax()) for name, mark in marks.items() if name not in span.marks and mark.any()}
        higher = levels > np.maximum.accumulate(previous(levels, span.peak))
        notable = higher | (times_ms // _PROGRESS_EVERY_MS > previous(times_ms, span.end_ms) // _PROGRESS_EVERY_MS)
        notable[list(new_marks.values())] = True
        for index in np.flatnonzero(notable).tolist():
            at_ms = int(times_ms[index])
            peak, peak_ms = (float(levels[index]), at_ms) if higher[index] else (span.peak, span.peak_ms)
            added = tuple(name for name, first in new_marks.items() if first == index)
            span = LimitSpan(span.start_ms, at_ms, peak, peak_ms, span.marks + added)
            yield SpanChange(at_ms, span, ongoing=True)
        self.current = msgspec.structs.replace(span, end_ms=int(times_ms[-1]))
