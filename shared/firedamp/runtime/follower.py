"""The loop that feeds a stage from its topic, the same for both ways of running.

A batch is committed in this order:
1. its messages are sent, and the broker has confirmed each;
2. one transaction moves the cursors, if nobody else has, and writes checkpoints and results.
Whoever starts again after a death between the two sends the same messages, with the same sequence numbers.
"""

import asyncio
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

import structlog

from firedamp.clock import now_ms
from firedamp.outages import OUTAGES, Unavailable
from firedamp.runtime import metrics
from firedamp.runtime.backend import Backend, Result
from firedamp.runtime.flow import BatchPacer
from firedamp.runtime.partition import BatchOutput, Partition
from firedamp.runtime.records import Bounds, Outgoing, Record, Subscription
from firedamp.runtime.service import Service
from firedamp.runtime.setups import SetupSource
from firedamp.schemas.base import Level
from firedamp.schemas.codec import encode
from firedamp.schemas.control import Tick
from firedamp.schemas.topics import routes
from firedamp.store.progress import Cursor, Fenced, limit_idle_time, move_cursor

BEAT_MS = 1000
STUCK_AFTER_S = 60

T = TypeVar("T")
log = structlog.get_logger()


class StageConsumer:
    """Feeds one service's stage from the partitions that this process holds."""

    def __init__(self, service: Service, backend: Backend) -> None:
        self.service, self.topic = service, service.follows
        self.partitions: dict[int, Partition] = {}
        self._loaded = False
        self._in_outage = False  # until a whole batch has gone well
        self.rewinds = 0  # how often the store was found restored, or the topic new
        self._committed: dict[int, Cursor] = {}  # as this process last left them
        self._moved_s = time.monotonic()
        self._beat_ms = 0
        self._engine, self._pacer = backend.engine, BatchPacer(service.max_delay_s)
        self._feed = backend.subscribe(Subscription(service.name, self.topic.name, self._pacer.batch_bytes))
        self._setups = SetupSource(backend.engine, weights=bool(service.stage and service.stage.reads_weights))
        self._thread = ThreadPoolExecutor(1, service.name)  # its own, so that a slow stage holds up nothing else

    @property
    def ready(self) -> bool:
        return self._loaded and not self._in_outage and not self._feed.cut_off

    @property
    def moving(self) -> bool:
        return time.monotonic() - self._moved_s < STUCK_AFTER_S

    async def follow(self) -> None:
        """After an error it can be called again, and goes on from the last commit."""
        try:
            while True:
                self._moved_s = time.monotonic()
                try:
                    await self._run_batch()
                except Fenced as error:
                    log.info("another process has moved the cursor", cursor=str(error))
        except OUTAGES as error:
            begins, self._in_outage = not self._in_outage, True
            if begins and isinstance(error, Unavailable):
                await self._release_partitions()
                await self._on_stage_thread(self._mark_cut_off)
            raise

    async def stop(self) -> None:
        await self._release_partitions()
        await self._feed.close()
        self._thread.shutdown()

    async def _release_partitions(self) -> None:
        """Checkpoint every site, so that whoever comes next has nothing to replay: the topic may not have it."""
        with suppress(Fenced, *OUTAGES):
            await self._on_stage_thread(lambda: self._process({}, stopping=True))
        self.partitions = {}

    async def _run_batch(self) -> None:
        assigned = await self._feed.assigned()
        if assigned is None:
            await self._release_partitions()
            return
        self.partitions = {number: partition for number, partition in self.partitions.items() if number in assigned}
        if new := [number for number in assigned if number not in self.partitions]:
            bounds = await self._feed.bounds(new)
            await self._on_stage_thread(lambda: self._recover(bounds))
        self._loaded = True

        fetched = {}
        if not any(partition.catching_up for partition in self.partitions.values()):
            fetched = await self._feed.fetch(
                {number: partition.next_offset for number, partition in self.partitions.items()}
            )
        started_s = time.monotonic()
        results = await self._on_stage_thread(lambda: self._process(fetched))
        self._in_outage = False
        await self._feed.committed(
            {n: partition.cursor.next_offset for n, partition in self.partitions.items()}, results
        )
        if fetched:
            ended_s = time.monotonic()
            metrics.batch_seconds.labels(self.service.name).observe(ended_s - started_s)
            await asyncio.sleep(self._pacer.rest_s(fetched.values(), started_s, ended_s))

    async def _on_stage_thread(self, job: Callable[[], T]) -> T:
        def run_or_drop_partitions() -> T:
            try:
                return job()
            except BaseException:
                self.partitions = {}  # they may be ahead of the store
                raise

        return await asyncio.get_running_loop().run_in_executor(self._thread, run_or_drop_partitions)

    def _recover(self, bounds: Mapping[int, Bounds]) -> None:
        for number, partition_bounds in bounds.items():
            with self._engine.begin() as connection:
                limit_idle_time(connection, STUCK_AFTER_S)  # loading many sites' models takes a while
                partition = Partition(connection, self.service, number, partition_bounds, self._setups)
            self.partitions = self.partitions | {number: partition}
            found, left = partition.cursor, self._committed.get(number, partition.cursor)
            self.rewinds += found.log_id != left.log_id or found.next_offset < left.next_offset

    def _mark_cut_off(self) -> None:
        """So that no site is shown as watched meanwhile."""
        for cursor in self._committed.values():
            with suppress(Fenced), self._engine.begin() as connection:
                move_cursor(connection, cursor, cursor.cut_off())

    def _process(self, fetched: Mapping[int, list[Record]], *, stopping: bool = False) -> list[Result]:
        batch = BatchOutput()
        for number, records in fetched.items():
            self.partitions[number].handle(records, batch)
        behind = [] if stopping else [number for number, partition in self.partitions.items() if partition.catching_up]
        for number in behind:
            with self._engine.connect() as connection:
                self.partitions[number].catch_up(connection, batch)
        wall_ms = now_ms()
        beat_due = stopping or bool(behind) or abs(wall_ms - self._beat_ms) >= BEAT_MS
        if not self.partitions or not (beat_due or batch.outputs or batch.dead_letters):
            return []

        results = [(output, encode(output)) for output in batch.outputs if routes(self.topic.name, type(output.body))]
        outgoing = [
            Outgoing(topic, output.site, value)
            for output, value in results
            for topic in routes(self.topic.name, type(output.body))
        ]
        lags_ms = {number: self._lag_ms(number, number in fetched) for number in self.partitions}
        with self._engine.begin() as connection:
            self._feed.send(connection, outgoing + batch.dead_letters)
            limit_idle_time(connection)
            for number in sorted(self.partitions if beat_due else fetched):
                lag_ms = None if number in self._feed.cut_off else lags_ms[number]
                self.partitions[number].commit(connection, wall_ms, lag_ms, stopping=stopping)
            if batch.outputs:
                self.service.record(connection, batch.outputs)

        self._committed = {number: partition.cursor for number, partition in self.partitions.items()}
        if beat_due:
            self._beat_ms = wall_ms
            metrics.lag_seconds.labels(self.service.name).set(max(lags_ms.values()) / 1000)
            metrics.sites.labels(self.service.name).set(
                sum(len(partition.processors) for partition in self.partitions.values())
            )
        if batch.dead_letters:
            log.warning("malformed records were set aside", service=self.service.name, count=len(batch.dead_letters))
            metrics.dead_letters.labels(self.service.name).inc(len(batch.dead_letters))
        return [(output, value) for output, value in results if not (output.backfill or isinstance(output.body, Level))]

    def _lag_ms(self, number: int, fetched: bool) -> int:
        """Where ticks are due, their absence is lag too: a stage that is cut off from its topic is not well."""
        partition = self.partitions[number]
        if partition.catching_up:
            return max(0, now_ms() - partition.cursor.current_ms)
        expected = fetched or (Tick in self.topic.types and partition.processors)
        return max(0, now_ms() - partition.last_sent_ms) if expected and partition.last_sent_ms else 0
