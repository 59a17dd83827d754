"""Each event's network, and what recurs across events."""

from collections.abc import Sequence
from typing import Any

import msgspec
from sqlalchemy import Connection, func, select

from firedamp.schemas.codec import decode
from firedamp.schemas.networks import BuildUp, Network
from firedamp.site import Site
from firedamp.store.packing import decompress
from firedamp.store.tables import events, networks
from firedamp_presentation.causes import EventCauses
from firedamp_presentation.recurrence import Recurrence, find_recurrence

_IDS_AT_ONCE = 500
_MAX_CACHED = 256
_cache: dict[tuple[Any, ...], Recurrence] = {}


def get_network(connection: Connection, site: str, event_id: str) -> Network | None:
    row = connection.execute(select(networks).filter_by(site=site, event_id=event_id)).first()
    if row is None:
        return None
    return msgspec.structs.replace(_network_of(row.network), build_up=decode(decompress(row.build_up), BuildUp))


def networks_of(connection: Connection, site: str, event_ids: Sequence[str]) -> list[Network]:
    """Those that have been made, without their build-ups."""
    return list(map(_network_of, _packed(connection, site, event_ids)))


def causes_of(connection: Connection, site: str, event_ids: Sequence[str]) -> list[EventCauses]:
    """Of those whose networks have been made."""
    return [decode(decompress(packed), EventCauses) for packed in _packed(connection, site, event_ids)]


def _packed(connection: Connection, site: str, event_ids: Sequence[str]) -> list[bytes]:
    stored = select(networks.c.network).where(networks.c.site == site)
    firsts = range(0, len(event_ids), _IDS_AT_ONCE)
    batches = (stored.where(networks.c.event_id.in_(event_ids[first : first + _IDS_AT_ONCE])) for first in firsts)
    return [packed for batch in batches for packed in connection.scalars(batch)]


def _network_of(packed: bytes) -> Network:
    return decode(decompress(packed), Network)


def recurrence_between(connection: Connection, site: Site, start_ms: int, end_ms: int) -> Recurrence:
    """Over the events that start in the span. It is cached, since a sliding span holds the same ones for hours."""
    chosen = (
        select(networks.c.network)
        .join(events, (events.c.site == networks.c.site) & (events.c.event_id == networks.c.event_id))
        .where(events.c.site == site.site, events.c.start_ms >= start_ms, events.c.start_ms < end_ms)
    )
    which = chosen.with_only_columns(func.count(), func.min(events.c.start_ms), func.max(events.c.start_ms))
    key = (connection.engine, site.site, site.network.critical_count, *connection.execute(which).one())
    if (recurrence := _cache.get(key)) is None:
        found = map(_network_of, connection.scalars(chosen.order_by(events.c.start_ms)).all())
        if len(_cache) >= _MAX_CACHED:
            _cache.clear()
        recurrence = _cache[key] = find_recurrence(list(found), site.network.critical_count)
    return recurrence
