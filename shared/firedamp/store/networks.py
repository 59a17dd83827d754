"""Each event's network. The dependency analyzer alone writes them, and nothing is ever removed."""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np
from sqlalchemy import Column, Connection, Integer, LargeBinary, Table, Text, func, select

from firedamp.schemas.base import Message
from firedamp.schemas.codec import decode, encode
from firedamp.schemas.envelope import Envelope
from firedamp.schemas.networks import BuildUp, Network
from firedamp.series.recurrence import Recurrence, find_recurrence
from firedamp.site import Site
from firedamp.store.events import events
from firedamp.store.metadata import metadata
from firedamp.store.packing import compress, decompress
from firedamp.store.upsert import upsert

networks = Table(
    "networks",
    metadata,
    Column("site", Text, primary_key=True),
    Column("event_id", Text, primary_key=True),
    Column("site_version", Integer),
    Column("network", LargeBinary, nullable=False),  # without its build-up, which questions about many events skip
    Column("build_up", LargeBinary, nullable=False),
)
_NO_BUILD_UP = BuildUp(np.empty(0, np.int64), np.empty(0), (), np.empty(0))
_MOST_REMEMBERED = 256
_remembered: dict[tuple[Any, ...], Recurrence] = {}


def record_networks(connection: Connection, envelopes: Sequence[Envelope[Message]]) -> None:
    for from_lane in (False, True):
        rows = [
            _row(envelope, envelope.body)
            for envelope in envelopes
            if isinstance(envelope.body, Network) and bool(envelope.lane) == from_lane
        ]
        upsert(connection, networks, rows, replace=not from_lane)


def _row(envelope: Envelope[Message], network: Network) -> dict[str, Any]:
    return {
        "site": envelope.site,
        "event_id": network.event_id,
        "site_version": envelope.site_version,
        "network": compress(encode(msgspec.structs.replace(network, build_up=_NO_BUILD_UP))),
        "build_up": compress(encode(network.build_up)),
    }


def get_network(connection: Connection, site: str, event_id: str) -> Network | None:
    row = connection.execute(select(networks).filter_by(site=site, event_id=event_id)).first()
    if row is None:
        return None
    return msgspec.structs.replace(_network_of(row.network), build_up=decode(decompress(row.build_up), BuildUp))


def _network_of(packed: bytes) -> Network:
    return decode(decompress(packed), Network)


def recurrence_between(connection: Connection, site: Site, start_ms: int, end_ms: int) -> Recurrence:
    """Over the events that start in the span. It is remembered, since a sliding span holds the same ones for hours."""
    chosen = (
        select(networks.c.network)
        .join(events, (events.c.site == networks.c.site) & (events.c.event_id == networks.c.event_id))
        .where(events.c.site == site.site, events.c.start_ms >= start_ms, events.c.start_ms < end_ms)
    )
    which = chosen.with_only_columns(func.count(), func.min(events.c.start_ms), func.max(events.c.start_ms))
    key = (connection.engine, site.site, site.network.critical_count, *connection.execute(which).one())
    if (recurrence := _remembered.get(key)) is None:
        found = map(_network_of, connection.scalars(chosen.order_by(events.c.start_ms)).all())
        if len(_remembered) >= _MOST_REMEMBERED:
            _remembered.clear()
        recurrence = _remembered[key] = find_recurrence(list(found), site.network.critical_count)
    return recurrence
