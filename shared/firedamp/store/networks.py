"""Each event's network. The dependency analyzer alone writes them, and nothing is ever removed."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import msgspec
import numpy as np
from sqlalchemy import Column, Connection, Integer, LargeBinary, Select, Table, Text, select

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
    return msgspec.structs.replace(network_of(row.network), build_up=decode(decompress(row.build_up), BuildUp))


def network_of(packed: bytes) -> Network:
    return decode(decompress(packed), Network)


def select_networks(site: str, start_ms: int, end_ms: int) -> Select[bytes]:
    """Of the events that start in the span, earliest first."""
    return (
        select(networks.c.network)
        .join(events, (events.c.site == networks.c.site) & (events.c.event_id == networks.c.event_id))
        .where(events.c.site == site, events.c.start_ms >= start_ms, events.c.start_ms < end_ms)
        .order_by(events.c.start_ms)
    )


def recurrence_between(connection: Connection, site: Site, start_ms: int, end_ms: int) -> Recurrence:
    packed = tuple(connection.scalars(select_networks(site.site, start_ms, end_ms)).all())
    return _recurrence(packed, site.network.critical_count)


@lru_cache(maxsize=16)
def _recurrence(packed: tuple[bytes, ...], critical_count: int) -> Recurrence:
    """Remembered by content, since a period that slides with the clock holds the same events for hours."""
    return find_recurrence(list(map(network_of, packed)), critical_count)
