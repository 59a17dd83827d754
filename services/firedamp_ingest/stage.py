"""The ingest stage: readings from any source become one ordered stream of frames, and strays."""

from typing import Literal

import msgspec
import numpy as np

from firedamp.runtime.stage import Setup, Stage
from firedamp.schemas.base import Flags, Message
from firedamp.schemas.blocks import take
from firedamp.schemas.control import CalibrationDeclared, EndOfStream, MeterChanged, SetupChanged, Tick
from firedamp.schemas.frames import Frames, Quality, StrayFrames
from firedamp.schemas.ingest import Backfilled, Received, Repeats
from firedamp.series.arrays import realign
from firedamp.series.limits import LimitTable
from firedamp.series.quality import judge
from firedamp_ingest.calibrations import Calibrations
from firedamp_ingest.cells import merge, passing, select
from firedamp_ingest.changes import Cell, Changes
from firedamp_ingest.lanes import Lanes
from firedamp_ingest.ordering import Order, Pace
from firedamp_ingest.sightings import Sightings
from firedamp_ingest.silence import Silence


class IngestState(msgspec.Struct):
    order: Order = msgspec.field(default_factory=Order)
    lanes: Lanes = msgspec.field(default_factory=Lanes)
    sightings: Sightings = msgspec.field(default_factory=Sightings)
    calibrations: Calibrations = msgspec.field(default_factory=Calibrations)
    changes: Changes = msgspec.field(default_factory=Changes)
    silence: Silence = msgspec.field(default_factory=Silence)


class Ingest(Stage[IngestState]):
    name = "ingest"
    state_type = IngestState

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.limits = LimitTable.of_all(self.site)
        self.pace = Pace.of(self.site)
        self.ahead_ms = round(self.site.source.ahead_s * 1000)

    def start(self) -> IngestState:
        return IngestState()

    def step(self, state: IngestState, message: Message) -> list[Message]:
        match message:
            case Received() if len(message):
                return self._receive(state, message)
            case Tick(wall_ms=wall_ms):
                return self._tick(state, wall_ms)
            case CalibrationDeclared():
                state.calibrations.declare(message)
            case MeterChanged():
                return [*self._release(state), message]
            case SetupChanged() | EndOfStream():
                return [*self._release(state), *state.lanes.end(), message]
        return []

    def adopt(self, state: IngestState, previous: Setup) -> list[Message]:
        """What arrived under the previous setup leaves under it."""
        return [*self._release(state), *state.lanes.end()]

    def _tick(self, state: IngestState, wall_ms: int) -> list[Message]:
        said: list[Message] = [*self._release(state, state.order.ready(wall_ms, self.pace))]
        for reading in state.calibrations.expire(self.site, wall_ms):
            said += _held(reading, passing(reading, self.limits), wall_ms)
            for cell in state.changes.standing(reading):  # or it would pass for test gas until it next changes
                restated = state.changes.restate(reading, cell, state.order.earliest_ms(self.pace))
                state.order.add(restated, wall_ms, self.pace, self.limits)
        return said + state.lanes.end_if_idle(wall_ms) + state.silence.tick(wall_ms, self.site.source_silent_after_ms)

    def _receive(self, state: IngestState, received: Received) -> list[Message]:
        wall_ms = received.received_ms
        frames = self._judge(received)
        state.calibrations.mark(self.site, frames, None if received.backfill else wall_ms)
        passed = passing(frames, self.limits)
        known = state.sightings.note(frames, passed, wall_ms, self.pace.step_ms)
        future = frames.times_ms > wall_ms + self.ahead_ms
        changes = state.changes.note(self.site, frames, future)
        # `placed` are the frames that find a place in an ordered stream. The others are strays.
        if received.backfill:
            said, placed = self._backfill(state, frames, ~future, wall_ms)
        else:
            placed = ~future & (frames.times_ms >= state.order.earliest_ms(self.pace))
            self._restate_stray_changes(state, frames, changes, placed, wall_ms)
            said = self._live(state, frames, placed, wall_ms)
            if state.order.waiting is not None:
                waits = placed & (frames.times_ms > state.order.watermark_ms)
                said += _held(frames, passed & ~known & waits, wall_ms)
        if not placed.all():
            said += _strays("late", frames, ~placed & ~future, known, received)
            said += _strays("future", frames, future, known, received)
        return said

    def _judge(self, received: Received) -> Frames:
        values, quality, names = received.values, received.quality, self.site.names
        if received.sensors != names:
            values = realign(values, received.sensors, names, np.nan)
            quality = realign(quality, received.sensors, names, Quality.MISSING)
        return merge([judge(self.site, received.times_ms, values, quality)], self.limits)

    def _restate_stray_changes(
        self, state: IngestState, frames: Frames, changes: list[Cell], placed: Flags, wall_ms: int
    ) -> None:
        strays = [cell for cell in changes if not placed[cell.column]]
        if strays and (state.order.has_begun or placed.any()):
            open_ms = state.order.earliest_ms(self.pace) if state.order.has_begun else int(frames.times_ms[0])
            for cell in strays:
                state.order.add(state.changes.restate(frames, cell, open_ms), wall_ms, self.pace, self.limits)

    def _live(self, state: IngestState, frames: Frames, placed: Flags, wall_ms: int) -> list[Message]:
        said: list[Message] = []
        # Strays are no sign of life: a source whose clock is wrong leaves every stage blind.
        if placed.any():
            state.order.add(frames if placed.all() else take(frames, placed), wall_ms, self.pace, self.limits)
            said = state.silence.hear(wall_ms)
        return [*said, *self._release(state, state.order.ready(wall_ms, self.pace))]

    def _backfill(self, state: IngestState, frames: Frames, past: Flags, wall_ms: int) -> tuple[list[Message], Flags]:
        """What is newer than all else joins the main stream, after the live frames that wait. The rest fills gaps."""
        waited = self._release(state) if (past & (frames.times_ms > state.order.watermark_ms)).any() else []
        said, placed = state.lanes.fill(frames, wall_ms, self.pace)
        if (forward := past & (frames.times_ms > state.order.watermark_ms)).any():
            state.order.add(take(frames, forward), wall_ms, self.pace, self.limits)
            said += [Backfilled(body=history) for history in self._release(state)]
        return [*waited, *said], placed | forward

    def _release(self, state: IngestState, count: int | None = None) -> list[Frames]:
        previous_ms = state.order.watermark_ms
        if (frames := state.order.release(count)) is None:
            return []
        state.lanes.note_gaps(previous_ms, frames.times_ms, self.pace)
        return [frames]


def _held(frames: Frames, cells: Flags, wall_ms: int) -> list[Message]:
    """Readings past a limit do not wait with their frame."""
    urgent = select(frames, cells & (frames.quality != Quality.CALIBRATION.value))
    return [StrayFrames(reason="held", frames=urgent, received_ms=wall_ms)] if urgent else []


def _strays(
    reason: Literal["late", "future"], frames: Frames, stray: Flags, known: Flags, received: Received
) -> list[Message]:
    said: list[Message] = []
    if news := select(frames, stray & ~known):
        strays = StrayFrames(reason=reason, frames=news, received_ms=received.received_ms)
        said.append(Backfilled(body=strays) if received.backfill else strays)
    if repeats := select(frames, stray & known):
        said.append(Repeats(frames=repeats, received_ms=received.received_ms, future=reason == "future"))
    return said
