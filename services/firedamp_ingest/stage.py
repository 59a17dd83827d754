"""The ingest stage. Readings from any source become each meter's present state, and one ordered stream of frames."""

from typing import Literal

import msgspec
import numpy as np
from msgspec.structs import replace

from firedamp.runtime.stage import Setup, Stage
from firedamp.schemas.base import LONG_AGO_MS, Flags, Message
from firedamp.schemas.blocks import take
from firedamp.schemas.control import (
    CalibrationDeclared,
    EndOfStream,
    MeterChanged,
    ReadingsExcluded,
    SetupChanged,
    SuspicionCleared,
    Tick,
)
from firedamp.schemas.frames import Frames, Quality, StrayFrames
from firedamp.schemas.ingest import Backfilled, ReadingsLost, Received
from firedamp.schemas.present import PROMPT_MS
from firedamp.schemas.reasons import Code
from firedamp.series.arrays import any_row, realign
from firedamp.series.limits import LimitTable
from firedamp_ingest.calibrations import Calibrations
from firedamp_ingest.cells import only_cells, passing, select
from firedamp_ingest.cleaning.duplicates import merge_frames
from firedamp_ingest.cleaning.quality import clean_frames
from firedamp_ingest.derived_streams import DerivedStreams
from firedamp_ingest.lanes import Lanes
from firedamp_ingest.ordering import FrameTiming, ReorderBuffer
from firedamp_ingest.present.tracker import MeterTracker, TrackerState
from firedamp_ingest.repeats import RepeatMemory
from firedamp_presentation.sentences import known

MAX_UNKNOWN_SENSORS = 4096


class IngestState(msgspec.Struct):
    present: TrackerState = msgspec.field(default_factory=TrackerState)
    order: ReorderBuffer = msgspec.field(default_factory=ReorderBuffer)
    lanes: Lanes = msgspec.field(default_factory=Lanes)
    repeats: RepeatMemory = msgspec.field(default_factory=RepeatMemory)
    calibrations: Calibrations = msgspec.field(default_factory=Calibrations)
    unknown_sensors: list[str] = []
    derived: DerivedStreams = msgspec.field(default_factory=DerivedStreams)


class Ingest(Stage[IngestState]):
    name = "ingest"
    state_type = IngestState
    state_version = 2

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.measured = self.site.measured  # derived sensors are added as frames leave
        self.limits = LimitTable.of_all(self.measured)
        self.tracker = MeterTracker(self.site, self.limits)
        self.timing = FrameTiming.of(self.measured)

    def start(self) -> IngestState:
        return IngestState()

    def step(self, state: IngestState, message: Message) -> list[Message]:
        return state.derived.complete(self.site, self._step(state, message))

    def _step(self, state: IngestState, message: Message) -> list[Message]:
        self.tracker.fit(state.present)
        match message:
            case Received():
                return self._receive(state, message)
            case ReadingsLost():
                return self._restated(state, self._lose(state, message))
            case Tick(wall_ms=wall_ms):
                return self._tick(state, wall_ms)
            case CalibrationDeclared():
                state.calibrations.declare(message)
            case MeterChanged() | SuspicionCleared():
                return [*self._release(state), message]
            case ReadingsExcluded():
                return [message]
            case SetupChanged() | EndOfStream():
                return [*self._release(state), *state.lanes.end(), message]
        return []

    def adopt(self, state: IngestState, previous: Setup) -> list[Message]:
        """What arrived under the previous setup leaves under it."""
        before, after = previous.site.measured.sensors, self.measured.sensors
        state.unknown_sensors = [*state.unknown_sensors, *(name for name in before if name not in after)]
        outputs = state.derived.complete(previous.site, [*self._release(state), *state.lanes.end()])
        changes = self.tracker.adopt(state.present, [name for name in after if name not in before])
        unchanged = {name: it for name, it in state.present.derived.inputs.items() if after[name].changes_only}
        state.derived.adopt(self.site, unchanged)
        return outputs + self._restated(state, changes)

    def _tick(self, state: IngestState, wall_ms: int) -> list[Message]:
        changes = self.tracker.tick(state.present, wall_ms)
        state.calibrations.expire(wall_ms)
        changes += self.tracker.end_calibrations(state.present, state.calibrations.running(state.present.now_ms))
        outputs = [*self._release_ready(state), *state.lanes.end_if_idle(wall_ms)]
        return outputs + self._restated(state, changes, due=state.present.now_ms >= state.present.restate_ms)

    def _receive(self, state: IngestState, received: Received) -> list[Message]:
        present = state.present
        # Readings that waited in a queue were received long ago, but show that the way is open now.
        present.now_ms = max(present.now_ms, received.received_ms)
        frames = self._judge(received)
        changes = self._notice_renaming(state, received, frames) if received.unknown_sensors else []
        outputs: list[Message] = []
        if len(frames):
            repeated = state.repeats.note(frames, passing(frames, self.limits), received.backfill)
            state.calibrations.mark(self.measured, frames, None if received.backfill else received.received_ms)
            take_in = self._backfill if received.backfill else self._live
            outputs = take_in(state, received, frames, repeated, changes)
        return outputs + self._restated(state, changes)

    def _judge(self, received: Received) -> Frames:
        values, quality, names = received.values, received.quality, self.measured.names
        if received.sensors != names:
            values = realign(values, received.sensors, names, np.nan)
            quality = realign(quality, received.sensors, names, Quality.MISSING)
        return merge_frames([clean_frames(self.measured, received.times_ms, values, quality)], self.limits)

    def _live(
        self, state: IngestState, received: Received, frames: Frames, repeated: Flags | None, changes: list[Message]
    ) -> list[Message]:
        present = state.present
        if repeated is not None and not self.tracker.may_be_frozen(present, frames, received.sender):
            frames, repeated = take(only_cells(frames, ~repeated), any_row(~repeated)), None
            if not len(frames):
                return []
        conditions, future = self.tracker.arrive(present, frames, received.sender, received.received_ms)
        changes += conditions

        placed = ~future & (frames.times_ms > state.order.watermark_ms)
        if placed.any():
            state.order.add(frames if placed.all() else take(frames, placed), present.now_ms, self.timing, self.limits)
        outputs = [*self._release_ready(state), *_strays(frames, placed, future, repeated, received)]
        last_ms = int(frames.times_ms[-1])
        if last_ms != state.order.watermark_ms or abs(present.now_ms - last_ms) > PROMPT_MS:
            present.restate_ms = LONG_AGO_MS  # the stored readings do not show the present
        return outputs

    def _backfill(
        self, state: IngestState, received: Received, frames: Frames, repeated: Flags | None, changes: list[Message]
    ) -> list[Message]:
        """What is newer than all else joins the main stream, after the live frames that wait. The rest fills gaps."""
        order, wall_ms = state.order, received.received_ms
        future = frames.times_ms > wall_ms + self.measured.source.ahead_ms
        changes += self.tracker.backfill(state.present, frames, future, received.sender)
        waited = self._release(state) if (~future & (frames.times_ms > order.watermark_ms)).any() else []
        outputs, placed = state.lanes.fill(frames, wall_ms, self.timing)
        if (forward := ~future & (frames.times_ms > order.watermark_ms)).any():
            order.add(take(frames, forward), wall_ms, self.timing, self.limits)
            outputs += [Backfilled(body=history) for history in self._release(state)]
        strays = _strays(frames, placed | forward, future, repeated, received)
        return [*waited, *outputs, *(Backfilled(body=stray) for stray in strays)]

    def _notice_renaming(self, state: IngestState, received: Received, frames: Frames) -> list[Message]:
        """A name that is new may be a renamed tag. Its meter would otherwise hold its last value for ever."""
        new = [name for name in received.unknown_sensors if name not in state.unknown_sensors]
        state.unknown_sensors = [*state.unknown_sensors, *new][-MAX_UNKNOWN_SENSORS:]
        left_out = self.tracker.meters_of(state.present, received.sender)
        left_out &= (frames.quality == Quality.MISSING.value).all(axis=1)
        suspects = tuple(name for name in self.measured.changes_only if left_out[self.measured.rows[name]])
        if received.backfill or not new or (len(frames) and not suspects):
            return []
        cause, now_ms = Code.UNKNOWN_TAGS(tags=new), state.present.now_ms
        return self.tracker.lose(state.present, left_out, cause, now_ms)

    def _lose(self, state: IngestState, lost: ReadingsLost) -> list[Message]:
        meters = np.isin(self.measured.names, lost.sensors)
        if not lost.sensors and lost.sender:
            meters = self.tracker.meters_of(state.present, lost.sender)
        if not meters.any():
            meters[:] = True
        if state.present.now_ms == LONG_AGO_MS:
            state.present.now_ms = lost.end_ms
        sensors = tuple(name for name, chosen in zip(self.measured.names, meters, strict=True) if chosen)
        return [
            replace(lost, sensors=sensors),
            *self.tracker.lose(state.present, meters, known(lost.cause_code) or lost.cause, lost.end_ms),
        ]

    def _restated(self, state: IngestState, changes: list[Message], due: bool = False) -> list[Message]:
        if (changes or due) and state.present.now_ms != LONG_AGO_MS:
            return [*changes, self.tracker.restate(state.present, state.order.watermark_ms)]
        return changes

    def _release_ready(self, state: IngestState) -> list[Message]:
        order, present = state.order, state.present
        if order.waiting is None:
            return []
        if self.measured.changes_only:
            order.hold(
                self.tracker.held(present), present.gateways.progress_ms, present.now_ms, self.timing, self.limits
            )
        count = order.complete(0, self.timing)
        if count < len(order.waiting):
            due_ms = self.tracker.due_ms(present, order.watermark_ms, self.timing.grace_ms)
            count = order.complete(order.overdue(present.now_ms, due_ms, self.timing), self.timing)
        return [*self._release(state, count)]

    def _release(self, state: IngestState, count: int | None = None) -> list[Frames]:
        previous_ms = state.order.watermark_ms
        if (frames := state.order.release(self.measured, count)) is None:
            return []
        state.lanes.note_gaps(previous_ms, frames.times_ms, self.timing)
        return [frames]


def _strays(
    frames: Frames, placed: Flags, future: Flags, repeated: Flags | None, received: Received
) -> list[StrayFrames]:
    """What has no place in an ordered stream is still stored, and registered if it is past a limit."""
    if placed.all():
        return []
    reasons: dict[Literal["late", "future"], Flags] = {"late": ~placed & ~future, "future": future}
    return [
        StrayFrames(reason=reason, frames=stray, received_ms=received.received_ms)
        for reason, columns in reasons.items()
        if (stray := select(frames, columns if repeated is None else columns & ~repeated))
    ]
