"""Writes what holds now: the state of the meters, early warnings and the scores of models."""

from collections.abc import Sequence

from sqlalchemy import Connection

from firedamp.schemas.base import Message
from firedamp.schemas.codec import encode
from firedamp.schemas.envelope import Envelope
from firedamp.schemas.forecasts import ForecastScore
from firedamp.schemas.present import PresentState
from firedamp.schemas.risk import EarlyWarning, WarningScore
from firedamp.store.tables import conditions
from firedamp.store.upsert import upsert

# The fields that tell one subject from another.
_SUBJECTS: dict[type[Message], tuple[str, ...]] = {
    PresentState: (),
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
