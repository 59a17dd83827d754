"""The event detector. It works on raw readings, with no model, filter or warm-up."""

from collections.abc import Iterable

import msgspec

from firedamp.runtime.stage import Setup, Stage
from firedamp.schemas.base import Level, Message
from firedamp.schemas.control import EndOfStream, MeterChanged, SuspicionCleared
from firedamp.schemas.frames import Frames, StrayFrames
from firedamp.schemas.ingest import ReadingsLost
from firedamp.series.events import EventFinder
from firedamp.series.limits import LimitTable
from firedamp.series.spans import SpanTracker
from firedamp.series.unchanged import Unchanged
from firedamp_event_detector.advisories import AdvisoryList
from firedamp_event_detector.gaps import GapFinder, GapsState
from firedamp_event_detector.meters_and_air.finder import MetersAndAirFinder, MetersAndAirState
from firedamp_event_detector.register import Register, RegisterState
from firedamp_event_detector.rules import RuleFinder, RuleState


class DetectorState(msgspec.Struct):
    unchanged: Unchanged
    register: RegisterState
    events: SpanTracker
    gaps: GapsState = msgspec.field(name="health")
    advisories: AdvisoryList = msgspec.field(default_factory=AdvisoryList)
    rules: dict[str, RuleState] = {}
    meters_and_air: MetersAndAirState | None = None


class EventDetector(Stage[DetectorState]):
    name = "event-detector"
    state_type = DetectorState
    state_version = 2

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._limits = LimitTable.of_all(self.site)
        self._register = Register(self.site, self._limits)
        self._rules = RuleFinder(self.site)
        self._events = EventFinder(self.site)
        self._gaps = GapFinder(self.site)
        self._meters_and_air = MetersAndAirFinder(self.site)

    def start(self) -> DetectorState:
        return DetectorState(Unchanged(), RegisterState(), SpanTracker(), self._gaps.start())

    def step(self, state: DetectorState, message: Message) -> list[Message]:
        watched = state.meters_and_air = state.meters_and_air or self._meters_and_air.start()
        last_ms = state.gaps.last_ms or 0
        match message:
            case Frames() if len(message):
                frames = state.unchanged.repeat(self.site, message)
                return _in_time_order(
                    self._register.enter(state.register, frames, self._limits.exceeding(frames)),
                    state.advisories.update(self._rules.find(state.rules, frames)),
                    self._events.detect(state.events, frames),
                    self._gaps.detect(state.gaps, frames),
                    state.advisories.update(self._meters_and_air.find(watched, frames)),
                )
            case StrayFrames(reason="late" | "future", frames=frames):
                return [*self._register.enter_late(state.register, frames)]
            case ReadingsLost():
                return [*self._gaps.lose(message)]
            case SuspicionCleared(sensor=sensor):
                return _in_time_order(state.advisories.update(self._meters_and_air.clear(watched, sensor, last_ms)))
            case MeterChanged(sensor=sensor):
                self._meters_and_air.forget(watched, sensor)
                return self._retire_learned(state, {sensor})
            case EndOfStream():
                return _in_time_order(
                    self._register.finish(state.register),
                    self._events.finish(state.events),
                    self._gaps.finish(state.gaps),
                    state.advisories.retire(last_ms, lambda _: True),
                )
        return []

    def restate(self, state: DetectorState, wall_ms: int) -> list[Level]:
        return [] if state.gaps.last_ms is None else [state.advisories.restated(state.gaps.last_ms, wall_ms)]

    def adopt(self, state: DetectorState, previous: Setup) -> list[Message]:
        self._gaps.adopt(state.gaps, previous.site)
        rules = self._rules.adopt(state.rules, previous.site)
        gone = state.advisories.retire(
            state.gaps.last_ms or 0, lambda it: it.sensor not in self.site.sensors or it.name in rules
        )
        changed = self._meters_and_air.adopt(state.meters_and_air, previous.site) if state.meters_and_air else set()
        ended = [*_in_time_order(gone), *self._retire_learned(state, changed)]
        return [*self._register.adopt(state.register, previous.site), *ended]

    def _retire_learned(self, state: DetectorState, sensors: set[str]) -> list[Message]:
        """Ends the advisories that rest on what was learned of these sensors."""
        at_ms = state.gaps.last_ms or 0
        return _in_time_order(state.advisories.retire(at_ms, lambda it: it.kind != "rule" and it.sensor in sensors))


def _in_time_order(*parts: Iterable[tuple[int, Message]]) -> list[Message]:
    """Sorting by the frame that showed each result makes their order the same however the stream is cut."""
    return [message for _, message in sorted((item for part in parts for item in part), key=lambda item: item[0])]
