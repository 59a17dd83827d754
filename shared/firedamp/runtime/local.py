"""The backend of `firedamp run`: topics in a table of the SQLite file, and watchers in memory."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from sqlalchemy import Connection

from firedamp.clock import now_ms
from firedamp.encryption import key_in_folder
from firedamp.outages import OUTAGES, Unavailable
from firedamp.runtime.backend import FETCH_WAIT_S, Backend, OnExpiry, Result, Unfinished
from firedamp.runtime.flow import BATCH_BYTES
from firedamp.runtime.records import Bounds, Outgoing, Place, Record, Subscription
from firedamp.runtime.settings import KeySettings
from firedamp.schemas.base import Block, Message
from firedamp.schemas.envelope import Envelope
from firedamp.schemas.topics import DEAD_LETTERS, READINGS, RECEIVED, SIGNALS
from firedamp.store import log
from firedamp.store.engine import SQLITE_FILE, connect, sqlite_url
from firedamp.store.migrate import upgrade
from firedamp.store.progress import all_cursors

TRIM_S = 10
WATCHER_BACKLOG = 1000
_STORED_TOPICS = {topic.name: topic for topic in (RECEIVED, READINGS, SIGNALS, DEAD_LETTERS)}  # no other is read here
_BOUNDS = Bounds("local", 0, 2**63 - 1)


class LocalBackend(Backend):
    ends_on_error = False  # a failing stage must not take the limit alarms down with it

    def __init__(self, folder: Path) -> None:
        _keep_private(folder)
        super().__init__(connect(sqlite_url(folder)), folder / "spool")
        self.secret_key = KeySettings.read().key or key_in_folder(folder)
        upgrade(self.engine)
        self._feeds: list[_LocalFeed] = []
        self._writer = ThreadPoolExecutor(1, "log")
        self._watchers: dict[asyncio.Queue[Envelope[Message]], str | None] = {}
        self._latest: dict[str, dict[type, Envelope[Message]]] = defaultdict(dict)

    async def post(self, records: Sequence[Outgoing]) -> list[Place]:
        def write() -> int:
            with self.engine.begin() as connection:
                _append(connection, records)
                return log.last_offset(connection)

        try:
            offset = await asyncio.get_running_loop().run_in_executor(self._writer, write)
        except OUTAGES as error:
            raise Unavailable("The database cannot be written. Its disk may be full.") from error
        self.wake({record.topic for record in records})
        return [Place(0, offset + back) for back in range(1 - len(records), 1)]

    def _open_feed(self, subscription: Subscription) -> "_LocalFeed":
        self._feeds.append(_LocalFeed(self, subscription))
        return self._feeds[-1]

    async def input_batches(self, unfinished: Unfinished, on_expiry: OnExpiry) -> AsyncGenerator[list[Record]]:
        yield await asyncio.Future[list[Record]]()  # without Kafka there is no input topic, so this waits for ever

    async def watch(self, site: str | None) -> AsyncIterator[Envelope[Message]]:
        queue = asyncio.Queue[Envelope[Message]](WATCHER_BACKLOG)
        self._watchers[queue] = site
        try:
            for envelope in list(self._latest[site].values()) if site in self._latest else ():
                yield envelope
            while True:
                yield await queue.get()
        finally:
            del self._watchers[queue]

    async def read(self, topic: str) -> AsyncIterator[Record]:
        offset = 0
        while records := await asyncio.to_thread(self.records_from, topic, offset):
            for record in records:
                yield record
            offset = records[-1].offset + 1

    def background_tasks(self) -> dict[str, Callable[[], Awaitable[None]]]:
        return {"backend": self._keep_trimming}

    async def _keep_trimming(self) -> None:
        while True:
            await asyncio.sleep(TRIM_S)
            await asyncio.get_running_loop().run_in_executor(self._writer, self._trim)

    async def close(self) -> None:
        self._writer.shutdown()
        self.engine.dispose()

    def records_from(self, topic: str, offset: int, enough_bytes: int = BATCH_BYTES) -> list[Record]:
        with self.engine.connect() as connection:
            rows = log.read(connection, topic, offset, enough_bytes)
        return [Record(topic, 0, row.offset, row.site, row.value, row.sent_ms) for row in rows]

    def wake(self, topics: Collection[str]) -> None:
        for feed in self._feeds:
            if feed.topic in topics:
                feed.has_records.set()

    def publish(self, envelope: Envelope[Message]) -> None:
        if isinstance(envelope.body, Block):
            self._latest[envelope.site][type(envelope.body)] = envelope
        for queue, site in self._watchers.items():
            if site in (None, envelope.site) and not queue.full():
                queue.put_nowait(envelope)

    def _trim(self) -> None:
        """A record goes once every stage's checkpoint holds it, or else when the topic's retention is over."""
        with self.engine.begin() as connection:
            needed = {cursor.service: cursor.replay_offset for cursor in all_cursors(connection)}
            for name, topic in _STORED_TOPICS.items():
                offsets = [needed.get(it.service, 0) for it in self._subscriptions if it.topic == name]
                log.trim(connection, name, min(offsets, default=0), now_ms() - topic.retention_ms)


class _LocalFeed:
    cut_off: Collection[int] = ()

    def __init__(self, backend: LocalBackend, subscription: Subscription) -> None:
        self._backend, self.topic, self._batch_bytes = backend, subscription.topic, subscription.batch_bytes
        self.has_records = asyncio.Event()
        self._written: set[str] = set()

    async def assigned(self) -> Collection[int]:
        return [0]

    async def bounds(self, partitions: Collection[int]) -> dict[int, Bounds]:
        self.has_records.set()
        return {0: _BOUNDS}

    async def fetch(self, offsets: Mapping[int, int]) -> dict[int, list[Record]]:
        with suppress(TimeoutError):
            async with asyncio.timeout(FETCH_WAIT_S):
                await self.has_records.wait()
        self.has_records.clear()
        records = await asyncio.to_thread(self._backend.records_from, self.topic, offsets[0], self._batch_bytes)
        if sum(len(record.value) for record in records) >= self._batch_bytes:
            self.has_records.set()
        return {0: records} if records else {}

    def send(self, connection: Connection, records: Sequence[Outgoing]) -> None:
        _append(connection, records)
        self._written |= {record.topic for record in records}

    async def committed(self, offsets: Mapping[int, int], results: Sequence[Result]) -> None:
        self._backend.wake(self._written)
        self._written = set()
        for envelope, _ in results:
            self._backend.publish(envelope)

    async def close(self) -> None:
        pass


def _keep_private(folder: Path) -> None:
    """The database holds password hashes, and a folder that was there already may be open to all."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not (folder / SQLITE_FILE).exists():  # opening and closing one that is in use would drop SQLite's locks
        (folder / SQLITE_FILE).touch(0o600)
    for file in folder.glob(f"{SQLITE_FILE}*"):
        # SQLite's side files come and go, and another account's file, such as a copy, must not stop the start.
        with suppress(FileNotFoundError, PermissionError):
            file.chmod(0o600)


def _append(connection: Connection, records: Sequence[Outgoing]) -> None:
    log.append(connection, [(topic, site, value) for topic, site, value, _ in records if topic in _STORED_TOPICS])
