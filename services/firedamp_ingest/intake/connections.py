"""For sources that fetch their readings: a connection to each device, kept open by the replica that holds its lease."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NoReturn

import structlog

from firedamp.outages import OUTAGES
from firedamp.runtime.backend import Backend
from firedamp.schemas.ingest import Received
from firedamp.site import Site
from firedamp_ingest.intake.devices import Device, Link, describe_failure
from firedamp_ingest.intake.leases import Key, Leases
from firedamp_ingest.intake.queues import Spool
from firedamp_ingest.intake.sites import CACHE_S, SiteCache
from firedamp_ingest.intake.spool import RETRY_S, SpoolForwarder

RECONNECT_S = 2.0
STATUS_EVERY_S = 3.0
OFFER_AFTER_S = 10.0  # of failures, after which another replica may try: it may have a way to the device

DevicesOf = Callable[[Site], Sequence[Device]]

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


class _LiveLink(Link):
    def __init__(self, site: Site, device: Device, backend: Backend, forwarder: SpoolForwarder, leases: Leases) -> None:
        super().__init__(site, device, backend.spool_folder.parent)
        self._backend, self._forwarder, self._leases = backend, forwarder, leases
        self._key = site.site, device.name
        self._storing = asyncio.Lock()  # keeps positions in order
        self.failing_since_s = 0.0

    def _send(self, received: Received) -> None:
        self._forwarder.accept(received)

    async def _submit(self, received: Received) -> None:
        while True:
            with suppress(*OUTAGES):
                return await self._backend.submit(self.site.site, received)
            await asyncio.sleep(RETRY_S)

    async def _store_position(self, position: Any) -> None:
        async with self._storing:
            with suppress(*OUTAGES):  # An older position only makes repeats, which the stage drops.
                await asyncio.to_thread(self._leases.store_position, self._key, position)


@dataclass
class _Connection:
    link: _LiveLink
    task: asyncio.Task[NoReturn]


async def keep_connections(devices_of: DevicesOf, backend: Backend, leases: Leases | None = None) -> NoReturn:
    """Also runs the forwarders, of every site, since any may have readings on disk."""
    leases = leases or Leases(backend.engine)
    try:
        async with asyncio.TaskGroup() as tasks:
            _running[backend] = forwarders = _Forwarders(backend, tasks)
            await _Connections(devices_of, backend, leases, forwarders, tasks).follow_sites()
    finally:
        _running.pop(backend, None)
        with suppress(*OUTAGES):
            await asyncio.to_thread(leases.release)


class _Connections:
    def __init__(
        self, devices_of: DevicesOf, backend: Backend, leases: Leases, forwarders: _Forwarders, tasks: asyncio.TaskGroup
    ) -> None:
        self._devices_of, self._backend, self._leases = devices_of, backend, leases
        self._forwarders, self._tasks = forwarders, tasks
        self._sites: dict[str, Site] = {}
        self._wanted: dict[Key, Device] = {}
        self._open: dict[Key, _Connection] = {}
        self._status_due_s = 0.0
        self._changed_sites: set[str] = set()

    async def follow_sites(self) -> NoReturn:
        sites = SiteCache(self._backend.engine)
        while True:
            for site in (await sites.all()).values():
                self._follow(site)
            with suppress(*OUTAGES):  # Without the database nobody can take over, so each replica goes on as it was.
                await self._claim()
                await self._store_statuses()
            await asyncio.sleep(CACHE_S)

    def _follow(self, site: Site) -> None:
        """A site's connections start again when its file changes, or to fetch the present values after a loss."""
        name, forwarder = site.site, self._forwarders.of(site.site)
        if self._sites.get(name) is site and not (forwarder.needs_present_values and site.changes_only):
            return
        self._sites[name], forwarder.needs_present_values = site, False
        self._changed_sites.add(name)
        self._wanted = {key: device for key, device in self._wanted.items() if key[0] != name}
        self._wanted |= {(name, device.name): device for device in self._devices_of(site)}
        for key in [key for key in self._open if key[0] == name]:
            closed = self._close(key)
            if key in self._wanted:
                self._start(key, closed.position)

    async def _claim(self) -> None:
        now_s, links = time.monotonic(), {key: it.link for key, it in self._open.items()}
        offered = {key for key, link in links.items() if link.failure and now_s - link.failing_since_s > OFFER_AFTER_S}
        held = await asyncio.to_thread(self._leases.claim, self._wanted.keys(), offered) if self._wanted else set()
        for key in self._open.keys() - held:
            self._close(key)
        for key in held - self._open.keys():
            self._start(key, await asyncio.to_thread(self._leases.position, key))

    async def _store_statuses(self) -> None:
        for site in list(self._changed_sites):
            await asyncio.to_thread(self._leases.forget_others, site, [name for of, name in self._wanted if of == site])
            self._changed_sites.remove(site)
        if self._open and time.monotonic() >= self._status_due_s:
            self._status_due_s = time.monotonic() + STATUS_EVERY_S
            statuses = {key: it.link.status() for key, it in self._open.items()}
            await asyncio.to_thread(self._leases.store_statuses, statuses)

    def _start(self, key: Key, position: Any) -> None:
        site, device = self._sites[key[0]], self._wanted[key]
        link = _LiveLink(site, device, self._backend, self._forwarders.of(site.site), self._leases)
        link.position = position
        self._open[key] = _Connection(link, self._tasks.create_task(_stay_connected(link)))

    def _close(self, key: Key) -> Link:
        connection = self._open.pop(key)
        connection.task.cancel()
        return connection.link


async def _stay_connected(link: _LiveLink) -> NoReturn:
    while True:
        try:
            await link.device.run(link)
        except Exception as error:  # Whatever one device does, the others go on. Its own meters fall silent, and alarm.
            if (cause := describe_failure(error)) != link.failure:  # logged once, until readings have come again
                log.warning("no connection to a source", site=link.site.site, source=link.device.name, cause=cause)
            link.failure, link.failing_since_s = cause, link.failing_since_s if link.failure else time.monotonic()
        await asyncio.sleep(RECONNECT_S)
