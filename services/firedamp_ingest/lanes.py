"""History older than the watermark. It fills spans that have no results, on a lane with state of its own."""

from typing import NamedTuple

import msgspec
import numpy as np

from firedamp.schemas.base import Flags, Ints, Message
from firedamp.schemas.blocks import take
from firedamp.schemas.control import EndOfStream
from firedamp.schemas.frames import Frames
from firedamp.schemas.ingest import Backfilled
from firedamp_ingest.ordering import FrameTiming

MAX_GAPS = 256
LANE_IDLE_MS = 15_000


class Gap(NamedTuple):
    after_ms: int
    before_ms: int


class Lane(NamedTuple):
    name: str
    last_ms: int
    wall_ms: int


class Lanes(msgspec.Struct):
    gaps: list[Gap] = []
    lane: Lane | None = None

    def note_gaps(self, previous_ms: int, times_ms: Ints, timing: FrameTiming) -> None:
        """The longest are kept."""
        if int(times_ms[-1]) - previous_ms <= timing.gap_ms:
            return
        edges_ms = np.append(previous_ms, times_ms)
        starts = np.flatnonzero(np.diff(edges_ms) > timing.gap_ms)
        self.gaps += map(Gap, edges_ms[starts].tolist(), edges_ms[starts + 1].tolist())
        self.gaps = sorted(self.gaps, key=lambda gap: gap.after_ms - gap.before_ms)[:MAX_GAPS]

    def fill(self, frames: Frames, wall_ms: int, timing: FrameTiming) -> tuple[list[Message], Flags]:
        """What goes on lanes, and which frames found a place there."""
        outputs: list[Message] = []
        placed = np.zeros(len(frames), bool)
        for gap in sorted(self.gaps):
            inside = slice(*np.searchsorted(frames.times_ms, [gap.after_ms + 1, gap.before_ms]))
            if inside.start < inside.stop and gap in self.gaps:
                outputs += self._fill(gap, take(frames, inside), wall_ms, timing)
                placed[inside] = True
        return outputs, placed

    def _fill(self, gap: Gap, frames: Frames, wall_ms: int, timing: FrameTiming) -> list[Message]:
        outputs = [] if self.lane and self.lane.last_ms == gap.after_ms else self.end()
        name = self.lane.name if self.lane else f"backfill-{frames.times_ms[0]}"
        self.lane = Lane(name, int(frames.times_ms[-1]), wall_ms)
        outputs.append(Backfilled(body=frames, lane=name))
        self.gaps.remove(gap)
        self.note_gaps(gap.after_ms, frames.times_ms, timing)
        if gap.before_ms - self.lane.last_ms <= timing.step_ms:
            return outputs + self.end()
        self.gaps.append(Gap(self.lane.last_ms, gap.before_ms))
        return outputs

    def end_if_idle(self, wall_ms: int) -> list[Message]:
        return self.end() if self.lane and wall_ms - self.lane.wall_ms >= LANE_IDLE_MS else []

    def end(self) -> list[Message]:
        lane, self.lane = self.lane, None
        return [Backfilled(body=EndOfStream(), lane=lane.name)] if lane else []
