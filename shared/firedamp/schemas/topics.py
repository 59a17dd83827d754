"""The topics, each declared once, in the order in which messages flow. Every record's key is its site."""

import operator
from functools import cache, reduce
from typing import Any, NamedTuple

from firedamp.schemas.advisories import Advisory, StandingAdvisories
from firedamp.schemas.alarms import (
    Alarm,
    AlarmAction,
    BackfillEnded,
    Heartbeat,
    ServiceChanged,
    ServiceState,
    SystemCondition,
)
from firedamp.schemas.base import Message
from firedamp.schemas.control import (
    CalibrationDeclared,
    DeadLetter,
    EndOfStream,
    MeterChanged,
    ReadingsExcluded,
    SetupChanged,
    SourceHealth,
    SuspicionCleared,
    Tick,
)
from firedamp.schemas.detections import Event, Exceedance, LimitState, SensorHealth, Unobserved
from firedamp.schemas.envelope import Envelope
from firedamp.schemas.forecasts import Forecasts, ForecastScore
from firedamp.schemas.frames import Frames, StrayFrames
from firedamp.schemas.grades import ForecastGrade
from firedamp.schemas.ingest import Readings, ReadingsLost, Received
from firedamp.schemas.networks import Network
from firedamp.schemas.outlooks import Outlook, ShiftOutcome, ShiftPlan, StoredHistory
from firedamp.schemas.present import PresentState
from firedamp.schemas.risk import Drivers, EarlyWarning, Risk, WarningScore, WarningStates


class Topic(NamedTuple):
    name: str
    summary: str
    types: tuple[type, ...]
    retention_days: int = 7
    # Topics that stages follow must have the same number, which cannot change once there is state.
    partitions: int = 6
    max_record_bytes: int = 16 * 2**20

    @property
    def retention_ms(self) -> int:
        return self.retention_days * 86_400_000

    @property
    def record_type(self) -> Any:
        """What a record's value decodes to. Only the mine's own input comes without an envelope."""
        return Readings if self is INPUT else Envelope[reduce(operator.or_, self.types)]  # type: ignore[misc]


INPUT = Topic("input", "Readings from the mine.", (Readings,))
RECEIVED = Topic(
    "received",
    "Readings that were acknowledged, as they came.",
    (Received, ReadingsLost, Tick, SetupChanged, CalibrationDeclared, MeterChanged, SuspicionCleared, ReadingsExcluded),
)
READINGS = Topic(
    "readings",
    "Readings in order, each with its quality.",
    (
        *(Frames, StrayFrames, ReadingsLost, SetupChanged, MeterChanged, SuspicionCleared, EndOfStream),
        *(ReadingsExcluded, ShiftPlan, StoredHistory),
    ),
)
EVENTS = Topic(
    "events", "The register, events, advisories and unobserved time.", (Exceedance, Event, Unobserved, Advisory), 30
)
RISK = Topic("risk", "Risk, stage, trigger and early warning for each frame.", (Risk, WarningScore))
NETWORKS = Topic("networks", "Each event's dependency network and paths.", (Network,), 30)
FORECASTS = Topic(
    "forecasts",
    "Forecasts, outlooks for shifts, and how they scored.",
    (Forecasts, ForecastScore, Outlook, ShiftOutcome),
)
SIGNALS = Topic(
    "signals",
    "All that can raise, explain or change an alarm.",
    (
        *(PresentState, LimitState, SensorHealth, SourceHealth, EarlyWarning, Drivers, Forecasts, BackfillEnded),
        *(WarningStates, AlarmAction, ServiceChanged, ServiceState, SystemCondition, Tick, SetupChanged),
        *(Advisory, StandingAdvisories),
    ),
)
ALARMS = Topic("alarms", "Alarms and grades, after each change.", (Alarm, ForecastGrade, Heartbeat), 30)
# A dead letter holds a whole record, in base64.
DEAD_LETTERS = Topic("dead-letters", "Records that could not be read.", (DeadLetter,), 30, 1, 24 * 2**20)

TOPICS = {
    topic.name: topic
    for topic in (INPUT, RECEIVED, READINGS, EVENTS, RISK, NETWORKS, FORECASTS, SIGNALS, ALARMS, DEAD_LETTERS)
}


def entry_topic(message: Message) -> Topic:
    """Where a message goes that comes from outside the stages."""
    return next(topic for topic in TOPICS.values() if type(message) in topic.types)


@cache
def routes(follows: str, message_type: type) -> tuple[str, ...]:
    """Where a stage's message goes: to every topic that carries its type, downstream of the one that it follows."""
    downstream = list(TOPICS.values())[list(TOPICS).index(follows) + 1 :]
    return tuple(topic.name for topic in downstream if message_type in topic.types)
