import asyncio

import pytest

from firedamp.outages import Unavailable
from firedamp.runtime import flow
from firedamp.runtime.flow import Backpressure, BatchPacer, LeakyBucket, Rate, WriteBatcher
from firedamp.runtime.records import Outgoing, Place, Record


def test_a_bucket_lets_a_burst_through_drains_at_its_rate_and_saves_nothing_up():
    bucket = LeakyBucket(Rate(10, burst=50))
    bucket.add(50, now_s=0)
    assert bucket.wait_s(0) == 0
    bucket.add(30, now_s=0)
    assert [bucket.wait_s(now_s) for now_s in (0, 1, 3)] == [3, 2, 0]
    bucket.add(80, now_s=1000)
    assert bucket.wait_s(1000) == 3


def test_a_bucket_forgives_what_is_beyond_its_longest_wait():
    bucket = LeakyBucket(Rate(10, burst=50, max_wait_s=2))
    bucket.add(1e6, now_s=0)
    assert [bucket.wait_s(now_s) for now_s in (0, 2)] == [2, 0]


@pytest.mark.parametrize(
    ("max_delay_s", "sizes", "busy_s", "rest_s"),
    [
        (0.15, [500], 0.005, 0.095),
        (0.15, [500], 0.05, 0.1),
        (0.15, [500], 0.3, 0),
        (0.15, [2**16], 0.003, 0.027),
        (2, [500], 0.001, 0.099),
        (2, [500], 0.03, 0.27),
        (2, [2**16], 0.3, 1.7),
        (2, [500] * 2000, 0.3, 0),
    ],
)
def test_a_stage_rests_between_live_batches_and_never_in_a_backlog(max_delay_s, sizes, busy_s, rest_s):
    pacer, now_s = BatchPacer(max_delay_s), 100
    records = [Record("readings", 0, 0, "small", bytes(size), 0) for size in sizes]
    for _ in range(3):
        assert pacer.rest_s([records], now_s, now_s + busy_s) == pytest.approx(rest_s)
        now_s += busy_s + rest_s


def test_requests_that_come_during_a_write_share_the_next_and_each_hears_its_own_outcome(monkeypatch):
    monkeypatch.setattr(flow, "WRITTEN_RECORDS", Rate(400, max_wait_s=0))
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
    monkeypatch.setattr(flow, "WRITTEN_RECORDS", Rate(400, max_wait_s=0.5))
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
        post = Backpressure(WriteBatcher(write).post, None).post
        await asyncio.gather(*(post(Outgoing("received", "small", value), bulk=False) for value in (b"a", b"b")))

    asyncio.run(timeline())
    assert writes == [[b"a", b"b"]]
