"""All that the grader remembers. It grows with the site's sensors, and never with time."""

import msgspec

from firedamp.schemas.alarms import Alarm, AlarmKind, Priority
from firedamp.schemas.base import LONG_AGO_MS
from firedamp.schemas.reasons import Reason
from firedamp_alert_grader.conditions import Blindness, Condition
from firedamp_alert_grader.forecast_grades import ForecastTrack

WHOLE_SITE = ""
PREDICTIONS: tuple[AlarmKind, ...] = ("early_warning", "forecast")


class AlarmPoint(msgspec.Struct):
    """One condition and its latest alarm."""

    condition: Condition
    alarm: Alarm
    occurrence: int
    changes: dict[str, int] = {}  # how often each has happened to this alarm
    shelved_severity: Priority = "advisory"
    waiting_since_ms: int | None = None  # for an acknowledgement
    grouped_under: str | None = None  # the key of the sensor fault that suppresses this one
    latest_start_ms: int = LONG_AGO_MS  # of all its alarms so far
    answered_value: float | None = None  # the reading when someone acknowledged or shelved it
    reworded_ms: int = LONG_AGO_MS


class GraderState(msgspec.Struct):
    wall_ms: int | None = None  # of the last tick
    points: dict[str, AlarmPoint] = {}
    deferred: dict[str, Condition] = {}  # predictions left standing by a backfill
    due_ms: dict[str, int] = {}  # when each of those is raised, unless live readings end it first
    forecasting_history: bool = False  # the first live readings still release forecasts made from the backfill
    tracks: dict[str, ForecastTrack] = {}
    explanations: dict[str, tuple[int, tuple[str, ...]]] = {}  # each sensor's latest, and its time
    explanation_codes: dict[str, tuple[Reason | None, ...]] = {}
    blind: dict[str, Blindness] = {}  # by sensor, or WHOLE_SITE
    unforecast: dict[str, Blindness] = {}  # targets whose grade is unknown
    out_of_service: list[str] = []  # sensors, or WHOLE_FACE
    out_until_ms: dict[str, int] = {}  # of those sensors
    service_changed_ms: int = LONG_AGO_MS
    warning_switched_ms: dict[str, int] = {}  # when each target's early warning last went on or off
    advisories_ms: int = LONG_AGO_MS  # the latest reading of which the event detector has told

    def __post_init__(self) -> None:
        # A checkpoint of 0.2.0 may hold limits and faults here. Ingest restates those that still stand.
        self.deferred = {key: held for key, held in self.deferred.items() if held.kind in PREDICTIONS}
