import asyncio

from firedamp.outages import Unavailable
from firedamp.runtime import write_batcher as batcher_module
from firedamp.runtime.records import Outgoing, Place
from firedamp.runtime.throttle import Throttle
from firedamp.runtime.write_batcher import WriteBatcher


def test_requests_that_come_during_a_write_share_the_next_and_each_hears_its_own_outcome(monkeypatch):
    monkeypatch.setattr(batcher_module, "MAX_GATHER_S", 0)
    writes = []

    async def timeline():
        allowed = asyncio.Semaphore(0)

        async def write(records):
            writes.append("".join(records))
            await allowed.acquire()
            if "x" in records:
                raise Unavailable
            return [record.upper() for record in records]

        batcher, requests = WriteBatcher(write), []
        for arriving in ("a", "bcd", "xy", "e"):
            requests += [asyncio.create_task(batcher.post(record)) for record in arriving]
            await asyncio.sleep(0.01)
            if arriving == "bcd":
                requests[1].cancel()  # a sender who hangs up takes nobody along
            if arriving != "a":
                allowed.release()
                await asyncio.sleep(0.01)
        allowed.release()
        return await asyncio.gather(*requests, return_exceptions=True)

    outcomes = [it if isinstance(it, str) else type(it) for it in asyncio.run(timeline())]
    assert writes == ["a", "bcd", "xy", "e"]
    assert outcomes == ["A", asyncio.CancelledError, "C", "D", Unavailable, Unavailable, "E"]


def test_after_a_crowd_even_requests_that_come_between_writes_share_one(monkeypatch):
    monkeypatch.setattr(batcher_module, "MAX_GATHER_S", 0.5)
    sizes = []

    async def write(records):
        sizes.append(len(records))
        return records

    async def timeline():
        batcher = WriteBatcher(write)
        await asyncio.gather(*map(batcher.post, range(200)))
        early = asyncio.create_task(batcher.post("early"))
        await asyncio.sleep(0.01)
        await asyncio.gather(early, batcher.post("late"))

    asyncio.run(timeline())
    assert sizes == [200, 2]


def test_requests_of_one_site_share_a_write_and_keep_their_order():
    writes = []

    async def write(records):
        writes.append([record.value for record in records])
        return [Place(0, 0)] * len(records)

    async def timeline():
        throttle = Throttle(None, WriteBatcher(write).post)
        await asyncio.gather(*(throttle.post(Outgoing("received", "small", value), False) for value in (b"a", b"b")))

    asyncio.run(timeline())
    assert writes == [[b"a", b"b"]]
