"""Sharing one durable write among requests, since a write costs as much as twenty of its records."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence

from firedamp.runtime.records import Outgoing, Place

# The more requests shared a write, the longer the next gathers. So a crowd shares, and a few senders hardly wait.
GATHER_PER_RECORD_S = 0.0025
MAX_GATHER_S = 0.04


class WriteBatcher:
    def __init__(self, post: Callable[[Sequence[Outgoing]], Awaitable[list[Place]]]) -> None:
        self._post = post
        self._turn = asyncio.Lock()
        self._waiting: list[Outgoing] = []
        self._next_write: asyncio.Task[list[Place]]
        self._due_s = 0.0

    async def post(self, record: Outgoing) -> Place:
        number = len(self._waiting)
        self._waiting.append(record)
        if number == 0:
            self._next_write = asyncio.create_task(self._write())
        return (await asyncio.shield(self._next_write))[number]

    async def _write(self) -> list[Place]:
        async with self._turn:
            await asyncio.sleep(self._due_s - time.monotonic())
            records, self._waiting = self._waiting, []
            self._due_s = time.monotonic() + min(GATHER_PER_RECORD_S * len(records), MAX_GATHER_S)
            return await self._post(records)
