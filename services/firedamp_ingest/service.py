"""Ingest as a service. A source is registered here: as routes to mount, or as a task."""

from collections.abc import Sequence

from sqlalchemy import Connection

from firedamp.runtime.service import Service
from firedamp.schemas.base import Message
from firedamp.schemas.envelope import Envelope
from firedamp.store.conditions import record_conditions
from firedamp.store.readings import record_readings
from firedamp_ingest.sources import http, kafka
from firedamp_ingest.sources.opcua import source as opcua
from firedamp_ingest.stage import Ingest


def _record(connection: Connection, envelopes: Sequence[Envelope[Message]]) -> None:
    record_readings(connection, envelopes)
    record_conditions(connection, envelopes)


SERVICE = Service(
    name="ingest",
    stage=Ingest,
    follows="received",
    record=_record,
    mount=http.mount,
    tasks=(kafka.follow_input, opcua.follow_servers),
)
