"""Holding back a site that sends faster than the stages work, so that no other site's alarm queues behind its flood."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field

from sqlalchemy import Engine

from firedamp.clock import now_ms
from firedamp.outages import OUTAGES, Unavailable
from firedamp.runtime.records import Outgoing, Place
from firedamp.store.progress import all_cursors

IN_FLIGHT_BYTES = 2**20
MESSAGE_BYTES = 2000  # what a message costs beyond its size
FREE_BYTES_PER_S = 100_000  # far above a live site, which is therefore never held
MAX_HOLD_S = 5
MAX_QUEUE_S = 15
CAUGHT_UP_MS = 2000


@dataclass
class _Flow:
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    in_flight_bytes: float = 0
    last_s: float = 0
    partition: int = 0
    offset: int = -1


class Throttle:
    def __init__(self, engine: Engine, post: Callable[[Outgoing], Awaitable[Place]]) -> None:
        self._engine, self._post = engine, post
        # A site's live readings do not wait for its own backfill either.
        self._flows: dict[tuple[str, bool], _Flow] = defaultdict(_Flow)

    async def post(self, record: Outgoing, backfill: bool) -> None:
        flow = self._flows[record.site, backfill]
        try:
            async with asyncio.timeout(MAX_QUEUE_S):
                await flow.turn.acquire()
        except TimeoutError:
            raise Unavailable("This site's earlier readings are still being worked through.") from None
        try:
            now_s = time.monotonic()
            flow.in_flight_bytes = max(0, flow.in_flight_bytes - (now_s - flow.last_s) * FREE_BYTES_PER_S)
            flow.last_s = now_s
            if flow.in_flight_bytes > IN_FLIGHT_BYTES:
                with suppress(*OUTAGES):
                    while time.monotonic() < now_s + MAX_HOLD_S and not await asyncio.to_thread(self._drained, flow):
                        await asyncio.sleep(0.03)
                flow.in_flight_bytes = 0
            flow.in_flight_bytes += len(record.value) + MESSAGE_BYTES
            if flow.in_flight_bytes > IN_FLIGHT_BYTES:  # the next may have to wait until the stages have this one
                flow.partition, flow.offset = await self._post(record)
                return
        finally:
            flow.turn.release()
        await self._post(record)  # out of turn, or a site could get only one message into each shared write

    def _drained(self, flow: _Flow) -> bool:
        """A stage that is down holds nobody back."""
        with self._engine.connect() as connection:
            cursors = all_cursors(connection, flow.partition)
        return all(
            cursor.next_offset > flow.offset if cursor.service == "ingest" else cursor.lag_ms < CAUGHT_UP_MS
            for cursor in cursors
            if cursor.trouble(now_ms()) is None
        )
