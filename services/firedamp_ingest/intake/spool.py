"""A bounded queue on disk, for a source that cannot ask its sender to try again."""

import asyncio
import sqlite3
from collections import deque
from contextlib import closing
from pathlib import Path
from typing import NoReturn

import structlog
from msgspec.structs import replace
from prometheus_client import Counter

from firedamp.clock import now_ms
from firedamp.errors import InputError
from firedamp.outages import Unavailable
from firedamp.runtime.backend import Backend
from firedamp.schemas.blocks import join
from firedamp.schemas.codec import decode, encode
from firedamp.schemas.ingest import Received

SPOOL_VERSION = 1
MAX_BYTES = 256_000_000
MAX_BATCH_BYTES = 500_000
LIVE_MS = 300_000  # what has waited longer is history
RETRY_S = 1.0

log = structlog.get_logger()
_dropped = Counter("firedamp_spool_dropped", "Messages lost because the queue or its disk was full.")


class Spool:
    """One site's queue, in an SQLite file."""

    def __init__(self, path: Path, max_bytes: int = MAX_BYTES) -> None:
        self.path, self.max_bytes = path, max_bytes

    def _connect(self) -> closing[sqlite3.Connection]:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        connection = sqlite3.connect(self.path)
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version > SPOOL_VERSION:
            connection.close()
            raise InputError(f"{self.path} has version {version}; this release reads up to {SPOOL_VERSION}.")
        if not version:
            connection.executescript(
                "CREATE TABLE IF NOT EXISTS queue (id INTEGER PRIMARY KEY AUTOINCREMENT, received_ms, message);"
                "CREATE INDEX IF NOT EXISTS by_age ON queue (received_ms);"
                f"PRAGMA user_version = {SPOOL_VERSION};"
            )
        return closing(connection)

    def put(self, messages: list[Received]) -> int:
        """Gives the number of older messages that had to make room."""
        dropped = 0
        with self._connect() as connection, connection:
            rows = [(message.received_ms, encode(message)) for message in messages]
            connection.executemany("INSERT INTO queue (received_ms, message) VALUES (?, ?)", rows)
            used = (
                "SELECT (page_count - freelist_count) * page_size"
                " FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
            )
            oldest = "DELETE FROM queue WHERE id = (SELECT min(id) FROM queue)"
            while connection.execute(used).fetchone()[0] > self.max_bytes and connection.execute(oldest).rowcount:
                dropped += 1
        return dropped

    def peek(self, wall_ms: int) -> tuple[list[int], Received] | None:
        """The next messages as one, with their ids. The present goes first; history follows as a backfill."""
        with self._connect() as connection:
            for comparison, backfill in ((">=", False), ("<", True)):
                query = f"SELECT id, message FROM queue WHERE received_ms {comparison} ? ORDER BY received_ms, id"
                if batch := _batch(connection.execute(query, [wall_ms - LIVE_MS])):
                    messages = list(batch.values())
                    return list(batch), replace(join(messages), received_ms=messages[-1].received_ms, backfill=backfill)
        return None

    def remove(self, ids: list[int]) -> None:
        with self._connect() as connection, connection:
            connection.executemany("DELETE FROM queue WHERE id = ?", zip(ids))


def _kind(message: Received) -> object:
    return message.sensors, message.sender, message.unknown_sensors


def _batch(rows: sqlite3.Cursor) -> dict[int, Received]:
    batch: dict[int, Received] = {}
    size = 0
    for row_id, data in rows:
        message, size = decode(data, Received), size + len(data)
        if batch and (size > MAX_BATCH_BYTES or _kind(message) != _kind(next(iter(batch.values())))):
            break
        batch[row_id] = message
    return batch


class Courier:
    """Submits one site's readings in order. The disk is touched only while the backend is unavailable or behind."""

    def __init__(self, backend: Backend, site: str, spool: Spool) -> None:
        self._backend, self._site, self._spool = backend, site, spool
        self._fresh: deque[Received] = deque()
        self._news = asyncio.Event()
        self._behind = spool.path.exists()

    def accept(self, received: Received) -> None:
        self._fresh.append(received)
        self._news.set()

    async def run(self) -> NoReturn:
        try:
            while True:
                try:
                    await (self._catch_up() if self._behind else self._pass_on())
                except Unavailable:
                    if not self._behind:
                        log.warning("queueing readings on disk", site=self._site, path=str(self._spool.path))
                    self._behind = True
                    await asyncio.to_thread(self._store, self._take_fresh())
                    await asyncio.sleep(RETRY_S)
                except (OSError, sqlite3.Error) as error:  # A broken disk must not hold back the present.
                    log.error("cannot read the queue on disk", site=self._site, cause=str(error))
                    self._behind = False
        finally:
            self._store(self._take_fresh())

    async def _pass_on(self) -> None:
        while self._fresh:
            await self._backend.submit(self._site, self._fresh[0])
            self._fresh.popleft()
        self._news.clear()
        await self._news.wait()

    async def _catch_up(self) -> None:
        if fresh := list(self._fresh):  # They leave memory only once the disk has them.
            self._count_lost(await asyncio.to_thread(self._spool.put, fresh), "the queue is full")
            for _ in fresh:
                self._fresh.popleft()
        if batch := await asyncio.to_thread(self._spool.peek, now_ms()):
            await self._backend.submit(self._site, batch[1])
            await asyncio.to_thread(self._spool.remove, batch[0])
        self._behind = batch is not None

    def _take_fresh(self) -> list[Received]:
        return [self._fresh.popleft() for _ in range(len(self._fresh))]

    def _store(self, messages: list[Received]) -> None:
        try:
            self._count_lost(self._spool.put(messages) if messages else 0, "the queue is full")
        except (OSError, sqlite3.Error) as error:
            self._count_lost(len(messages), str(error))

    def _count_lost(self, count: int, cause: str) -> None:
        if count:
            _dropped.inc(count)
            log.error("readings were lost", site=self._site, messages=count, cause=cause)
