"""One replica of ingest polls each device."""

import asyncio
import time

from firedamp.runtime.local import LocalBackend
from firedamp.store.migrate import upgrade
from firedamp_ingest.intake import connections, leases
from firedamp_ingest.intake.devices import Device
from firedamp_ingest.intake.leases import Leases
from firedamp_reporting_api.store.setups import publish_site
from tests.support.mines import SMALL_SITE

PLC = "small", "plc"


def test_a_lease_passes_on_with_its_position_when_it_lapses_or_is_released(engine, monkeypatch):
    first, second = Leases(engine, "first"), Leases(engine, "second")
    assert (first.claim([PLC]), second.claim([PLC])) == ({PLC}, set())
    first.store_position(PLC, {"row": 1})
    first.release()
    monkeypatch.setattr(leases, "LEASE_MS", 50)
    assert (second.claim([PLC]), second.position(PLC)) == ({PLC}, {"row": 1})
    first.store_position(PLC, {"row": 2})
    time.sleep(0.1)
    assert second.claim([PLC], offered=[PLC]) == {PLC}
    monkeypatch.undo()
    assert (first.claim([PLC]), second.claim([PLC]), first.position(PLC)) == ({PLC}, set(), {"row": 1})


def test_one_replica_polls_and_another_goes_on_from_its_position_when_it_dies(tmp_path, monkeypatch):
    monkeypatch.setattr(leases, "LEASE_MS", 2000)
    monkeypatch.setattr(connections, "CACHE_S", 0.05)
    polls = []

    async def replica(name):
        async def poll(link):
            while True:
                await link.commit([], (link.position or 0) + 1)
                polls.append((name, link.position))
                await asyncio.sleep(0.2 if len(polls) != 6 else 60)

        backend, own = LocalBackend(tmp_path), Leases(LocalBackend(tmp_path).engine, name)
        own.release = lambda: None  # as after kill -9
        await connections.keep_connections(lambda _: [Device("plc", poll)], backend, own)

    async def story():
        replicas = {name: asyncio.create_task(replica(name)) for name in "ab"}
        async with asyncio.timeout(30):
            while len(polls) < 7:
                await asyncio.sleep(0.02)
                if len(polls) == 6:
                    replicas[polls[0][0]].cancel()

    upgrade(engine := LocalBackend(tmp_path).engine)
    with engine.begin() as connection:
        publish_site(connection, SMALL_SITE, "test", "To test with")
    asyncio.run(story())
    assert [(name == polls[0][0], number) for name, number in polls] == [(n < 7, n) for n in range(1, 8)]
