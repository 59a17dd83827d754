"""The alert grader: signals in, forecast grades and alarms out."""

from collections.abc import Iterator

from msgspec.structs import replace

from firedamp.runtime.stage import Setup, Stage
from firedamp.schemas.alarms import (
    AlarmAction,
    AlarmKind,
    BackfillEnded,
    Heartbeat,
    ServiceChanged,
    ServiceState,
    SystemCondition,
)
from firedamp.schemas.base import Message
from firedamp.schemas.control import SourceHealth, Tick
from firedamp.schemas.detections import LimitState, SensorHealth
from firedamp.schemas.forecasts import Forecasts
from firedamp.schemas.grades import ForecastGrade
from firedamp.schemas.present import PresentState
from firedamp.schemas.reasons import Code
from firedamp.schemas.risk import Drivers, EarlyWarning, WarningStates
from firedamp_alert_grader import conditions
from firedamp_alert_grader.board import Board
from firedamp_alert_grader.conditions import Blindness, Condition
from firedamp_alert_grader.grading import Grading
from firedamp_alert_grader.present import missed_warnings, present_blindness, present_conditions
from firedamp_alert_grader.state import WHOLE_SITE, GraderState
from firedamp_presentation.sentences import sentence

HEARTBEAT_MS = 60_000
RECENT_MS = 3_600_000  # what a backfill leaves standing is raised at once if it is younger than this
# The stage that reports each kind of prediction. Ingest reports limits and faults, and always as live.
WRITERS: dict[AlarmKind, str] = {"early_warning": "risk-scorer", "forecast": "forecaster"}


class AlertGrader(Stage[GraderState]):
    name = "alert-grader"
    state_type = GraderState

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.grading = Grading(self.site)

    def start(self) -> GraderState:
        return GraderState()

    def step(self, state: GraderState, message: Message) -> list[Message]:
        board = Board(self.site, state)
        match message:
            case Tick():
                self._tick(board, message.wall_ms)
            case AlarmAction():
                board.act(message)
            case ServiceChanged():
                board.change_service(message)
            case ServiceState():
                board.restate_service(message)
            case BackfillEnded():
                self._end_backfill(board, message.stage)
            case _:
                if isinstance(message, WarningStates):  # from live readings, though word of that may have been lost
                    self._end_backfill(board, WRITERS["early_warning"])
                for condition in self._read(board, message):
                    held = state.deferred.pop(condition.key, None)
                    state.due_ms.pop(condition.key, None)
                    if held and condition.severity:  # it has stood since the backfill
                        board.observe(held)
                    board.observe(condition)
        return board.said

    def step_history(self, state: GraderState, message: Message) -> list[Message]:
        """A backfill ends predictions but raises none. What it leaves standing sounds when live readings follow."""
        board = Board(self.site, state)
        if isinstance(message, Forecasts):
            state.forecasting_history = True
        for condition in self._read(board, message):
            held = state.deferred.pop(condition.key, condition)
            state.due_ms.pop(condition.key, None)
            if condition.severity and condition.kind in WRITERS:
                state.deferred[condition.key] = replace(condition, at_ms=held.at_ms)
            else:
                board.observe(condition)
        return board.said

    def adopt(self, state: GraderState, previous: Setup) -> list[Message]:
        board = Board(self.site, state)
        board.adopt(previous.site)
        state.deferred = {key: held for key, held in state.deferred.items() if held.is_watched_at(self.site)}
        by_sensor = (state.blind, state.unforecast, state.explanations, state.explanation_codes)
        for gone in previous.site.sensors.keys() - self.site.sensors.keys():
            for memory in (*by_sensor, state.warning_switched_ms):
                memory.pop(gone, None)
        return board.said

    def _read(self, board: Board, signal: Message) -> Iterator[Condition]:
        """The conditions that a signal reports. Whatever else it says goes straight to the board."""
        match signal:
            case PresentState():
                before, board.state.blind = board.state.blind, present_blindness(self.site, board.state, signal)
                yield from present_conditions(self.site, board.state, signal)
                if board.state.blind != before:
                    board.review_sight(signal.wall_ms)
            case LimitState():
                yield conditions.limit_condition(self.site, signal)
            case SystemCondition():
                yield conditions.system_condition(signal)
            case SensorHealth():
                yield conditions.fault_condition(self.site, signal)
                _note(board.state.blind, signal.sensor, conditions.sensor_blindness(self.site, signal))
                board.review_sight(signal.at_ms, signal.sensor)
            case SourceHealth():
                yield conditions.source_condition(signal)
                _note(board.state.blind, WHOLE_SITE, conditions.source_blindness(signal))
                board.review_sight(signal.wall_ms)
            case Drivers():
                why = board.state.explanation_codes[signal.sensor] = conditions.explanation(self.site, signal)
                board.state.explanations[signal.sensor] = signal.at_ms, tuple(map(sentence, why))
                board.explain(signal.sensor, signal.at_ms)
            case _:
                yield from self._read_prediction(board, signal)

    def _read_prediction(self, board: Board, signal: Message) -> Iterator[Condition]:
        match signal:
            case EarlyWarning():
                board.state.warning_switched_ms[signal.sensor] = signal.at_ms
                yield conditions.warning_condition(self.site, signal)
            case WarningStates():
                for warning in missed_warnings(board.state, signal):
                    yield from self._read_prediction(board, warning)
            case Forecasts():
                live = not board.state.forecasting_history
                for finding in self.grading.follow(board.state.tracks, signal, live):
                    if isinstance(finding, Condition):
                        yield finding
                    else:
                        _announce(board, finding)

    def _end_backfill(self, board: Board, writer: str) -> None:
        """What has stood since long ago may well be over, so live readings get the time to end it."""
        state = board.state
        if writer == WRITERS["forecast"]:
            state.forecasting_history = False
        settling_ms = round(self.site.detection.off_delay_s * 1000) + self.site.source_silent_after_ms
        for key, held in list(state.deferred.items()):
            if WRITERS[held.kind] != writer:
                continue
            if state.wall_ms and state.wall_ms - held.at_ms > RECENT_MS:
                state.due_ms.setdefault(key, state.wall_ms + settling_ms)
            else:
                board.observe(state.deferred.pop(key))

    def _tick(self, board: Board, wall_ms: int) -> None:
        state = board.state
        before_ms, state.wall_ms = state.wall_ms, wall_ms
        for grade in self.grading.expire(state.tracks, wall_ms):
            _announce(board, grade)
        for key in [key for key, due_ms in state.due_ms.items() if due_ms <= wall_ms]:
            del state.due_ms[key]
            if held := state.deferred.pop(key, None):
                board.observe(held)
        board.tick(wall_ms)
        if before_ms is None or before_ms // HEARTBEAT_MS != wall_ms // HEARTBEAT_MS:
            active = (point.alarm.alarm_id for point in state.points.values() if point.alarm.active)
            board.said.append(Heartbeat(wall_ms=wall_ms, active_alarms=tuple(sorted(active))))


def _announce(board: Board, grade: ForecastGrade) -> None:
    board.said.append(grade)
    unknown = grade.grade == "unknown"
    if unknown or grade.sensor in board.state.unforecast:
        blindness = Blindness.of(grade.at_ms, Code.BLIND_NO_FORECAST()) if unknown else None
        _note(board.state.unforecast, grade.sensor, blindness)
        board.review_sight(grade.at_ms, grade.sensor)


def _note(blind: dict[str, Blindness], name: str, blindness: Blindness | None) -> None:
    if blindness:
        blind[name] = blindness
    else:
        blind.pop(name, None)
