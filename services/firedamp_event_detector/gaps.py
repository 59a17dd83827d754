"""The time that went unobserved."""

from collections.abc import Iterator

import msgspec
import numpy as np

from firedamp.schemas.base import LONG_AGO_MS, Floats, Ints
from firedamp.schemas.detections import Unobserved
from firedamp.schemas.frames import Frames
from firedamp.schemas.ingest import ReadingsLost
from firedamp.series.arrays import last_true, previous, realign
from firedamp.site import Site


class GapsState(msgspec.Struct):
    # Each sensor's last usable reading. Until there is one, the time is when watching began.
    seen_ms: Ints
    values: Floats
    last_ms: int | None = None


class GapFinder:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._silent_ms = np.array([site.silent_after_ms(name) for name in site.names])

    def start(self) -> GapsState:
        count = len(self._site.names)
        return GapsState(np.full(count, LONG_AGO_MS), np.full(count, np.nan))

    def detect(self, state: GapsState, frames: Frames) -> Iterator[tuple[int, Unobserved]]:
        times_ms, usable = frames.times_ms, frames.usable
        if state.last_ms is None:
            state.last_ms = state.seen_ms[:] = int(times_ms[0]) - self._site.interval_ms
        # Nearly always a sensor has plainly no gap, and only these few steps are run for it.
        longest_step_ms = (times_ms - previous(times_ms, state.last_ms)).max()
        longest_wait_ms = np.where(
            usable.all(axis=1), np.maximum(times_ms[0] - state.seen_ms, longest_step_ms), times_ms[-1] - state.seen_ms
        )
        for row in np.flatnonzero(longest_wait_ms > self._silent_ms).tolist():
            seen_ms = times_ms[usable[row]]
            before_ms = previous(seen_ms, state.seen_ms[row])
            for gap in np.flatnonzero(seen_ms - before_ms > self._silent_ms[row]):
                yield int(seen_ms[gap]), self._unobserved(row, before_ms[gap], seen_ms[gap])

        rows, last = last_true(usable)
        state.seen_ms[rows], state.values[rows] = times_ms[last], frames.values[rows, last]
        state.last_ms = int(times_ms[-1])

    def lose(self, lost: ReadingsLost) -> list[Unobserved]:
        end_ms = lost.end_ms + self._site.interval_ms
        return [Unobserved(sensor=name, start_ms=lost.start_ms, end_ms=end_ms, lost=True) for name in lost.sensors]

    def finish(self, state: GapsState) -> Iterator[tuple[int, Unobserved]]:
        if state.last_ms is None:
            return
        for row in np.flatnonzero((state.last_ms - state.seen_ms > self._silent_ms) | np.isnan(state.values)).tolist():
            yield state.last_ms, self._unobserved(row, state.seen_ms[row], state.last_ms + self._site.interval_ms)

    def adopt(self, state: GapsState, before: Site) -> None:
        state.seen_ms = realign(state.seen_ms, before.names, self._site.names, state.last_ms or LONG_AGO_MS)
        state.values = realign(state.values, before.names, self._site.names, np.nan)

    def _unobserved(self, row: int, seen_ms: int, end_ms: int) -> Unobserved:
        start_ms = min(seen_ms + self._site.interval_ms, end_ms)
        return Unobserved(sensor=self._site.names[row], start_ms=int(start_ms), end_ms=int(end_ms))
