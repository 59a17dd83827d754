"""Kafka, TimescaleDB and Redis as one Backend."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from firedamp.runtime.backend import Backend, OnExpiry, Unfinished
from firedamp.runtime.cluster.consumer import Consumer
from firedamp.runtime.cluster.fanout import Fanout
from firedamp.runtime.cluster.feed import KafkaFeed
from firedamp.runtime.cluster.kafka import Kafka, Producer
from firedamp.runtime.cluster.monitor import keep_topics
from firedamp.runtime.records import Outgoing, Place, Record, Subscription
from firedamp.runtime.settings import ClusterSettings
from firedamp.schemas.base import Message
from firedamp.schemas.envelope import Envelope
from firedamp.schemas.topics import INPUT
from firedamp.store.engine import connect

COMMIT_INPUT_S = 1


class ClusterBackend(Backend):
    """Making one connects to nothing."""

    ends_on_error = True

    def __init__(self, settings: ClusterSettings) -> None:
        super().__init__(connect(settings.database_url.get_secret_value()), settings.spool_dir)
        self.secret_key = settings.key
        self.kafka = Kafka(settings)
        self._fanout = Fanout(settings)
        self._producer = Producer(self.kafka)
        self._senders = ThreadPoolExecutor(32, "send")

    async def post(self, records: Sequence[Outgoing]) -> list[Place]:
        return await asyncio.get_running_loop().run_in_executor(self._senders, self._producer.send, records)

    def _open_feed(self, subscription: Subscription) -> KafkaFeed:
        return KafkaFeed(self.kafka, self._fanout, subscription)

    async def input_batches(self, unfinished: Unfinished, on_expiry: OnExpiry) -> AsyncGenerator[list[Record]]:
        consumer = Consumer(self.kafka, INPUT.name, INPUT.name)
        given: dict[int, int] = {}
        committed_s = time.monotonic()
        try:
            await consumer.start()
            while True:
                fetched = await consumer.fetch()
                for number, (first, *_) in fetched.items():
                    skipped = first.offset > given.get(number, -1) + 1  # the end of a transaction takes one offset
                    if skipped and await asyncio.to_thread(self.kafka.input_has_expired, number, given.get(number)):
                        await on_expiry(first)
                yield [record for records in fetched.values() for record in records]
                given |= {number: records[-1].offset + 1 for number, records in fetched.items()}
                given = {number: offset for number, offset in given.items() if number in consumer.member.partitions}
                if given and time.monotonic() - committed_s >= COMMIT_INPUT_S:
                    await consumer.commit(_finished(given, unfinished()))
                    committed_s = time.monotonic()
        finally:
            await consumer.close()

    def watch(self, site: str | None) -> AsyncIterator[Envelope[Message]]:
        return self._fanout.watch(site)

    async def read(self, topic: str) -> AsyncIterator[Record]:
        records = self.kafka.read(topic)
        while record := await asyncio.to_thread(next, records, None):
            yield record

    def background_tasks(self) -> dict[str, Callable[[], Awaitable[None]]]:
        return {"backend": self._fanout.keep_publishing, "topics": partial(keep_topics, self.kafka)}

    async def close(self) -> None:
        await asyncio.to_thread(self._producer.close)
        await self._fanout.close()
        self._senders.shutdown(cancel_futures=True)
        self.engine.dispose()


def _finished(given: dict[int, int], unfinished: Iterable[Record]) -> dict[int, int]:
    offsets = dict(given)
    for record in unfinished:
        if record.partition in offsets:
            offsets[record.partition] = min(offsets[record.partition], record.offset)
    return offsets
