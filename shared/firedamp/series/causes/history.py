"""The last day of a site's readings, as means over minutes. Gaps take no room, so it outlasts an outage."""

from dataclasses import dataclass

import msgspec
import numpy as np

from firedamp.clock import MINUTE_MS
from firedamp.schemas.base import LONG_AGO_MS, Floats, Ints
from firedamp.series.arrays import mean_per_group, previous, realign
from firedamp.series.grid import GridFrames
from firedamp.site import Site

_STEPS_KEPT = 1440


class HistoryState(msgspec.Struct):
    ends_ms: Ints  # of each finished step
    means: Floats  # (sensors, steps), in single precision to keep checkpoints small
    open_ms: Ints  # the frames of the step that is not finished
    open_values: Floats
    confirmed_until_ms: dict[str, dict[str, int]] = {}  # by meter and source: links that passed by a wide margin


@dataclass(frozen=True)
class Past:
    """All that was known at one frame: the finished steps, and then that frame as the last column."""

    times_ms: Ints
    values: Floats
    step_ms: int
    confirmed_until_ms: dict[str, dict[str, int]]

    @property
    def now_ms(self) -> int:
        return int(self.times_ms[-1])

    def last(self, span_ms: int) -> slice:
        """The columns of that long, and at least of the step before now if there is no gap."""
        return slice(int(self.times_ms.searchsorted(self.now_ms - max(span_ms, self.step_ms))), None)


class History:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._step_ms = max(MINUTE_MS, site.interval_ms)

    def start(self) -> HistoryState:
        no_times, no_values = np.empty(0, np.int64), np.empty((len(self._site.names), 0))
        return HistoryState(no_times, no_values.astype(np.float32), no_times, no_values)

    def extend(self, state: HistoryState, grid: GridFrames) -> None:
        if not len(grid):
            return
        # The open step is finished on its own, so that a large block is never copied.
        times_ms, values = grid.times_ms, grid.values
        if len(state.open_ms):
            same = int(times_ms.searchsorted(self._end_of(int(state.open_ms[0])), "right"))
            state.open_ms = np.concatenate([state.open_ms, times_ms[:same]])
            state.open_values = np.concatenate([state.open_values, values[:, :same]], axis=1)
            times_ms, values = times_ms[same:], values[:, same:]
            if not len(times_ms):
                return
            self._finish(state, state.open_ms, state.open_values)
        last = int(times_ms.searchsorted(self._end_of(int(times_ms[-1])) - self._step_ms, "right"))
        if last:
            self._finish(state, times_ms[:last], values[:, :last])
        state.open_ms, state.open_values = times_ms[last:].copy(), values[:, last:].copy()

    def at(self, state: HistoryState, frame_ms: int, frame: Floats) -> Past:
        """`frame` holds the values of a frame that has been added, at or after the time given to `trim`."""
        end = int(state.ends_ms.searchsorted(frame_ms))
        steps = slice(max(0, end - _STEPS_KEPT), end)
        values = np.concatenate([state.means[:, steps], frame[:, None]], axis=1, dtype=float)
        return Past(np.append(state.ends_ms[steps], frame_ms), values, self._step_ms, state.confirmed_until_ms)

    def trim(self, state: HistoryState, earliest_frame_ms: int) -> None:
        if (first := int(state.ends_ms.searchsorted(earliest_frame_ms)) - _STEPS_KEPT) > 0:
            state.ends_ms, state.means = state.ends_ms[first:].copy(), state.means[:, first:].copy()

    def forget(self, state: HistoryState, sensor: str) -> None:
        """A meter that was moved or replaced has another normal, and other links."""
        if (row := self._site.rows.get(sensor)) is not None:
            state.means[row] = state.open_values[row] = np.nan
        state.confirmed_until_ms.pop(sensor, None)
        for sources in state.confirmed_until_ms.values():
            sources.pop(sensor, None)

    def adopt(self, state: HistoryState, before: Site) -> None:
        state.means = realign(state.means, before.names, self._site.names, np.nan)
        state.open_values = realign(state.open_values, before.names, self._site.names, np.nan)
        for name, sensor in before.sensors.items():
            if name not in self._site.sensors or sensor.unit != self._site.sensors[name].unit:
                self.forget(state, name)
        if max(MINUTE_MS, before.interval_ms) != self._step_ms:
            empty = self.start()
            state.ends_ms, state.means = empty.ends_ms, empty.means
            state.open_ms, state.open_values = empty.open_ms, empty.open_values

    def _end_of(self, frame_ms: int) -> int:
        return frame_ms + -frame_ms % self._step_ms

    def _finish(self, state: HistoryState, times_ms: Ints, values: Floats) -> None:
        ends_ms = times_ms + -times_ms % self._step_ms
        (firsts,) = (ends_ms != previous(ends_ms, LONG_AGO_MS)).nonzero()
        means = np.add.reduceat(values, firsts, axis=1) / np.diff(firsts, append=len(times_ms))
        if len(with_holes := np.flatnonzero(np.isnan(means).any(axis=1))):
            means[with_holes] = mean_per_group(values[with_holes], firsts)
        state.ends_ms = np.concatenate([state.ends_ms, ends_ms[firsts]])
        state.means = np.concatenate([state.means, means.astype(np.float32)], axis=1)
