"""A stage's feed on Kafka. The offsets that count are in the store; the group's own only show the lag."""

import asyncio
import time
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from contextlib import asynccontextmanager

from sqlalchemy import Connection

from firedamp.outages import Unavailable
from firedamp.runtime.backend import Result
from firedamp.runtime.cluster.consumer import Consumer
from firedamp.runtime.cluster.fanout import Fanout
from firedamp.runtime.cluster.kafka import Kafka, Producer
from firedamp.runtime.records import Bounds, Outgoing, Record, Subscription

SHOW_LAG_S = 5


class KafkaFeed:
    def __init__(self, kafka: Kafka, fanout: Fanout, subscription: Subscription) -> None:
        self._kafka, self._fanout, self._subscription = kafka, fanout, subscription
        self._producer = Producer(kafka)
        self._consumer: Consumer | None = None
        self._rebalances: int | None = None  # when the partitions were last taken up
        self._positions: dict[int, int] = {}
        self._showing_lag: asyncio.Task[None] | None = None
        self._shown_s = 0.0

    @property
    def cut_off(self) -> Collection[int]:
        return self._consumer.cut_off if self._consumer else ()

    async def assigned(self) -> Collection[int] | None:
        async with self._connected() as consumer:
            member = consumer.member
        if not member.joined:
            await asyncio.sleep(0.05)
            return None
        if self._rebalances != member.rebalances:
            # Others may have held these partitions meanwhile, so all are let go once and loaded afresh.
            self._rebalances, self._positions = member.rebalances, {}
            return None
        return member.partitions

    async def bounds(self, partitions: Collection[int]) -> dict[int, Bounds]:
        return await asyncio.to_thread(self._kafka.bounds, self._subscription.topic, partitions)

    async def fetch(self, offsets: Mapping[int, int]) -> dict[int, list[Record]]:
        async with self._connected() as consumer:
            if self._rebalances != consumer.member.rebalances:
                return {}
            if elsewhere := {n: offset for n, offset in offsets.items() if self._positions.get(n) != offset}:
                await consumer.seek(elsewhere)
                self._positions |= elsewhere
            fetched = await consumer.fetch()
        if any(records[0].offset != offsets.get(number) for number, records in fetched.items()):
            self._rebalances = None  # a rebalance came between, or the log is no longer the one that was loaded
            return {}
        self._positions |= {number: records[-1].offset + 1 for number, records in fetched.items()}
        return fetched

    def send(self, connection: Connection, records: Sequence[Outgoing]) -> None:
        if records:
            self._producer.send(records)

    async def committed(self, offsets: Mapping[int, int], results: Sequence[Result]) -> None:
        self._fanout.offer(results)
        idle = self._showing_lag is None or self._showing_lag.done()
        if offsets and self._consumer and idle and time.monotonic() - self._shown_s > SHOW_LAG_S:
            self._showing_lag, self._shown_s = asyncio.create_task(self._consumer.commit(offsets)), time.monotonic()

    async def close(self) -> None:
        await self._disconnect()
        await asyncio.to_thread(self._producer.close)

    @asynccontextmanager
    async def _connected(self) -> AsyncIterator[Consumer]:
        try:
            if self._consumer is None:
                self._consumer = Consumer(self._kafka, *self._subscription)
                self._rebalances = None
                await self._consumer.start()
            self._consumer.check_topic()
            yield self._consumer
        except Unavailable:
            await self._disconnect()
            raise

    async def _disconnect(self) -> None:
        if self._showing_lag is not None:
            self._showing_lag.cancel()
        consumer, self._consumer = self._consumer, None
        if consumer is not None:
            await consumer.close()
