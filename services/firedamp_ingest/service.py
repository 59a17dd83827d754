"""Ingest, as the runners see it."""

from firedamp.runtime.service import Service
from firedamp.schemas.topics import RECEIVED
from firedamp.store.conditions import record_conditions
from firedamp.store.readings import record_readings
from firedamp_ingest.sources import http, kafka
from firedamp_ingest.sources.opcua import source as opcua
from firedamp_ingest.stage import Ingest

SERVICE = Service(
    Ingest.name,
    Ingest,
    follows=RECEIVED,
    recorders=(record_readings, record_conditions),
    mount=http.mount,
    tasks=(kafka.follow_input, opcua.follow_servers),
)
