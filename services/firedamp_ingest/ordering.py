"""Putting live readings in order, with a short wait for stragglers."""

from bisect import bisect_right
from typing import NamedTuple

import msgspec

from firedamp.schemas.base import LONG_AGO_MS
from firedamp.schemas.blocks import take
from firedamp.schemas.frames import Frames, Quality
from firedamp.series.limits import LimitTable
from firedamp.site import Site
from firedamp_ingest.cells import merge


class Pace(NamedTuple):
    grace_ms: int
    step_ms: int  # frames further apart than this have one missing between them
    gap_ms: int  # and further apart than this, a span without results

    @classmethod
    def of(cls, site: Site) -> "Pace":
        return cls(round(site.source.grace_s * 1000), site.interval_ms * 3 // 2, site.source_silent_after_ms)


class Deadline(NamedTuple):
    wall_ms: int
    through_ms: int


class Order(msgspec.Struct):
    """A frame waits only while something can still be added to it or before it, and never longer than the grace."""

    watermark_ms: int = LONG_AGO_MS  # the last frame passed on
    waiting: Frames | None = None
    deadlines: list[Deadline] = []

    @property
    def has_begun(self) -> bool:
        return self.waiting is not None or self.watermark_ms != LONG_AGO_MS

    def earliest_ms(self, pace: Pace) -> int:
        """Any reading before this is late."""
        if self.waiting is None:
            return self.watermark_ms + 1
        return max(self.watermark_ms + 1, int(self.waiting.times_ms[-1]) - pace.grace_ms)

    def add(self, frames: Frames, wall_ms: int, pace: Pace, limits: LimitTable) -> None:
        self.waiting = frames if self.waiting is None else merge([self.waiting, frames], limits)
        self.deadlines.append(Deadline(wall_ms + pace.grace_ms, int(frames.times_ms[-1])))

    def ready(self, wall_ms: int, pace: Pace) -> int:
        """How many of the waiting frames can go on."""
        if self.waiting is None:
            return 0
        times_ms: list[int] = self.waiting.times_ms.tolist()
        overdue_ms = [deadline.through_ms for deadline in self.deadlines if deadline.wall_ms <= wall_ms]
        count = bisect_right(times_ms, max([self.earliest_ms(pace) - 1, *overdue_ms]))
        # Of the rest, a frame goes on if it is complete and none is missing before it.
        previous_ms = times_ms[count - 1] if count else self.watermark_ms
        worst_qualities = self.waiting.quality[:, count:].max(axis=0).tolist()
        for time_ms, worst in zip(times_ms[count:], worst_qualities, strict=True):
            if worst == Quality.MISSING or (previous_ms != LONG_AGO_MS and time_ms - previous_ms > pace.step_ms):
                break
            count, previous_ms = count + 1, time_ms
        return count

    def release(self, count: int | None = None) -> Frames | None:
        """The first `count` waiting frames, or all."""
        frames = self.waiting
        if frames is None or count == 0:
            return None
        self.waiting = None
        if count is not None and count < len(frames):
            frames, self.waiting = take(frames, slice(count)), take(frames, slice(count, None))
        self.watermark_ms = int(frames.times_ms[-1])
        self.deadlines = [deadline for deadline in self.deadlines if deadline.through_ms > self.watermark_ms]
        return frames
