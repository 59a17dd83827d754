"""Readings aligned to whole minutes, the same way for training and live."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import msgspec
import numpy as np

from firedamp.schemas.base import LONG_AGO_MS, Block, Flags, Floats, Ints
from firedamp.schemas.blocks import take
from firedamp.schemas.forecasts import STEP_MS
from firedamp.schemas.frames import Frames, Quality
from firedamp.series.arrays import latest_index, realign
from firedamp.site import Site

HISTORY = 128  # minutes that a forecast looks back. A longer gap is cut to this, since no more of it can matter.
_LONGEST_HOLD_MS = 120 * STEP_MS
MINUTES_AT_ONCE = 8192
# Sums of whole millionths are exact, so a mean does not depend on where blocks are cut, and that of 1.3s is 1.3.
_PARTS = 1e6
_LARGEST = 1e12


class Minutes(Block, frozen=True, kw_only=True):
    """A column per minute, timed by its end, and a row per sensor."""

    observed: Floats  # the mean of the minute's usable readings
    level: Floats  # that mean, or else the latest reading; NaN once the sensor is stale
    latest: Floats  # the latest reading; NaN once stale
    heard: Flags  # (minutes,): false in a gap, after its first minute in which every sensor is stale


class OpenMinute(msgspec.Struct):
    sensors: tuple[str, ...]
    total: Floats
    count: Floats
    latest: Floats
    latest_ms: Ints
    held: Floats  # what a sensor that sends only changes still stands at
    frame_ms: int | None = None

    @classmethod
    def empty(cls, sensors: tuple[str, ...]) -> "OpenMinute":
        size = len(sensors)
        nothing = np.full(size, np.nan)
        return cls(sensors, np.zeros(size), np.zeros(size), nothing, np.full(size, LONG_AGO_MS), nothing.copy())

    def keep(self, names: Sequence[str], sensors: tuple[str, ...]) -> None:
        """Change to other sensors, where the present rows go by `names`. One that is not among them starts afresh."""
        blanks = {"total": 0, "count": 0, "latest": np.nan, "latest_ms": LONG_AGO_MS, "held": np.nan}
        for field, blank in blanks.items():
            setattr(self, field, realign(getattr(self, field), names, sensors, blank))
        self.sensors = sensors


class MinuteAligner:
    def __init__(self, site: Site, sensors: tuple[str, ...]) -> None:
        self.rows = np.array([site.rows[name] for name in sensors], int)
        self.changes_only = np.flatnonzero([site.sensors[name].changes_only for name in sensors])
        self.stale_after_ms = np.array([min(site.silent_after_ms(name), _LONGEST_HOLD_MS) for name in sensors], int)

    def add(self, state: OpenMinute, frames: Frames) -> Iterator[Minutes]:
        """The minutes that these frames complete, in pieces of bounded size."""
        if not len(frames):
            return
        if state.frame_ms is None:
            state.frame_ms = int(frames.times_ms[0])
        if frames.times_ms[-1] // STEP_MS == state.frame_ms // STEP_MS:
            self._fill(state, frames)
            return
        passed = np.diff(frames.times_ms // STEP_MS, prepend=state.frame_ms // STEP_MS).clip(0, HISTORY + 1)
        edges = np.flatnonzero(np.diff(passed.cumsum() // MINUTES_AT_ONCE)) + 1
        for start, end in pairwise([0, *edges, len(frames)]):
            if len(minutes := self._complete(state, take(frames, slice(start, end)), passed[start:end])):
                yield minutes

    def close(self, state: OpenMinute, site: Site) -> Iterator[Minutes]:
        """The minute that is still open at the end of a stream."""
        if state.frame_ms is not None:
            shape = len(site.names), 1
            end = Frames(
                times_ms=np.array([(state.frame_ms // STEP_MS + 1) * STEP_MS]),
                sensors=site.names,
                values=np.full(shape, np.nan),
                quality=np.full(shape, Quality.MISSING, np.int8),
            )
            yield from self.add(state, end)
            state.frame_ms = None

    def _readings(self, state: OpenMinute, frames: Frames) -> tuple[Floats, Flags]:
        """Values in millionths, 0 where there is none, and where there is one."""
        values, quality = frames.values[self.rows], frames.quality[self.rows]
        usable = quality <= Quality.UNCERTAIN.value
        for row in self.changes_only:
            sent = np.append(np.where(usable[row], values[row], np.nan), state.held[row])
            values[row] = sent[latest_index(quality[row] != Quality.MISSING.value)]
            usable[row], state.held[row] = np.isfinite(values[row]), values[row, -1]
        values[~usable] = 0
        values.clip(-_LARGEST, _LARGEST, out=values)
        values *= _PARTS
        return np.rint(values, out=values), usable

    def _fill(self, state: OpenMinute, frames: Frames) -> None:
        """For frames that complete no minute, which is nearly every live one."""
        values, usable = self._readings(state, frames)
        state.total += values.sum(axis=1)
        state.count += usable.sum(axis=1)
        rows, columns = usable.nonzero()  # in order of time, so the last of a row is the one that stays
        state.latest[rows], state.latest_ms[rows] = values[rows, columns], frames.times_ms[columns]
        state.frame_ms = int(frames.times_ms[-1])

    def _complete(self, state: OpenMinute, frames: Frames, passed: Ints) -> Minutes:
        """`passed` is the number of minutes that each frame completes."""
        values, usable = self._readings(state, frames)
        # A column for each minute, from the one that was open to the one that stays open. Those in a gap get no frame.
        starts = np.flatnonzero(np.append(True, passed[1:]))  # the first frame of each minute that has any
        columns = passed[starts].cumsum()
        shape = len(values), columns[-1] + 1
        total, count = np.zeros(shape), np.zeros(shape)
        total[:, columns] = np.add.reduceat(values, starts, axis=1)
        count[:, columns] = np.add.reduceat(usable, starts, axis=1, dtype=np.int32)
        total[:, 0] += state.total
        count[:, 0] += state.count

        # Each sensor's last usable frame by the end of each minute, or -1 if that was before these frames.
        numbered = usable * np.arange(1, len(frames) + 1, dtype=np.int32)
        last = np.full(shape, -1)
        last[:, columns] = np.maximum.reduceat(numbered, starts, axis=1) - 1
        last = np.maximum.accumulate(last, axis=1)
        latest = np.where(last < 0, state.latest[:, None], np.take_along_axis(values, last, axis=1))
        latest_ms = np.where(last < 0, state.latest_ms[:, None], frames.times_ms[last])

        # A gap may have been cut short, so each minute is timed from the last frame before it.
        before_ms = np.repeat(np.append(state.frame_ms or 0, frames.times_ms)[starts], passed[starts])
        into_gap = np.arange(columns[-1]) - np.repeat(columns - passed[starts], passed[starts])
        times_ms = (before_ms // STEP_MS + into_gap + 1) * STEP_MS
        fresh = times_ms - latest_ms[:, :-1] <= self.stale_after_ms[:, None]

        state.total, state.count = total[:, -1].copy(), count[:, -1].copy()
        state.latest, state.latest_ms = latest[:, -1].copy(), latest_ms[:, -1].copy()
        state.frame_ms = int(frames.times_ms[-1])
        observed = total[:, :-1] / np.where(count[:, :-1] > 0, count[:, :-1] * _PARTS, np.nan)
        latest = np.where(fresh, latest[:, :-1] / _PARTS, np.nan)
        return Minutes(
            times_ms=times_ms,
            observed=observed,
            level=np.where(fresh & np.isfinite(observed), observed, latest),
            latest=latest,
            heard=times_ms - before_ms <= self.stale_after_ms.max(initial=STEP_MS) + STEP_MS,
        )
