"""What holds now: limits that stand, and the health of sensors and sources. A site's grade rests on these."""

from collections.abc import Sequence
from typing import TypeVar

from sqlalchemy import Column, Connection, Table, Text, select

from firedamp.schemas.base import Message
from firedamp.schemas.codec import decode, encode
from firedamp.schemas.control import SourceHealth
from firedamp.schemas.detections import LimitState, SensorHealth
from firedamp.schemas.envelope import Envelope
from firedamp.schemas.forecasts import ForecastScore
from firedamp.schemas.risk import EarlyWarning, WarningScore
from firedamp.store.metadata import metadata
from firedamp.store.upsert import upsert

MessageT = TypeVar("MessageT", bound=Message)

# The last message of each kind about each subject. A kind has one writer: the service whose stage says it.
conditions = Table(
    "conditions",
    metadata,
    Column("site", Text, primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("subject", Text, primary_key=True),
    Column("message", Text, nullable=False),
)
# The fields that tell one subject from another.
_SUBJECTS: dict[type[Message], tuple[str, ...]] = {
    LimitState: ("sensor", "direction"),
    SensorHealth: ("sensor",),
    SourceHealth: (),
    EarlyWarning: ("sensor",),
    WarningScore: ("shadow",),
    ForecastScore: ("sensor", "shadow"),
}


def record_conditions(connection: Connection, envelopes: Sequence[Envelope[Message]]) -> None:
    """A backfill lane tells of the past, so it changes none of them."""
    rows = [
        {
            "site": envelope.site,
            "kind": type(envelope.body).__struct_config__.tag,
            "subject": encode([getattr(envelope.body, field) for field in _SUBJECTS[type(envelope.body)]]).decode(),
            "message": encode(envelope.body).decode(),
        }
        for envelope in envelopes
        if type(envelope.body) in _SUBJECTS and not envelope.lane
    ]
    upsert(connection, conditions, rows)


def standing_limits(connection: Connection, site: str) -> list[LimitState]:
    return [state for state in _current(connection, site, LimitState) if state.severity]


def sensor_health(connection: Connection, site: str) -> dict[str, SensorHealth]:
    """A sensor whose health has never changed is left out."""
    return {health.sensor: health for health in _current(connection, site, SensorHealth)}


def source_health(connection: Connection, site: str) -> SourceHealth | None:
    return next(iter(_current(connection, site, SourceHealth)), None)


def early_warnings(connection: Connection, site: str) -> list[EarlyWarning]:
    return [warning for warning in _current(connection, site, EarlyWarning) if warning.active]


def forecast_scores(connection: Connection, site: str) -> list[ForecastScore]:
    return _current(connection, site, ForecastScore)


def warning_scores(connection: Connection, site: str) -> list[WarningScore]:
    return _current(connection, site, WarningScore)


def _current(connection: Connection, site: str, kind: type[MessageT]) -> list[MessageT]:
    query = select(conditions.c.message).where(
        conditions.c.site == site, conditions.c.kind == kind.__struct_config__.tag
    )
    return [decode(message, kind) for message in connection.scalars(query.order_by(conditions.c.subject))]
