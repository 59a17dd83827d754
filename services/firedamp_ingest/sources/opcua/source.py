"""Keeping a session open for each site that names a server.

Every replica of ingest opens its own. The stage drops the repeats, and no hand-over is needed when a replica dies.
"""

import asyncio
from typing import NoReturn

import structlog

from firedamp.runtime.backend import Backend
from firedamp.site import Site
from firedamp.site.source import OpcUaSettings
from firedamp_ingest.sources.sites import REMEMBER_S, Sites
from firedamp_ingest.sources.spool import Courier, Spool

RECONNECT_S = 2.0

log = structlog.get_logger()


async def follow_servers(backend: Backend) -> NoReturn:
    sites = Sites(backend.engine)
    couriers: dict[str, Courier] = {}
    followed: dict[str, tuple[Site, asyncio.Task[NoReturn]]] = {}
    async with asyncio.TaskGroup() as tasks:
        while True:
            for name, site in (await sites.all()).items():
                if name in followed and followed[name][0] is not site:
                    followed.pop(name)[1].cancel()
                if name in followed or site.source.opcua is None:
                    continue
                if name not in couriers:
                    couriers[name] = Courier(backend, name, Spool(backend.spool_folder / f"{name}.sqlite"))
                    tasks.create_task(couriers[name].run())
                followed[name] = site, tasks.create_task(_stay_connected(site, site.source.opcua, couriers[name]))
            await asyncio.sleep(REMEMBER_S)


async def _stay_connected(site: Site, settings: OpcUaSettings, courier: Courier) -> NoReturn:
    # asyncua takes a second to import, which a site without OPC UA need not wait for.
    from firedamp_ingest.sources.opcua.security import prepare_client
    from firedamp_ingest.sources.opcua.session import Session

    reported = None
    while True:
        try:
            async with await prepare_client(settings) as client:
                log.info("connected to an OPC UA server", site=site.site, url=settings.url)
                reported = None
                await Session(site, client).run(courier.accept)
        except Exception as error:  # Whatever one server does, the other sites go on. Its own falls silent, and alarms.
            if (cause := f"{type(error).__name__}: {error}") != reported:
                log.warning("no session with an OPC UA server", site=site.site, url=settings.url, cause=cause)
            reported = cause
        await asyncio.sleep(RECONNECT_S)
