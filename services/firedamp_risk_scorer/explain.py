"""Gives a warning or a limit crossing its causes, and says which sensors made up the risk and moved first."""

from bisect import bisect_left
from collections.abc import Iterator
from operator import itemgetter

import msgspec
import numpy as np

from firedamp.schemas.base import LONG_AGO_MS, Flags, Ints, Message
from firedamp.schemas.risk import Contribution, Drivers, EarlyWarning
from firedamp.series.anomaly import AnomalyScorer
from firedamp.series.arrays import any_column, last_true, previous, realign
from firedamp.series.baseline import BaselineSegment
from firedamp.series.causes.finder import CauseFinder
from firedamp.series.causes.history import History, HistoryState
from firedamp.series.grid import GridFrames
from firedamp.series.limits import LimitTable
from firedamp.site import Site
from firedamp_presentation.sentences.causes import with_words


class ExplainerState(msgspec.Struct):
    normal_ms: Ints  # when each sensor was last not abnormal
    past_ms: dict[str, int]  # when each limit was last passed
    history: HistoryState | None = None


class Explainer:
    def __init__(self, site: Site, anomaly: AnomalyScorer) -> None:
        self._site, self._anomaly = site, anomaly
        self._history, self._finder = History(site), CauseFinder(site)
        self._limits = LimitTable.bearing_on_methane(site)
        self._is_low = self._limits.sign < 0
        moving = {name for name, sensor in site.sensors.items() if sensor.subsystem != "environment"}
        self._upstream = {
            name: [site.rows[it] for it in site.upstream_of(name) if it in moving] for name, _ in self._limits.limits
        }
        self._anew_after_ms = site.detection.off_delay_s * 1000 + site.interval_ms

    def start(self) -> ExplainerState:
        return ExplainerState(np.full(len(self._site.names), LONG_AGO_MS), {})

    def adopt(self, state: ExplainerState, before: Site) -> None:
        state.normal_ms = realign(state.normal_ms, before.names, self._site.names, LONG_AGO_MS)
        if state.history:
            self._history.adopt(state.history, before)

    def forget(self, state: ExplainerState, sensor: str) -> None:
        if state.history:
            self._history.forget(state.history, sensor)

    def explain(
        self,
        state: ExplainerState,
        grid: GridFrames,
        segments: list[BaselineSegment],
        abnormal: Flags,
        outputs: list[tuple[int, Message]],
    ) -> list[Message]:
        """The warner's `outputs`, and the drivers of each limit crossing, in order of time."""
        explained, noted = list(outputs), 0
        for index, (at_ms, message) in enumerate(outputs):
            if isinstance(message, EarlyWarning) and message.active:
                contributors = self._contributors(segments, at_ms)
                explained[index] = at_ms, msgspec.structs.replace(message, contributors=contributors)
        for at_ms, sensor in sorted(self._crossings(state, grid), key=itemgetter(0)):
            frame = int(grid.times_ms.searchsorted(at_ms))
            _note_normal(state, grid.times_ms[noted : frame + 1], abnormal[:, noted : frame + 1])
            noted = frame
            contributors, moved_first = self._contributors(segments, at_ms), self._moved_first(state, sensor, at_ms)
            drivers = Drivers(sensor=sensor, at_ms=at_ms, contributors=contributors, moved_first=moved_first)
            explained.append((at_ms, drivers))
        _note_normal(state, grid.times_ms[noted:], abnormal[:, noted:])

        # In order of time, since finding a cause may confirm a link for later ones.
        history = state.history = state.history or self._history.start()
        self._history.extend(history, grid)
        messages = [self._with_causes(history, grid, message) for _, message in sorted(explained, key=itemgetter(0))]
        self._history.trim(history, int(grid.times_ms[-1]))
        return messages

    def _with_causes(self, history: HistoryState, grid: GridFrames, message: Message) -> Message:
        match message:
            case EarlyWarning(active=True) | Drivers() if self._finder.explains(message.sensor):
                frame, row = int(grid.times_ms.searchsorted(message.at_ms)), self._site.rows[message.sensor]
                past = self._history.at(history, message.at_ms, grid.values[:, frame])
                past.values[row, -1] = grid.peaks[row, frame]
                causes = with_words(self._site, self._finder.find(past, message.sensor))
                return msgspec.structs.replace(message, causes=causes)
        return message

    def _crossings(self, state: ExplainerState, grid: GridFrames) -> Iterator[tuple[int, str]]:
        """Each moment at which a limit alarm may have been raised, and its sensor."""
        past = self._limits.reached(grid.peaks)
        if grid.peaks is not grid.values:
            past = np.where(self._is_low, self._limits.reached(grid.values), past)
        for index in any_column(past).nonzero()[0]:
            key, (sensor, _), past_ms = self._limits.keys[index], self._limits.limits[index], grid.times_ms[past[index]]
            anew = past_ms - previous(past_ms, state.past_ms.get(key, LONG_AGO_MS)) > self._anew_after_ms
            state.past_ms[key] = int(past_ms[-1])
            yield from ((at_ms, sensor) for at_ms in past_ms[anew].tolist())

    def _contributors(self, segments: list[BaselineSegment], at_ms: int) -> tuple[Contribution, ...]:
        segment = segments[bisect_left(segments, at_ms, key=lambda it: it.times_ms[-1])]
        moment = segment.between(at_ms, at_ms)
        return self._anomaly.contributors(self._anomaly.scores_of(moment)[:, 0], moment.values[:, 0], moment.centre)

    def _moved_first(self, state: ExplainerState, sensor: str, at_ms: int) -> tuple[str, ...]:
        abnormal = [row for row in self._upstream[sensor] if state.normal_ms[row] < at_ms]
        return tuple(self._site.names[row] for row in sorted(abnormal, key=lambda row: state.normal_ms[row]))


def _note_normal(state: ExplainerState, times_ms: Ints, abnormal: Flags) -> None:
    rows, last = last_true(~abnormal)
    state.normal_ms[rows] = times_ms[last]
