"""Consuming a topic with Faust. All that leans on Faust's internals is in this file.

Faust's consumer runs on a thread of its own and keeps the group's membership. Its agents, streams and tables are not
used: an agent that raises loses its message, a table counts twice after a kill, and each message costs half a
millisecond. Records are taken from the consumer in whole batches instead, from offsets that the caller chooses.
"""

import asyncio
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import faust
from aiokafka import TopicPartition
from aiokafka.errors import KafkaError
from faust.transport.drivers.aiokafka import AIOKafkaConsumerThread
from faust.transport.drivers.aiokafka import Consumer as FaustConsumer

from firedamp.outages import TopicLost, Unavailable
from firedamp.runtime.backend import FETCH_WAIT_S
from firedamp.runtime.cluster.kafka import Kafka, record_of
from firedamp.runtime.flow import BATCH_BYTES
from firedamp.runtime.records import Record

SESSION_S = 6  # the least that a broker allows by default, and how long a killed process keeps its partitions
CALL_S = 10
CUT_OFF_AFTER_S = 3  # of asking a partition in vain; a broker answers twice a second even if it has nothing
RECONNECT_AFTER_S = 30
FETCH_WAIT_MS = int(FETCH_WAIT_S * 1000)


def _log_unless_from_kafka(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """aiokafka goes on with a commit that nobody waits for any more. Its failure is an outage that is known already."""
    if not isinstance(context.get("exception"), KafkaError):
        loop.default_exception_handler(context)


class _Thread(AIOKafkaConsumerThread):  # type: ignore[misc]
    mundane_level = "debug"

    def _create_consumer(self, loop: asyncio.AbstractEventLoop) -> Any:
        consumer = super()._create_consumer(loop)
        consumer._fetch_max_wait_ms = FETCH_WAIT_MS  # Faust fixes it at 1.5 s, for which a seek would have to wait
        consumer._isolation_level = "read_committed"  # what a writer has aborted was never sent
        loop.set_exception_handler(_log_unless_from_kafka)
        return consumer

    async def on_thread_stop(self) -> None:
        try:
            await super().on_thread_stop()
        except asyncio.CancelledError:
            # aiokafka lets this escape from a fetch that is waiting to retry, and then leaves its connections open.
            await self._consumer._client.close()

    async def fetch_now(self) -> Any:
        """Records, and when each partition last answered.

        Left to itself the client fetches ahead, and would hand out next time only what had come just after this. So it
        may do that only for a partition that has more already.
        """
        consumer = self._ensure_consumer()
        consumer.resume(*consumer.paused())
        if fetched := await consumer.getmany(timeout_ms=FETCH_WAIT_MS):
            ends = {place: records[-1].offset + 1 for place, records in fetched.items() if records}
            done = (it for it in consumer.assignment() if it not in ends or ends[it] >= (consumer.highwater(it) or 0))
            consumer.pause(*done)
        return fetched, {place.partition: consumer.last_poll_timestamp(place) for place in consumer.assignment()}


class _Member(FaustConsumer):  # type: ignore[misc]
    """Only notes a rebalance. Nothing needs to be finished first, since the store fences whoever is late."""

    mundane_level = "debug"
    rebalances = 0
    partitions: frozenset[int] = frozenset()
    joined = False

    def _new_consumer_thread(self) -> _Thread:
        return _Thread(self, loop=self.loop, beacon=self.beacon)

    async def on_partitions_revoked(self, revoked: set[Any]) -> None:
        self.partitions = frozenset()
        self.rebalances += 1

    async def on_partitions_assigned(self, assigned: set[Any], generation_id: int = 0) -> None:
        self.partitions, self.joined = frozenset(place.partition for place in assigned), True
        self.rebalances += 1
        self.app.rebalancing = True  # keeps Faust from warning that its streams, of which there are none, stand still

    async def commit(self, *_: Any, **__: Any) -> bool:
        return False  # Faust's timer calls this


class Consumer:
    """A member of a group. It rides out a broker's restart by itself; after Unavailable, close it and make another."""

    def __init__(self, kafka: Kafka, group: str, topic: str, batch_bytes: int = BATCH_BYTES) -> None:
        self._kafka, self._topic = kafka, topic
        app = faust.App(
            kafka.name(group),
            broker=[f"kafka://{server}" for server in kafka.servers],
            broker_credentials=_credentials(kafka),
            broker_client_id="firedamp",
            broker_session_timeout=SESSION_S,
            broker_heartbeat_interval=1,
            broker_rebalance_timeout=SESSION_S + 2,
            broker_request_timeout=15,
            broker_check_crcs=True,
            consumer_auto_offset_reset="earliest",
            consumer_max_fetch_size=batch_bytes,
            table_standby_replicas=0,
            web_enabled=False,
            loop=asyncio.get_running_loop(),
        )
        self.member = _Member(
            app.transport,
            callback=lambda _: None,
            on_partitions_revoked=None,
            on_partitions_assigned=None,
            loop=app.loop,
        )
        self._fetching: asyncio.Future[Any] | None = None
        self._losses = 0
        self._answered_ms: dict[int, int | None] = {}
        self._unanswered_s: dict[int, float] = {}

    @property
    def cut_off(self) -> list[int]:
        return [number for number, waited_s in self._unanswered_s.items() if waited_s > CUT_OFF_AFTER_S]

    def check_topic(self) -> None:
        if self._kafka.losses[self._topic] != self._losses:
            raise TopicLost(f"The topic {self._kafka.name(self._topic)} is gone, and is made again.")

    async def start(self) -> None:
        await asyncio.to_thread(self._kafka.create_topics)
        self._losses = self._kafka.losses[self._topic]
        await _answered(self.member.start())
        await _answered(self.member.subscribe([self._kafka.name(self._topic)]))

    async def fetch(self) -> dict[int, list[Record]]:
        if self._fetching is None:
            thread = self.member._thread
            self._fetching = asyncio.ensure_future(thread.call_thread(thread.fetch_now))
        # While the group has no assignment, as when the broker is down, the call waits for as long as that takes.
        started_s = time.monotonic()
        await asyncio.wait([self._fetching], timeout=2 * FETCH_WAIT_S)
        self.check_topic()
        fetched, answered_ms = {}, self._answered_ms
        if self._fetching.done():
            fetching, self._fetching = self._fetching, None
            fetched, answered_ms = await _answered(fetching)
        waited_s = min(time.monotonic() - started_s, 2 * FETCH_WAIT_S)  # more is this process's own delay
        self._unanswered_s = {
            number: self._unanswered_s.get(number, 0) + waited_s if at_ms == self._answered_ms.get(number) else 0
            for number, at_ms in answered_ms.items()
        }
        self._answered_ms = answered_ms
        if max(self._unanswered_s.values(), default=0) > RECONNECT_AFTER_S:
            raise Unavailable(f"Kafka gives nothing of the topic {self._kafka.name(self._topic)}.")
        return {place.partition: [record_of(self._topic, one) for one in got] for place, got in fetched.items() if got}

    async def seek(self, offsets: Mapping[int, int]) -> None:
        await _answered(self.member.seek_wait(self._places(offsets)))

    async def commit(self, offsets: Mapping[int, int]) -> None:
        """A commit that a rebalance or an outage refuses only means that some records are read again."""
        with suppress(Unavailable):
            thread = self.member._thread
            await _answered(thread.call_thread(thread._ensure_consumer().commit, self._places(offsets)))

    async def close(self) -> None:
        if self._fetching is not None:
            self._fetching.cancel()
        with suppress(Unavailable):
            await _answered(self.member.stop())

    def _places(self, offsets: Mapping[int, int]) -> dict[Any, int]:
        return {TopicPartition(self._kafka.name(self._topic), number): offset for number, offset in offsets.items()}


async def _answered(call: Any) -> Any:
    try:
        async with asyncio.timeout(CALL_S):
            return await call
    except (KafkaError, OSError) as error:
        raise Unavailable(f"Kafka does not answer or refuses ({type(error).__name__}).") from error


def _credentials(kafka: Kafka) -> Any:
    settings = kafka.settings
    if settings.kafka_username:
        return faust.SASLCredentials(
            username=settings.kafka_username,
            password=settings.kafka_password.get_secret_value(),
            mechanism=settings.kafka_sasl_mechanism,
            ssl_context=kafka.tls,
        )
    return faust.SSLCredentials(kafka.tls) if kafka.tls else None
