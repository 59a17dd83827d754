"""The event detector, as the runners see it."""

from collections.abc import Sequence

from sqlalchemy import Connection

from firedamp.runtime.service import Service
from firedamp.schemas.base import Message
from firedamp.schemas.envelope import Envelope
from firedamp.store.conditions import record_conditions
from firedamp.store.events import record_events
from firedamp.store.register import record_exceedances
from firedamp.store.unobserved import record_unobserved
from firedamp_event_detector.stage import EventDetector


def record(connection: Connection, envelopes: Sequence[Envelope[Message]]) -> None:
    for recorder in (record_conditions, record_exceedances, record_events, record_unobserved):
        recorder(connection, envelopes)


SERVICE = Service(name=EventDetector.name, stage=EventDetector, follows="readings", record=record)
