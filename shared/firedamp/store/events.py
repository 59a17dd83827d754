"""Events. The event detector alone writes them, and nothing is ever removed."""

from collections.abc import Sequence
from typing import Any

import msgspec
from sqlalchemy import JSON, BigInteger, Column, Connection, Index, Row, Select, Table, Text, select

from firedamp.errors import NotFound
from firedamp.schemas.base import Message
from firedamp.schemas.detections import Event
from firedamp.schemas.envelope import Envelope
from firedamp.store.metadata import metadata
from firedamp.store.spans import read_spans, record_spans, select_spans, span_columns

events = Table(
    "events",
    metadata,
    Column("site", Text, primary_key=True),
    Column("event_id", Text, primary_key=True),
    *span_columns(),
    Column("peak_ms", BigInteger, nullable=False),
    Column("sensors", JSON, nullable=False),
    Index(None, "site", "start_ms", "event_id"),
)


def record_events(connection: Connection, envelopes: Sequence[Envelope[Message]]) -> None:
    record_spans(connection, events, envelopes, Event)


def select_events(site: str) -> Select[*tuple[Any, ...]]:
    return select(events).where(events.c.site == site)


def event_of(row: Row[*tuple[Any, ...]]) -> Event:
    return msgspec.convert(row._mapping, Event)


def events_between(connection: Connection, site: str, start_ms: int, end_ms: int) -> list[Event]:
    """All that overlap the span, earliest first."""
    return read_spans(connection, select_spans(events, site, start_ms, end_ms), Event)


def event_row(connection: Connection, site: str, event_id: str) -> Row[*tuple[Any, ...]]:
    row = connection.execute(select_events(site).where(events.c.event_id == event_id)).first()
    if row is None:
        raise NotFound(f"The site {site} has no event with this id.")
    return row
