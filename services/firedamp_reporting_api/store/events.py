"""Exceedances and events: results that last from a start to an end."""

from typing import Any, TypeVar

import msgspec
from sqlalchemy import Connection, Row, Select, Table, select

from firedamp.errors import NotFound
from firedamp.schemas.base import Message
from firedamp.schemas.detections import Event, Exceedance
from firedamp.store.tables import events, exceedances
from firedamp_presentation.language import _

MessageT = TypeVar("MessageT", bound=Message)


def select_spans(table: Table, site: str, start_ms: int, end_ms: int) -> Select[*tuple[Any, ...]]:
    """All that overlap the span, earliest first. One that is ongoing overlaps every later span."""
    _, own_id = table.primary_key
    overlapping = (table.c.start_ms < end_ms) & ((table.c.end_ms >= start_ms) | table.c.ongoing)
    return select(table).where(table.c.site == site, overlapping).order_by(table.c.start_ms, own_id)


def read_spans(connection: Connection, query: Select[*tuple[Any, ...]], kind: type[MessageT]) -> list[MessageT]:
    names = kind.__struct_fields__
    rows = connection.execute(query.with_only_columns(*query.selected_columns[names])).all()
    return [msgspec.convert(dict(zip(names, row, strict=True)), kind) for row in rows]


def exceedances_between(connection: Connection, site: str, start_ms: int, end_ms: int) -> list[Exceedance]:
    """All that overlap the span, earliest first."""
    return read_spans(connection, select_spans(exceedances, site, start_ms, end_ms), Exceedance)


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
        raise NotFound(_("The site %(site)s has no event with this id.") % {"site": site})
    return row
