"""The event detector. It works on raw readings, with no model, filter or warm-up between a reading and its alarm."""

from collections.abc import Iterable

import msgspec
import numpy as np

from firedamp.runtime.stage import Setup, Stage
from firedamp.schemas.base import Message
from firedamp.schemas.control import EndOfStream
from firedamp.schemas.frames import Frames, StrayFrames
from firedamp.series.events import EventFinder
from firedamp.series.limits import LimitTable
from firedamp.series.spans import Spans
from firedamp.series.unchanged import Unchanged
from firedamp_event_detector.conditions import Conditions, ConditionsState
from firedamp_event_detector.health import Health, HealthState
from firedamp_event_detector.register import Register, RegisterState


class DetectorState(msgspec.Struct):
    unchanged: Unchanged
    conditions: ConditionsState
    register: RegisterState
    events: Spans
    health: HealthState


class EventDetector(Stage[DetectorState]):
    name = "event-detector"
    state_type = DetectorState

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._limits = LimitTable.of_all(self.site)
        self._conditions = Conditions(self.site, self._limits)
        self._register = Register(self.site, self._limits)
        self._events = EventFinder(self.site)
        self._health = Health(self.site)

    def start(self) -> DetectorState:
        return DetectorState(Unchanged(), ConditionsState(), RegisterState(), Spans(), self._health.start())

    def step(self, state: DetectorState, message: Message) -> list[Message]:
        match message:
            case Frames() if len(message):
                return self._follow(state, message, live=True)
            case StrayFrames(reason=reason, frames=frames):
                late = () if reason == "held" else self._register.enter_late(state.register, frames)
                return [*self._conditions.raise_on_arrival(state.conditions, message), *late]
            case EndOfStream():
                return _in_time_order(
                    self._register.finish(state.register),
                    self._events.finish(state.events),
                    self._health.finish(state.health),
                )
        return []

    def step_history(self, state: DetectorState, message: Message) -> list[Message]:
        """History raises no condition. One that stood without having sounded would hide the next live crossing."""
        match message:
            case Frames() if len(message):
                return self._follow(state, message, live=False)
            case StrayFrames(frames=frames):
                return [*self._register.enter_late(state.register, frames)]
        return self.step(state, message)

    def adopt(self, state: DetectorState, previous: Setup) -> list[Message]:
        return [
            *self._conditions.adopt(state.conditions, previous.site, state.health.last_ms),
            *self._register.adopt(state.register, previous.site),
            *self._health.adopt(state.health, previous.site),
        ]

    def _follow(self, state: DetectorState, sent: Frames, live: bool) -> list[Message]:
        frames = state.unchanged.repeat(self.site, sent)
        past = self._limits.exceeding(frames)
        return _in_time_order(
            self._conditions.follow(state.conditions, frames, sent, past if live else np.zeros_like(past)),
            self._register.follow(state.register, frames, past),
            self._events.follow(state.events, frames),
            self._health.follow(state.health, frames),
        )


def _in_time_order(*parts: Iterable[tuple[int, Message]]) -> list[Message]:
    """Sorting by the frame that showed each result makes their order the same however the stream is cut."""
    return [message for _, message in sorted((item for part in parts for item in part), key=lambda item: item[0])]
