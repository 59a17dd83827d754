"""Putting live readings in order, with a wait for stragglers and for gateways that lag."""

from bisect import bisect_left, bisect_right
from typing import NamedTuple

import msgspec
import numpy as np

from firedamp.schemas.base import LONG_AGO_MS, Ints
from firedamp.schemas.blocks import take
from firedamp.schemas.frames import Frames, Quality
from firedamp.series.arrays import last_true
from firedamp.series.limits import LimitTable
from firedamp.site import Site
from firedamp_ingest.cells import only_cells
from firedamp_ingest.cleaning.duplicates import merge_frames

MAX_WAITING_CELLS = 500_000  # they are part of every checkpoint


class FrameTiming(NamedTuple):
    grace_ms: int
    step_ms: int  # frames further apart than this have one missing between them
    gap_ms: int  # and further apart than this, a span without results

    @classmethod
    def of(cls, site: Site) -> "FrameTiming":
        return cls(round(site.source.grace_s * 1000), site.interval_ms * 3 // 2, site.source_silent_after_ms)


class Deadline(NamedTuple):
    wall_ms: int
    through_ms: int


class ReorderBuffer(msgspec.Struct):
    """A frame waits only while something can still be added to it or before it."""

    watermark_ms: int = LONG_AGO_MS  # the last frame passed on; any reading up to it is late
    waiting: Frames | None = None
    deadlines: list[Deadline] = []
    held: dict[str, tuple[float, int]] = {}  # the last value and quality given to each `changes_only` meter

    def add(self, frames: Frames, wall_ms: int, timing: FrameTiming, limits: LimitTable) -> None:
        self.waiting = frames if self.waiting is None else merge_frames([self.waiting, frames], limits)
        self.deadlines.append(Deadline(wall_ms + timing.grace_ms, int(frames.times_ms[-1])))

    def hold(self, present: Frames, earliest_ms: Ints, wall_ms: int, timing: FrameTiming, limits: LimitTable) -> None:
        """Later stages hold a `changes_only` meter's last value in the stream. Enter its `present` if that differs."""
        if self.waiting is None:
            return
        waiting, after_ms = self.waiting, np.full(len(present.sensors), LONG_AGO_MS)
        held = self.held | _last_cells(waiting)
        rows, columns = last_true(waiting.quality != Quality.MISSING.value)
        after_ms[rows] = waiting.times_ms[columns] + 1
        for name, cell in _last_cells(present).items():
            if held.get(name) != cell:
                row = present.sensors.index(name)
                at_ms = max(waiting.times_ms[0], after_ms[row], earliest_ms[row])
                alone = only_cells(present, np.arange(len(after_ms))[:, None] == row)
                self.add(msgspec.structs.replace(alone, times_ms=np.array([at_ms])), wall_ms, timing, limits)

    def overdue(self, wall_ms: int, due_ms: int, timing: FrameTiming) -> int:
        """How many frames have waited long enough, if a gateway is yet to send those from `due_ms`."""
        assert self.waiting is not None
        times_ms: list[int] = self.waiting.times_ms.tolist()
        passed_ms = [deadline.through_ms for deadline in self.deadlines if deadline.wall_ms <= wall_ms]
        count = bisect_right(times_ms, max([times_ms[-1] - timing.grace_ms - 1, *passed_ms]))
        return count if self.waiting.values.size > MAX_WAITING_CELLS else min(count, bisect_left(times_ms, due_ms))

    def complete(self, count: int, timing: FrameTiming) -> int:
        """How many can go on if the first `count` do. A frame follows if it is complete, and none is missing before."""
        assert self.waiting is not None
        times_ms: list[int] = self.waiting.times_ms.tolist()
        previous_ms = times_ms[count - 1] if count else self.watermark_ms
        worst_qualities = self.waiting.quality[:, count:].max(axis=0).tolist()
        for time_ms, worst in zip(times_ms[count:], worst_qualities, strict=True):
            if worst == Quality.MISSING or (previous_ms != LONG_AGO_MS and time_ms - previous_ms > timing.step_ms):
                break
            count, previous_ms = count + 1, time_ms
        return count

    def release(self, site: Site, count: int | None = None) -> Frames | None:
        """The first `count` waiting frames, or all."""
        frames = self.waiting
        if frames is None or count == 0:
            return None
        self.waiting = None
        if count is not None and count < len(frames):
            frames, self.waiting = take(frames, slice(count)), take(frames, slice(count, None))
        self.watermark_ms = int(frames.times_ms[-1])
        self.deadlines = [deadline for deadline in self.deadlines if deadline.through_ms > self.watermark_ms]
        if site.changes_only:
            held = self.held | _last_cells(frames)
            self.held = {name: held[name] for name in site.changes_only if name in held}
        return frames


def _last_cells(frames: Frames) -> dict[str, tuple[float, int]]:
    place = rows, _ = last_true(frames.quality != Quality.MISSING.value)
    cells = zip(np.nan_to_num(frames.values[place]).tolist(), frames.quality[place].tolist(), strict=True)
    return dict(zip((frames.sensors[row] for row in rows.tolist()), cells, strict=True))
