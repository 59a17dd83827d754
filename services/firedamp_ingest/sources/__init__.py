"""The ways in for live readings. To add one, write a module in this folder and list it in SOURCES."""

from collections.abc import Callable
from typing import NamedTuple

from fastapi import FastAPI

from firedamp.runtime.backend import Backend
from firedamp.runtime.service import Task
from firedamp_ingest.intake.connections import Connect
from firedamp_ingest.sources import http, kafka, opcua


class Source(NamedTuple):
    """Give the one that fits. Each passes on what `intake.pieces.pieces` makes of its readings."""

    mount: Callable[[FastAPI, Backend], None] | None = None  # adds routes, to which the mine sends
    task: Task | None = None  # runs once in each replica, for all sites
    connect: Connect | None = None  # fetches from one site whose file has settings under this source's name


SOURCES = {
    "http": Source(mount=http.mount),
    "kafka": Source(task=kafka.follow_input),
    "opcua": Source(connect=opcua.connect),
}
