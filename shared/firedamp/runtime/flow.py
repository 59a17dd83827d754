"""Flow control: one site's flood must not delay another's alarm, and small writes and batches must share their cost.

Theory of operation

Every limit is a `LeakyBucket`. Work adds its cost to the bucket, which drains at a fixed `Rate`. While the bucket holds
more than its burst, the next piece of work has to wait. The cost is added afterwards, so it need not be known in
advance, and the first piece after a quiet time never waits. A reading passes four such buckets:

    where             cost                 while the bucket is over its burst
    a source          a site's input       the source refuses the input, or queues it and sheds the oldest
    `Backpressure`    a site's bytes       the site waits until the stages have caught up, which empties the bucket
    `WriteBatcher`    records written      records collect, and then share one durable write
    `BatchPacer`      batches, busy time   records collect on the topic, and then share one step and one transaction

The first two are about fairness. Each site has its own buckets there, one for live readings and one for bulk, so live
readings wait neither for another site nor for their own backfill. The last two are about efficiency. They are shared by
all sites, so their wait is capped, and the cap is the most that they add to a reading's latency.
"""

import asyncio
import math
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from firedamp.outages import OUTAGES, Unavailable
from firedamp.runtime.records import Outgoing, Place, Record


class Rate(NamedTuple):
    """`per_s` and `burst` are in the unit of the cost."""

    per_s: float
    burst: float = 0
    max_wait_s: float = math.inf  # cost beyond this is forgiven


IN_FLIGHT_BYTES = Rate(100_000, burst=2**20)  # far above a live site, which is therefore never held
MESSAGE_BYTES = 2000  # what a message costs beyond its size
MAX_HOLD_S = 5
MAX_QUEUE_S = 15
WRITTEN_RECORDS = Rate(100, burst=100, max_wait_s=0.08)
BATCHES = Rate(10)
BUSY_SHARE = 0.1  # of the time from one batch to the next
ALARM_PATH_DELAY_S = 0.15  # the longest that records are left to collect for a stage that a limit alarm waits for
BATCH_BYTES = 2**20  # from one partition. It bounds how long one site's bulk keeps another waiting.
BACKLOG_BYTES = BATCH_BYTES // 2
BULK_RECORD_BYTES = 2**16


@dataclass
class LeakyBucket:
    """Times may come from any clock, as long as it is always the same one."""

    rate: Rate
    empty_at_s: float = -math.inf

    def add(self, cost: float, now_s: float) -> None:
        per_s, burst, max_wait_s = self.rate
        self.empty_at_s = min(max(self.empty_at_s, now_s) + cost / per_s, now_s + burst / per_s + max_wait_s)

    def wait_s(self, now_s: float) -> float:
        return max(self.empty_at_s - now_s - self.rate.burst / self.rate.per_s, 0)


@dataclass
class _SiteFlow:
    in_flight: LeakyBucket = field(default_factory=lambda: LeakyBucket(IN_FLIGHT_BYTES))
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    overflowed_at: Place | None = None  # of the record that took the bucket past its burst


class Backpressure:
    """Holds back a site that sends faster than the stages work. `is_processed` may block."""

    def __init__(self, post: Callable[[Outgoing], Awaitable[Place]], is_processed: Callable[[Place], bool]) -> None:
        self._post, self._is_processed = post, is_processed
        self._flows = defaultdict[tuple[str, bool], _SiteFlow](_SiteFlow)

    async def post(self, record: Outgoing, *, bulk: bool) -> None:
        flow = self._flows[record.site, bulk]
        try:
            async with asyncio.timeout(MAX_QUEUE_S):
                await flow.lock.acquire()
        except TimeoutError:
            raise Unavailable("This site's earlier readings are still being worked through.") from None
        try:
            if flow.overflowed_at and flow.in_flight.wait_s(time.monotonic()):
                await self._wait_for_stages(flow.overflowed_at)
                flow.in_flight = LeakyBucket(IN_FLIGHT_BYTES)
            flow.in_flight.add(len(record.value) + MESSAGE_BYTES, now_s := time.monotonic())
            if flow.in_flight.wait_s(now_s):
                flow.overflowed_at = await self._post(record)
                return
        finally:
            flow.lock.release()
        await self._post(record)  # without the lock, or a site could get only one message into each shared write

    async def _wait_for_stages(self, place: Place) -> None:
        until_s = time.monotonic() + MAX_HOLD_S
        with suppress(*OUTAGES):
            while time.monotonic() < until_s and not await asyncio.to_thread(self._is_processed, place):
                await asyncio.sleep(0.03)


class WriteBatcher:
    """Shares one durable write among requests, since a write costs as much as twenty of its records."""

    def __init__(self, post: Callable[[Sequence[Outgoing]], Awaitable[list[Place]]]) -> None:
        self._post = post
        self._written = LeakyBucket(WRITTEN_RECORDS)
        self._lock = asyncio.Lock()
        self._waiting: list[Outgoing] = []
        self._next_write: asyncio.Task[list[Place]]

    async def post(self, record: Outgoing) -> Place:
        number = len(self._waiting)
        self._waiting.append(record)
        if number == 0:
            self._next_write = asyncio.create_task(self._write())
        return (await asyncio.shield(self._next_write))[number]

    async def _write(self) -> list[Place]:
        async with self._lock:
            await asyncio.sleep(self._written.wait_s(time.monotonic()))
            records, self._waiting = self._waiting, []
            self._written.add(len(records), time.monotonic())
            return await self._post(records)


class BatchPacer:
    """How much a stage fetches, and how long it rests afterwards. `max_delay_s` is that of its `Service`."""

    def __init__(self, max_delay_s: float) -> None:
        self.batch_bytes = 8 * BATCH_BYTES if max_delay_s > ALARM_PATH_DELAY_S else BATCH_BYTES
        self._batches, self._busy = LeakyBucket(BATCHES), LeakyBucket(Rate(BUSY_SHARE, max_wait_s=max_delay_s))

    def rest_s(self, partitions: Iterable[Sequence[Record]], started_s: float, ended_s: float) -> float:
        """Call it after each batch, with the records of each partition that had any."""
        sizes = [[len(record.value) for record in records] for records in partitions]
        if max(map(sum, sizes)) < BACKLOG_BYTES:  # a backlog is worked off at full speed
            self._busy.add(ended_s - started_s, started_s)  # records collect during the batch too
            if max(map(max, sizes)) < BULK_RECORD_BYTES:  # the sender of bulk is waiting for this batch
                self._batches.add(1, started_s)
        return max(self._batches.wait_s(ended_s), self._busy.wait_s(ended_s))
