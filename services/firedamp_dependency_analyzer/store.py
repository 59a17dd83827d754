"""Writes each event's network. Nothing is ever removed."""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np
from sqlalchemy import Connection

from firedamp.schemas.base import Message
from firedamp.schemas.codec import encode
from firedamp.schemas.envelope import Envelope
from firedamp.schemas.networks import BuildUp, Network
from firedamp.store.packing import compress
from firedamp.store.tables import networks
from firedamp.store.upsert import upsert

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
