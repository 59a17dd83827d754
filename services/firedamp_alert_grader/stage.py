"""The alert grader: signals in, forecast grades and alarms out."""

from collections.abc import Iterator

from msgspec.structs import replace

from firedamp.runtime.stage import Setup, Stage
from firedamp.schemas.advisories import Advisory, StandingAdvisories
from firedamp.schemas.alarms import (
    AlarmAction,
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
from firedamp_alert_grader.alarm_manager import AlarmManager
from firedamp_alert_grader.conditions import Blindness, Condition
from firedamp_alert_grader.forecast_grades import ForecastGrader
from firedamp_alert_grader.restatements import (
    missed_warnings,
    present_blindness,
    present_conditions,
    restated_advisories,
)
from firedamp_alert_grader.state import WHOLE_SITE, GraderState
from firedamp_presentation.sentences.causes import cause_lines

HEARTBEAT_MS = 60_000
RECENT_MS = 3_600_000  # what a backfill leaves standing is raised at once if it is younger than this
# The stage that reports each kind of prediction. Ingest reports limits and faults, and always as live.
WRITERS: dict[str, str] = {"early_warning": "risk-scorer", "forecast": "forecaster"}


class AlertGrader(Stage[GraderState]):
    name = "alert-grader"
    state_type = GraderState

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.forecast_grader = ForecastGrader(self.site)

    def start(self) -> GraderState:
        return GraderState()

    def step(self, state: GraderState, message: Message) -> list[Message]:
        manager = AlarmManager(self.site, state)
        match message:
            case Tick():
                self._tick(manager, message.wall_ms)
            case AlarmAction():
                manager.act(message)
            case ServiceChanged():
                manager.change_service(message)
            case ServiceState():
                manager.restate_service(message)
            case BackfillEnded():
                self._end_backfill(manager, message.stage)
            case _:
                if isinstance(message, WarningStates):  # from live readings, though word of that may have been lost
                    self._end_backfill(manager, WRITERS["early_warning"])
                for condition in self._conditions_of(manager, message):
                    held = state.deferred.pop(condition.key, None)
                    state.due_ms.pop(condition.key, None)
                    if held and condition.severity:  # it has stood since the backfill
                        manager.observe(held)
                    manager.observe(condition)
        return manager.outputs

    def step_history(self, state: GraderState, message: Message) -> list[Message]:
        """A backfill ends predictions and advisories, but raises none. What still stands sounds once it is over."""
        manager = AlarmManager(self.site, state)
        if isinstance(message, Forecasts):
            state.forecasting_history = True
        for condition in self._conditions_of(manager, message):
            held = state.deferred.pop(condition.key, condition)
            state.due_ms.pop(condition.key, None)
            if condition.severity and condition.kind in WRITERS:
                state.deferred[condition.key] = replace(condition, at_ms=held.at_ms)
            elif not (condition.severity and condition.is_advisory):  # which the first live frame restates
                manager.observe(condition)
        return manager.outputs

    def adopt(self, state: GraderState, previous: Setup) -> list[Message]:
        manager = AlarmManager(self.site, state)
        manager.adopt(previous.site)
        state.deferred = {key: held for key, held in state.deferred.items() if held.is_watched_at(self.site)}
        by_sensor = (state.blind, state.unforecast, state.explanations, state.explanation_codes)
        for gone in previous.site.sensors.keys() - self.site.sensors.keys():
            for memory in (*by_sensor, state.warning_switched_ms):
                memory.pop(gone, None)
        return manager.outputs

    def _conditions_of(self, manager: AlarmManager, signal: Message) -> Iterator[Condition]:
        """The conditions that a signal reports. Blindness and explanations go straight into the state."""
        match signal:
            case PresentState():
                before, manager.state.blind = manager.state.blind, present_blindness(self.site, manager.state, signal)
                yield from present_conditions(self.site, manager.state, signal)
                if manager.state.blind != before:
                    manager.update_blindness(signal.wall_ms)
            case LimitState():
                yield conditions.limit_condition(self.site, signal)
            case Advisory():
                manager.state.advisories_ms = signal.at_ms
                yield conditions.advisory_condition(signal)
            case StandingAdvisories():
                yield from restated_advisories(manager.state, signal)
            case SystemCondition():
                yield conditions.system_condition(signal)
            case SensorHealth():
                yield conditions.fault_condition(self.site, signal)
                _set_blindness(manager.state.blind, signal.sensor, conditions.sensor_blindness(self.site, signal))
                manager.update_blindness(signal.at_ms, signal.sensor)
            case SourceHealth():
                yield conditions.source_condition(signal)
                _set_blindness(manager.state.blind, WHOLE_SITE, conditions.source_blindness(signal))
                manager.update_blindness(signal.wall_ms)
            case Drivers(causes=causes) if causes:
                why, manager.state.explanation_codes[signal.sensor] = cause_lines(causes)
                manager.state.explanations[signal.sensor] = signal.at_ms, why
                manager.explain(signal.sensor, signal.at_ms)
            case _:
                yield from self._prediction_conditions(manager, signal)

    def _prediction_conditions(self, manager: AlarmManager, signal: Message) -> Iterator[Condition]:
        match signal:
            case EarlyWarning():
                manager.state.warning_switched_ms[signal.sensor] = signal.at_ms
                yield conditions.warning_condition(signal)
            case WarningStates():
                for warning in missed_warnings(manager.state, signal):
                    yield from self._prediction_conditions(manager, warning)
            case Forecasts():
                live = not manager.state.forecasting_history
                for finding in self.forecast_grader.grade(manager.state.tracks, signal, live):
                    if isinstance(finding, Condition):
                        yield finding
                    else:
                        _output_grade(manager, finding)

    def _end_backfill(self, manager: AlarmManager, writer: str) -> None:
        """What has stood since long ago may well be over, so live readings get the time to end it."""
        state = manager.state
        if writer == WRITERS["forecast"]:
            state.forecasting_history = False
        settling_ms = round(self.site.detection.off_delay_s * 1000) + self.site.source_silent_after_ms
        for key, held in list(state.deferred.items()):
            if WRITERS[held.kind] != writer:
                continue
            if state.wall_ms and state.wall_ms - held.at_ms > RECENT_MS:
                state.due_ms.setdefault(key, state.wall_ms + settling_ms)
            else:
                manager.observe(state.deferred.pop(key))

    def _tick(self, manager: AlarmManager, wall_ms: int) -> None:
        state = manager.state
        before_ms, state.wall_ms = state.wall_ms, wall_ms
        for grade in self.forecast_grader.expire(state.tracks, wall_ms):
            _output_grade(manager, grade)
        for key in [key for key, due_ms in state.due_ms.items() if due_ms <= wall_ms]:
            del state.due_ms[key]
            if held := state.deferred.pop(key, None):
                manager.observe(held)
        manager.tick(wall_ms)
        if before_ms is None or before_ms // HEARTBEAT_MS != wall_ms // HEARTBEAT_MS:
            active = (point.alarm.alarm_id for point in state.points.values() if point.alarm.active)
            manager.outputs.append(Heartbeat(wall_ms=wall_ms, active_alarms=tuple(sorted(active))))


def _output_grade(manager: AlarmManager, grade: ForecastGrade) -> None:
    manager.outputs.append(grade)
    unknown = grade.grade == "unknown"
    if unknown or grade.sensor in manager.state.unforecast:
        blindness = Blindness.of(grade.at_ms, Code.BLIND_NO_FORECAST()) if unknown else None
        _set_blindness(manager.state.unforecast, grade.sensor, blindness)
        manager.update_blindness(grade.at_ms, grade.sensor)


def _set_blindness(blind: dict[str, Blindness], name: str, blindness: Blindness | None) -> None:
    if blindness:
        blind[name] = blindness
    else:
        blind.pop(name, None)
