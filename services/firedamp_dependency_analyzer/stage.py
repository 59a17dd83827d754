"""The dependency analyzer. It remembers just enough readings to cover the window of the next event."""

from bisect import bisect_left
from collections.abc import Sequence

import msgspec
import numpy as np

from firedamp.runtime.stage import Setup, Stage
from firedamp.schemas.base import Message
from firedamp.schemas.control import EndOfStream, MeterChanged
from firedamp.schemas.detections import Event
from firedamp.schemas.frames import Frames
from firedamp.series.arrays import realign
from firedamp.series.baseline import BaselineSegment
from firedamp.series.causes.history import History, HistoryState
from firedamp.series.events import EventFinder
from firedamp.series.scoring import ScoringPipeline, ScoringState
from firedamp.series.spans import SpanTracker
from firedamp.series.unchanged import Unchanged
from firedamp.site import Site
from firedamp_dependency_analyzer.network import NetworkBuilder
from firedamp_dependency_analyzer.window import cut_window, window_span_ms

_FRAMES_JOINED = 64  # live frames are joined into segments, but not so long that each new one copies the whole history


class AnalyzerState(msgspec.Struct):
    unchanged: Unchanged
    scoring: ScoringState
    events: SpanTracker
    history: list[BaselineSegment]
    waiting: list[Event]  # for the rest of their windows
    taken_start_ms: int | None = None  # of the latest event that is waiting or done
    last_day: HistoryState | None = None


class DependencyAnalyzer(Stage[AnalyzerState]):
    name = "dependency-analyzer"
    state_type = AnalyzerState

    def __init__(self, setup: Setup, variants: Sequence[Site] = ()) -> None:
        """Each event also gets a network for each variant, which is the site with other settings of edges or paths."""
        super().__init__(setup)
        self._scoring = ScoringPipeline(self.site)
        self._events = EventFinder(self.site)
        self._last_day = History(self.site)
        self._builders = [NetworkBuilder(it, self._scoring.anomaly, self._last_day) for it in (self.site, *variants)]

    def start(self) -> AnalyzerState:
        return AnalyzerState(Unchanged(), self._scoring.start(), SpanTracker(), [], [])

    def step(self, state: AnalyzerState, message: Message) -> list[Message]:
        match message:
            case Frames() if len(message):
                frames = state.unchanged.repeat(self.site, message)
                self._remember(state, frames, self._events.detect(state.events, frames))
                networks = self._analyze(state, int(frames.times_ms[-1]))
                self._trim(state, int(frames.times_ms[-1]))
                return networks
            case EndOfStream():
                self._remember(state, None, self._events.finish(state.events))
                return self._analyze(state, float("inf"))
            case MeterChanged(sensor=sensor):
                self._scoring.forget(state.scoring, sensor)
                self._last_day.forget(self._last_day_of(state), sensor)
        return []

    def adopt(self, state: AnalyzerState, previous: Setup) -> list[Message]:
        self._scoring.adopt(state.scoring, previous.site)
        if state.last_day:
            self._last_day.adopt(state.last_day, previous.site)
        old, new = previous.site.names, self.site.names
        state.history = [
            BaselineSegment(
                it.times_ms, *(realign(array, old, new, np.nan) for array in (it.values, it.centre, it.scale))
            )
            for it in state.history
        ]
        return []

    def _last_day_of(self, state: AnalyzerState) -> HistoryState:
        state.last_day = state.last_day or self._last_day.start()
        return state.last_day

    def _remember(self, state: AnalyzerState, frames: Frames | None, events: list[tuple[int, Event]]) -> None:
        grid, segments = self._scoring.prepare(state.scoring, frames)
        self._last_day.extend(self._last_day_of(state), grid)
        last = state.history[-1] if state.history else None
        if segments and last and len(last.times_ms) < _FRAMES_JOINED and last.shares_baseline(segments[0]):
            segments[0] = state.history.pop().extended(segments[0])
        state.history += segments
        for _, event in events:
            # An event that goes on and on is explained from its first part.
            settled = not event.ongoing or event.end_ms - event.start_ms >= self.site.network.longest_event_s * 1000
            if settled and event.start_ms != state.taken_start_ms:
                state.taken_start_ms = event.start_ms
                state.waiting.append(event)

    def _analyze(self, state: AnalyzerState, now_ms: float) -> list[Message]:
        networks: list[Message] = []
        while state.waiting and window_span_ms(self.site, state.waiting[0])[1] <= now_ms:
            event = state.waiting.pop(0)
            window = cut_window(self.site, self._scoring.anomaly, state.history, event)
            networks += (builder.build(event, window, self._last_day_of(state)) for builder in self._builders)
        return networks

    def _trim(self, state: AnalyzerState, now_ms: int) -> None:
        starts_ms = [now_ms, *(event.start_ms for event in state.waiting)]
        if (ongoing := state.events.current) and ongoing.start_ms != state.taken_start_ms:
            starts_ms.append(ongoing.start_ms)
        from_ms = min(starts_ms) - round(self.site.network.before_s * 1000)
        self._last_day.trim(self._last_day_of(state), from_ms)
        del state.history[: bisect_left(state.history, from_ms, key=lambda segment: segment.times_ms[-1])]
        if state.history:
            state.history[0] = state.history[0].between(from_ms, now_ms)
