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
from firedamp_ingest.intake.queues import Spool
from firedamp_ingest.intake.sites import CACHE_S, SiteCache
from firedamp_ingest.intake.spool import SpoolForwarder

RECONNECT_S = 2.0

Deliver = Callable[[Received], None]
# Gets a site and its settings for this source, and delivers readings until it fails or is cancelled.
Connect = Callable[[Site, Any, Deliver], Awaitable[None]]

log = structlog.get_logger()


class _Forwarders:
    """One for each site, started when it is first needed."""

    def __init__(self, backend: Backend, tasks: asyncio.TaskGroup) -> None:
        self._backend, self._tasks = backend, tasks
        self._by_site: dict[str, SpoolForwarder] = {}

    def of(self, site: str) -> SpoolForwarder:
        if site not in self._by_site:
            spool = Spool(self._backend.spool_folder / f"{site}.sqlite")
            self._by_site[site] = SpoolForwarder(self._backend, site, spool)
            self._tasks.create_task(self._by_site[site].run())
        return self._by_site[site]


_running: dict[Backend, _Forwarders] = {}


def forwarder_of(backend: Backend, site: str) -> SpoolForwarder | None:
    """None while ingest is starting or stopping."""
    return _running[backend].of(site) if backend in _running else None


async def keep_connections(sources: Mapping[str, Connect], backend: Backend) -> NoReturn:
    """Also runs the forwarders, of every site, since any may have readings on disk."""
    async with asyncio.TaskGroup() as tasks:
        _running[backend] = forwarders = _Forwarders(backend, tasks)
        try:
            await _follow_sites(sources, SiteCache(backend.engine), forwarders, tasks)
        finally:
            _running.pop(backend, None)


async def _follow_sites(
    sources: Mapping[str, Connect], sites: SiteCache, forwarders: _Forwarders, tasks: asyncio.TaskGroup
) -> NoReturn:
    """A site's connections start again when its site file changes, or to fetch the present values after a loss."""
    followed: dict[str, Site] = {}
    connections: dict[str, list[asyncio.Task[NoReturn]]] = {}
    while True:
        for name, site in (await sites.all()).items():
            forwarder, wanted = forwarders.of(name), site.source.connections
            if followed.get(name) is site and not (forwarder.needs_present_values and site.changes_only):
                continue
            followed[name], forwarder.needs_present_values = site, False
            for connection in connections.get(name, ()):
                connection.cancel()
            if unknown := wanted.keys() - sources.keys():
                log.error("no such source", site=name, sources=sorted(unknown), known=sorted(sources))
            connections[name] = [
                tasks.create_task(_stay_connected(source, sources[source], site, forwarder.accept))
                for source in wanted.keys() - unknown
            ]
        await asyncio.sleep(CACHE_S)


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
