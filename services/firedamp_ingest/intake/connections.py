"""For sources that fetch their readings: a connection for each site that has settings for one, kept open.

Every replica of ingest opens its own. The stage drops the repeats, and no hand-over is needed when a replica dies.
"""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, NoReturn

import structlog
from msgspec.structs import replace

from firedamp.runtime.backend import Backend
from firedamp.schemas.ingest import Received, Sender
from firedamp.site import Site
from firedamp_ingest.intake.sites import REMEMBER_S, Sites
from firedamp_ingest.intake.spool import Courier, Spool

RECONNECT_S = 2.0

Deliver = Callable[[Received], None]
# Gets a site and its settings for this source, and delivers readings until it fails or is cancelled.
Connect = Callable[[Site, Any, Deliver], Awaitable[None]]

log = structlog.get_logger()


async def keep_connections(sources: Mapping[str, Connect], backend: Backend) -> NoReturn:
    """A site's connections start again whenever its site file changes."""
    sites = Sites(backend.engine)
    followed: dict[str, Site] = {}
    couriers: dict[str, Courier] = {}
    connections: dict[str, list[asyncio.Task[NoReturn]]] = {}
    async with asyncio.TaskGroup() as tasks:
        while True:
            for name, site in (await sites.all()).items():
                if followed.get(name) is site:
                    continue
                followed[name] = site
                for connection in connections.get(name, ()):
                    connection.cancel()
                wanted, spool = site.source.connections, Spool(backend.spool_folder / f"{name}.sqlite")
                # What an earlier site file's source left on disk is delivered too.
                if name not in couriers and (wanted or spool.path.exists()):
                    couriers[name] = Courier(backend, name, spool)
                    tasks.create_task(couriers[name].run())
                if unknown := wanted.keys() - sources.keys():
                    log.error("no such source", site=name, sources=sorted(unknown), known=sorted(sources))
                connections[name] = [
                    tasks.create_task(_stay_connected(source, sources[source], site, couriers[name].accept))
                    for source in wanted.keys() - unknown
                ]
            await asyncio.sleep(REMEMBER_S)


async def _stay_connected(source: str, connect: Connect, site: Site, deliver: Deliver) -> NoReturn:
    logged_cause = None  # the same failure is logged once, until readings have come again

    def deliver_and_note(received: Received) -> None:
        nonlocal logged_cause
        logged_cause = None
        deliver(received if received.sender.name else replace(received, sender=Sender(source, shared=False)))

    while True:
        try:
            await connect(site, site.source.connections[source], deliver_and_note)
        except Exception as error:  # Whatever one server does, the other sites go on. Its own falls silent, and alarms.
            if (cause := f"{type(error).__name__}: {error}") != logged_cause:
                log.warning("no connection to a source", site=site.site, source=source, cause=cause)
            logged_cause = cause
        await asyncio.sleep(RECONNECT_S)
