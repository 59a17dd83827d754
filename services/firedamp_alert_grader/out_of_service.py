"""Restating what is out of service. The store is the truth, so a lost message or a restore changes nothing for long."""

import asyncio

from sqlalchemy import Engine

from firedamp.alarms.out_of_service import WHOLE_FACE
from firedamp.clock import now_ms
from firedamp.runtime.backend import Backend
from firedamp.runtime.records import Outgoing
from firedamp.schemas.alarms import ServiceState
from firedamp.schemas.codec import encode
from firedamp.schemas.envelope import Envelope
from firedamp.schemas.topics import SIGNALS
from firedamp.store.meters import out_of_service
from firedamp.store.setups import current_setups

RESTATE_S = 4


async def restate_service(backend: Backend) -> None:
    while True:
        await asyncio.sleep(RESTATE_S)
        if records := await asyncio.to_thread(_read_service, backend.engine):
            await backend.post(records)


def _read_service(engine: Engine) -> list[Outgoing]:
    wall_ms, records = now_ms(), []
    with engine.connect() as connection:
        found = out_of_service(connection, [setup.site for setup in current_setups(connection)])
    for site, outages in found.items():
        until_ms = {name: outage.until_ms for name, outage in outages.items() if outage.until_ms is not None}
        state = ServiceState(wall_ms=wall_ms, closed=WHOLE_FACE in outages, out_until_ms=until_ms)
        records.append(
            Outgoing(SIGNALS.name, site, encode(Envelope(id=f"service/{site}/{wall_ms}", site=site, body=state)))
        )
    return records
