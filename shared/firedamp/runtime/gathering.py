"""Sharing one durable write among the requests that arrive while the previous write is under way."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from firedamp.runtime.records import Outgoing, Place


class Gathering:
    def __init__(self, post: Callable[[Sequence[Outgoing]], Awaitable[list[Place]]]) -> None:
        self._post = post
        self._turn = asyncio.Lock()
        self._waiting: list[Outgoing] = []
        self._next_write: asyncio.Task[list[Place]]

    async def post(self, record: Outgoing) -> Place:
        number = len(self._waiting)
        self._waiting.append(record)
        if number == 0:
            self._next_write = asyncio.create_task(self._write())
        return (await asyncio.shield(self._next_write))[number]

    async def _write(self) -> list[Place]:
        async with self._turn:
            records, self._waiting = self._waiting, []
            return await self._post(records)
