"""Carrying out what an operator asks of the pipeline: first the record, then the message."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from fastapi.concurrency import run_in_threadpool
from sqlalchemy import Connection

from firedamp.access import Caller
from firedamp.outages import Unavailable
from firedamp.runtime.backend import Backend
from firedamp.runtime.setups import announcement
from firedamp.schemas.base import Message
from firedamp.store.setups import SetupRecord
from firedamp_reporting_api.store import audit

T = TypeVar("T")

APPLY_TIMEOUT_S = 3.0
NOT_APPLIED_YET: dict[int | str, dict[str, Any]] = {
    202: {"description": "Recorded and durable, but the pipeline has not applied it yet. It will."}
}


async def read(backend: Backend, query: Callable[[Connection], T]) -> T:
    def run() -> T:
        with backend.engine.connect() as connection:
            return query(connection)

    return await run_in_threadpool(run)


async def write(backend: Backend, change: Callable[[Connection], T]) -> T:
    def run() -> T:
        with backend.engine.begin() as connection:
            return change(connection)

    return await run_in_threadpool(run)


@dataclass(frozen=True)
class RecordedAction:
    """A committed entry of the audit log. Routes submit an action only through one, so none goes unrecorded."""

    entry_id: int
    backend: Backend
    caller: Caller
    site: str

    async def submit(self, message: Message) -> None:
        try:
            await self.backend.submit(self.site, message)
        except Unavailable:
            await record(self.backend, self.caller, self.site, "unconfirmed", f"entry {self.entry_id}", "")
            raise


async def record(
    backend: Backend, caller: Caller, site: str, action: str, subject: str, reason: str, **details: Any
) -> RecordedAction:
    entry_id = await write(backend, lambda db: audit.record(db, caller, action, subject, reason, site, **details))
    return RecordedAction(entry_id, backend, caller, site)


async def change_setup(backend: Backend, change: Callable[[Connection], SetupRecord]) -> SetupRecord:
    """Ingest announces a committed change by itself, a moment later. This does it first, so that a reading sent after
    the answer meets the new limits."""
    record = await write(backend, change)
    with suppress(Unavailable):
        await backend.submit(record.site, announcement(record))
    return record


async def wait_for(backend: Backend, outcome: Callable[[Connection], T | None]) -> T | None:
    """The outcome once the store shows it, so that a GET straight after does too. None if the pipeline is behind."""
    deadline, pause_s = time.monotonic() + APPLY_TIMEOUT_S, 0.005
    while not (found := await read(backend, outcome)) and time.monotonic() < deadline:
        await asyncio.sleep(pause_s)
        pause_s = min(pause_s * 1.5, 0.2)
    return found
