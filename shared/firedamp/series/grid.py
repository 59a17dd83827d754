"""Scoring frames: raw readings put on a regular grid that starts at the first of them.

The frame at t holds each sensor's last usable value and its peak over (t - interval, t]. It is given out once a reading
at or after t has arrived. Short gaps are filled forward; long ones have no frames.
"""

import msgspec
import numpy as np

from firedamp.schemas.base import LONG_AGO_MS, Block, Flags, Floats, Ints
from firedamp.schemas.frames import Frames, Quality
from firedamp.series.arrays import last_true, latest_index, previous, realign
from firedamp.series.limits import LimitTable
from firedamp.site import Site


class GridFrames(Block, frozen=True, kw_only=True):
    values: Floats  # (sensors, frames), NaN where a sensor has been silent too long
    peaks: Floats


class ResamplerState(msgspec.Struct):
    last_ms: int | None  # of the latest raw frame
    frame_ms: int  # the grid time at or after it
    values: Floats  # the last usable value of each sensor
    seen_ms: Ints
    peaks: Floats  # so far in the frame that has not been given out


class Resampler:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._limits = LimitTable.of_all(site)
        self._hold_ms = np.array([site.silent_after_ms(name) for name in site.names])

    def start(self) -> ResamplerState:
        count = len(self._site.names)
        return ResamplerState(None, 0, np.full(count, np.nan), np.full(count, LONG_AGO_MS), np.full(count, np.nan))

    def adopt(self, state: ResamplerState, before: Site) -> None:
        state.values = realign(state.values, before.names, self._site.names, np.nan)
        state.peaks = realign(state.peaks, before.names, self._site.names, np.nan)
        state.seen_ms = realign(state.seen_ms, before.names, self._site.names, LONG_AGO_MS)
        if before.interval_ms != self._site.interval_ms and state.last_ms is not None:
            state.frame_ms = state.last_ms

    def resample(self, state: ResamplerState, frames: Frames) -> GridFrames:
        times_ms, interval_ms = frames.times_ms, self._site.interval_ms
        if state.last_ms is None:
            state.last_ms = state.frame_ms = int(times_ms[0]) - interval_ms
        usable = self._usable(frames)
        if state.last_ms == state.frame_ms and (times_ms - previous(times_ms, state.last_ms) == interval_ms).all():
            grid = self._resample_regular(state, frames, usable)
            state.frame_ms = int(times_ms[-1])
        else:
            grid = self._resample_irregular(state, frames, usable)
        rows, last = last_true(usable)
        state.values[rows], state.seen_ms[rows] = frames.values[rows, last], times_ms[last]
        state.last_ms = int(times_ms[-1])
        return grid

    def finish(self, state: ResamplerState) -> GridFrames:
        """The frame that the last readings fall in, if it has not been given out."""
        unfinished = state.last_ms not in (None, state.frame_ms)
        if unfinished:
            state.last_ms = state.frame_ms
        times_ms = np.array([state.frame_ms] if unfinished else [], np.int64)
        values = np.where(times_ms <= (state.seen_ms + self._hold_ms)[:, None], state.values[:, None], np.nan)
        return GridFrames(times_ms=times_ms, values=values, peaks=np.fmax(values, state.peaks[:, None]))

    def _usable(self, frames: Frames) -> Flags:
        """Gas that raises an alarm is scored too, even if it is marked bad or is beyond the meter's range."""
        usable, quality = frames.usable, frames.quality[self._limits.rows]
        if ((quality == Quality.BAD.value) | (quality == Quality.OUT_OF_RANGE.value)).any():
            gas = self._limits.alarming(frames) & self._limits.is_gas[:, None]
            for row, alarming in zip(self._limits.rows, gas, strict=True):
                usable[row] |= alarming
        return usable

    def _resample_regular(self, state: ResamplerState, frames: Frames, usable: Flags) -> GridFrames:
        values = frames.values
        if not usable.all():
            holes = np.flatnonzero(~usable)
            rows, columns = np.divmod(holes, len(frames))
            # A hole takes the value from just before its run of holes.
            starts_run = (columns == 0) | (holes - previous(holes, holes[0]) != 1)
            latest = columns[latest_index(starts_run)] - 1
            values = values.copy()
            values[rows, columns] = self._held(state, frames, rows, latest, frames.times_ms[columns])
        return GridFrames(times_ms=frames.times_ms, values=values, peaks=values)

    def _resample_irregular(self, state: ResamplerState, frames: Frames, usable: Flags) -> GridFrames:
        assert state.last_ms is not None
        raw_ms = np.concatenate([[state.last_ms], frames.times_ms])  # the first stands for what came before this block
        frame_of_ms = raw_ms + (state.frame_ms - raw_ms) % self._site.interval_ms
        times_ms = self._grid_times(raw_ms, frame_of_ms)

        due = frames.times_ms.searchsorted(times_ms, "right") - 1  # the last raw frame at or before each, or -1
        latest = latest_index(usable).take(due, axis=1)
        latest[:, : due.searchsorted(0)] = -1
        values = self._held(state, frames, np.arange(len(usable))[:, None], latest, times_ms)

        # A group is the raw frames that fall in one frame. The last may not be complete yet.
        (firsts,) = (frame_of_ms != previous(frame_of_ms, LONG_AGO_MS)).nonzero()
        readings = np.concatenate([state.peaks[:, None], frames.values], axis=1)
        readings[:, 1:][~usable] = np.nan
        highest, group_ms = np.fmax.reduceat(readings, firsts, axis=1), frame_of_ms[firsts]
        groups = group_ms.searchsorted(times_ms)
        peaks = highest.take(groups, axis=1)
        peaks[:, group_ms[groups] != times_ms] = np.nan  # a frame that is only filled forward has no group

        state.frame_ms = int(frame_of_ms[-1])
        state.peaks = np.where(state.frame_ms > raw_ms[-1], highest[:, -1], np.nan)
        return GridFrames(times_ms=times_ms, values=values, peaks=np.fmax(values, peaks, out=peaks))

    def _grid_times(self, raw_ms: Ints, frame_of_ms: Ints) -> Ints:
        """Each frame that has a reading, and those between two readings that are not too far apart."""
        interval_ms = self._site.interval_ms
        # How many frames each raw frame adds, ending with its own.
        counts = (frame_of_ms - previous(frame_of_ms, frame_of_ms[0] - interval_ms)) // interval_ms
        after_gap = raw_ms - previous(raw_ms, raw_ms[0]) > self._site.source_silent_after_ms
        counts[after_gap & (counts > 1)] = 1
        ends = counts.cumsum()
        back = ends.repeat(counts) - 1 - np.arange(ends[-1])
        times_ms = frame_of_ms.repeat(counts) - back * interval_ms
        due_ms: Ints = times_ms[(times_ms > raw_ms[0]) & (times_ms <= raw_ms[-1])]
        return due_ms

    def _held(self, state: ResamplerState, frames: Frames, rows: Ints, latest: Ints, times_ms: Ints) -> Floats:
        """The values at `latest`, where -1 means before this block, unless they are too old at `times_ms`."""
        values, seen_ms, earlier = frames.values[rows, latest], frames.times_ms[latest], latest < 0
        np.copyto(values, state.values[rows], where=earlier)
        np.copyto(seen_ms, state.seen_ms[rows], where=earlier)
        values[times_ms - seen_ms > self._hold_ms[rows]] = np.nan
        return values
