"""Delivering readings whose sender cannot be relied on to try again, through an outage."""

import asyncio
import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import NoReturn

import structlog
from msgspec.structs import replace
from prometheus_client import Counter

from firedamp.clock import now_ms
from firedamp.outages import Unavailable
from firedamp.runtime.backend import Backend
from firedamp.schemas.blocks import join
from firedamp.schemas.ingest import ReadingsLost, Received
from firedamp.schemas.reasons import Code, Reason
from firedamp_ingest.intake.queues import Batch, Losses, MemoryQueue, Spool, merge_loss
from firedamp_presentation.sentences import worded

RETRY_S = 1.0
# Messages that were received within the same such period travel as one. It bounds the error of their `received_ms`.
JOIN_LIVE_MS, JOIN_HISTORY_MS = 1000, 60_000

# Causes of a loss, for the dispatcher.
QUEUE_FULL = Code.QUEUE_FULL()
QUEUE_BROKEN = Code.QUEUE_BROKEN()

log = structlog.get_logger()
_dropped = Counter("firedamp_spool_dropped", "Messages lost because the queue or its disk was full.")


class SpoolForwarder:
    """Submits one site's readings in order. The disk is touched only while the backend is unavailable or behind.

    After an outage it submits the losses, then the last minutes, and then the rest as a backfill beside the present.
    """

    def __init__(self, backend: Backend, site: str, spool: Spool) -> None:
        self._backend, self._site, self._spool = backend, site, spool
        self._memory = MemoryQueue()
        self._losses: Losses = {}
        self._losses_on_disk: list[ReadingsLost] = []
        self._wake_up, self._present_is_sent = asyncio.Event(), asyncio.Event()
        self._sending_present = asyncio.Lock()
        self._outage: str | None = None  # why the last submit failed
        # Which of the present (False) and history (True) the disk may hold.
        self._on_disk = {False, True} if spool.is_in_use() else set()
        self._logged: set[str] = set()  # in this outage
        # A change was lost, or waits deep in history. Whoever can should fetch the present values, and reset this.
        self.needs_present_values = False

    def accept(self, received: Received) -> None:
        self._note_dropped(self._memory.put(received))
        self._wake_up.set()

    def accept_loss(self, loss: ReadingsLost) -> None:
        merge_loss(self._losses, loss)
        self._wake_up.set()

    async def wait_for_backlog(self) -> None:
        """Call it before submitting past the forwarder, or older readings would arrive last. Raises Unavailable."""
        if self._outage is None:
            async with self._sending_present:
                pass
        if self._outage is not None:
            raise Unavailable(self._outage)

    async def run(self) -> NoReturn:
        if self._on_disk:
            with suppress(OSError, sqlite3.Error):  # Reading the queue will find a broken file, and report a loss.
                self._losses_on_disk = self._spool.losses()
        for loss in self._losses_on_disk:
            self.accept_loss(loss)
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._send_history())
                await self._send_present()
        finally:
            self._store_before_exit()

    async def _send_present(self) -> NoReturn:
        while True:
            self._wake_up.clear()
            try:
                async with self._sending_present:
                    await self._report_losses()
                    while await self._send_batch(history=False):
                        self._outage = None
            except Unavailable as outage:
                self._outage = str(outage)
                self._present_is_sent.clear()
                self._log_once("queueing readings on disk", path=str(self._spool.path))
                await self._store()
                await asyncio.sleep(RETRY_S)
            else:
                self._outage = None
                self._logged.clear()
                self._present_is_sent.set()
                await self._wake_up.wait()

    async def _send_history(self) -> NoReturn:
        """In a task of its own, since the backend holds a backfill back."""
        is_under_way = False
        while True:
            await self._present_is_sent.wait()
            try:
                sent = await self._send_batch(history=True)
            except Unavailable:
                await asyncio.sleep(RETRY_S)
                continue
            self.needs_present_values |= sent and not is_under_way
            if not (is_under_way := sent):
                self._present_is_sent.clear()

    async def _report_losses(self) -> None:
        for sender, loss in list(self._losses.items()):
            await self._backend.submit(self._site, loss)
            if self._losses[sender] is loss:  # or it has grown meanwhile
                del self._losses[sender]
            self.needs_present_values = True
        self._store_losses()

    def _store_losses(self) -> None:
        """They must outlast a restart, or a `changes_only` meter would go on showing a value that has changed."""
        if (losses := list(self._losses.values())) != self._losses_on_disk:
            with suppress(OSError, sqlite3.Error):
                self._spool.replace_losses(losses)
                self._losses_on_disk = losses

    async def _send_batch(self, history: bool) -> bool:
        """Whether there was one. What is on disk is older than what is in memory."""
        if batch := await self._peek_disk(history):
            await self._submit(batch, history)
            await asyncio.to_thread(self._spool.remove, batch)
        elif batch := self._memory.peek(now_ms(), history):
            await self._submit(batch, history)
            self._memory.remove(batch)
        return bool(batch)

    async def _submit(self, batch: Batch, history: bool) -> None:
        """The first finds out whether the backend is up. The others then share its writes, and keep their order."""
        first, *others = _joined(batch, history)
        await self._backend.submit(self._site, first)
        submits = (self._backend.submit(self._site, message) for message in others)
        for failure in filter(None, await asyncio.gather(*submits, return_exceptions=True)):
            raise failure

    async def _peek_disk(self, history: bool) -> Batch:
        if history not in self._on_disk:
            return {}
        self._on_disk.remove(history)  # first, so that what is stored meanwhile is not forgotten
        try:
            batch = await asyncio.to_thread(self._spool.peek, now_ms(), history)
        except (OSError, sqlite3.Error) as error:  # A broken disk must not hold back the present.
            log.error("cannot read the queue on disk", site=self._site, cause=str(error))
            self._on_disk.clear()
            merge_loss(self._losses, ReadingsLost(**worded(cause=QUEUE_BROKEN), start_ms=now_ms(), end_ms=now_ms()))
            self._wake_up.set()
            return {}
        if batch:
            self._on_disk.add(history)
        return batch

    async def _store(self) -> None:
        """Messages leave memory only once the disk has them."""
        try:
            while batch := self._memory.peek(now_ms(), history=True) or self._memory.peek(now_ms()):
                self._note_dropped(await asyncio.to_thread(self._spool.put, batch.values()))
                self._memory.remove(batch)
                self._on_disk = {False, True}
        except (OSError, sqlite3.Error) as error:
            self._log_once("queueing readings in memory", cause=str(error))
        self._store_losses()

    def _store_before_exit(self) -> None:
        if messages := self._memory.take_all():
            try:
                messages = self._spool.put(messages)
            except (OSError, sqlite3.Error) as error:
                log.error("cannot write the queue on disk", site=self._site, cause=str(error))
            self._note_dropped(messages)
        self._store_losses()

    def _note_dropped(self, messages: Iterable[Received]) -> None:
        for message in messages:
            _dropped.inc()
            self._log_once("readings were lost", cause="the queue is full")
            merge_loss(self._losses, loss_of(message, QUEUE_FULL))

    def _log_once(self, event: str, **details: str) -> None:
        if event not in self._logged:
            self._logged.add(event)
            log.warning(event, site=self._site, **details)


def loss_of(message: Received, cause: Reason) -> ReadingsLost:
    """The span ends when it was received, and is as long as its frames. The sender's clock may be wrong."""
    length_ms = int(message.times_ms.max() - message.times_ms.min()) if len(message) else 0
    start_ms = message.received_ms - min(length_ms, JOIN_HISTORY_MS)
    return ReadingsLost(**worded(cause=cause), start_ms=start_ms, end_ms=message.received_ms, sender=message.sender)


def _joined(batch: Batch, history: bool) -> list[Received]:
    """A shared sender's messages stay apart, since it speaks for the sensors that it sends together."""
    groups = defaultdict[object, list[Received]](list)
    for key, it in batch.items():
        period = it.received_ms // (JOIN_HISTORY_MS if history else JOIN_LIVE_MS)
        groups[key if it.sender.shared else (period, it.sender, it.sensors, it.unknown_sensors, it.backfill)].append(it)
    return [
        replace(join(group), received_ms=group[-1].received_ms, backfill=history or group[0].backfill)
        for group in groups.values()
    ]
