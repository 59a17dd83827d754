"""Ingest, as the runners see it."""

from fastapi import FastAPI

from firedamp.runtime.backend import Backend
from firedamp.runtime.service import Service
from firedamp.schemas.topics import RECEIVED
from firedamp.store.conditions import record_conditions
from firedamp_ingest.announcer import SetupAnnouncer
from firedamp_ingest.intake.connections import keep_connections
from firedamp_ingest.sources import SOURCES, devices_of
from firedamp_ingest.stage import Ingest
from firedamp_ingest.store import record_readings


def _mount(app: FastAPI, backend: Backend) -> None:
    for source in SOURCES.values():
        if source.mount:
            source.mount(app, backend)


async def _connect(backend: Backend) -> None:
    await keep_connections(devices_of, backend)


SERVICE = Service(
    Ingest.name,
    Ingest,
    follows=RECEIVED,
    recorders=(record_readings, record_conditions),
    mount=_mount,
    stage_tasks=(SetupAnnouncer,),
    reports_losses=True,
    tasks=(_connect, *(source.task for source in SOURCES.values() if source.task)),
)
