"""What services run on: SQLite and memory in one process, or TimescaleDB, Kafka and Redis."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import msgspec
from sqlalchemy import Connection, Engine

from firedamp.clock import now_ms
from firedamp.encryption import SecretKey
from firedamp.runtime.flow import Backpressure, WriteBatcher
from firedamp.runtime.records import Bounds, Outgoing, Place, Record, Subscription
from firedamp.schemas.base import Message
from firedamp.schemas.codec import encode
from firedamp.schemas.envelope import Envelope
from firedamp.schemas.ingest import Received
from firedamp.schemas.topics import RECEIVED, entry_topic
from firedamp.store.progress import all_cursors

CAUGHT_UP_MS = 2000
FETCH_WAIT_S = 0.5

Result = tuple[Envelope[Message], bytes]  # a stage's message, and the same as JSON
Unfinished = Callable[[], Iterable[Record]]
OnExpiry = Callable[[Record], Awaitable[None]]


class Feed(Protocol):
    """One service's view of the topic that it follows, and its way to the topics downstream."""

    @property
    def cut_off(self) -> Collection[int]:
        """The partitions that have not answered for a while. The others go on."""

    async def assigned(self) -> Collection[int] | None:
        """The partitions that are this process's now. None means: release all of them, and ask again."""

    async def bounds(self, partitions: Collection[int]) -> dict[int, Bounds]: ...

    async def fetch(self, offsets: Mapping[int, int]) -> dict[int, list[Record]]:
        """Records from these offsets on, without a hole. Waits briefly if there are none."""

    def send(self, connection: Connection, records: Sequence[Outgoing]) -> None:
        """Called first in a commit. The records are durable no later than the transaction."""

    async def committed(self, offsets: Mapping[int, int], results: Sequence[Result]) -> None:
        """Called after a commit, to wake other stages and watchers. Nothing is lost if this fails."""

    async def close(self) -> None: ...


class Backend(ABC):
    # Whether a stage's error ends the process. Where it is the only stage, its supervisor will start it again.
    ends_on_error: bool
    secret_key: SecretKey | None  # of destinations' secrets

    def __init__(self, engine: Engine, spool_folder: Path) -> None:
        self.engine = engine
        self.spool_folder = spool_folder  # where readings may wait while they cannot be submitted
        self._backpressure = Backpressure(WriteBatcher(self.post).post, self._is_processed)
        self._subscriptions: list[Subscription] = []

    async def submit(self, site: str, message: Message) -> None:
        """Put a message on the topic for its type, and return once it is durable. Raises Unavailable."""
        body: Any = msgspec.Raw(encode(message))  # once, for both the id and the record
        message_id = hashlib.blake2b(encode((site, body)), digest_size=12).hexdigest()
        record = Outgoing(entry_topic(message).name, site, encode(Envelope(id=message_id, site=site, body=body)))
        if isinstance(message, Received):
            await self._backpressure.post(record, bulk=message.backfill)
        else:
            await self.post([record])

    def subscribe(self, subscription: Subscription) -> Feed:
        self._subscriptions.append(subscription)
        return self._open_feed(subscription)

    def _is_processed(self, place: Place) -> bool:
        """Whether a record of `received` is through the stages. A stage that is down holds nobody back."""
        with self.engine.connect() as connection:
            cursors = all_cursors(connection, place.partition)
        # Offsets are those of one topic, so the stages further down are judged by their lag.
        first_stages = {it.service for it in self._subscriptions if it.topic == RECEIVED.name}
        return all(
            cursor.next_offset > place.offset if cursor.service in first_stages else cursor.lag_ms < CAUGHT_UP_MS
            for cursor in cursors
            if cursor.trouble(now_ms()) is None
        )

    @abstractmethod
    async def post(self, records: Sequence[Outgoing]) -> list[Place]:
        """Returns once all are durable. Raises Unavailable."""

    @abstractmethod
    def _open_feed(self, subscription: Subscription) -> Feed: ...

    @abstractmethod
    def input_batches(self, unfinished: Unfinished, on_expiry: OnExpiry) -> AsyncGenerator[list[Record]]:
        """What the mine writes to the input topic; a batch may be empty. Raises Unavailable.

        Asking for the next batch commits all that was given, up to the first record that is `unfinished`.
        If records have expired unread, `on_expiry` is given the first after them, before its batch.
        """

    @abstractmethod
    def watch(self, site: str | None) -> AsyncIterator[Envelope[Message]]:
        """Results of one site, or of all, as they are stored. Best effort: the store is the truth."""

    @abstractmethod
    def read(self, topic: str) -> AsyncIterator[Record]:
        """All that a topic holds now."""

    @abstractmethod
    def background_tasks(self) -> dict[str, Callable[[], Awaitable[None]]]:
        """The backend's own work, by name, for as long as the services run."""

    @abstractmethod
    async def close(self) -> None: ...
