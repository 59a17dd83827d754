"""What the two backends share, and what a follower needs of either."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, AsyncIterator, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import msgspec
from sqlalchemy import Connection, Engine

from firedamp.runtime import metrics
from firedamp.runtime.gathering import Gathering
from firedamp.runtime.partition import Bounds
from firedamp.runtime.records import Outgoing, Place, dead_letter
from firedamp.runtime.service import Record, Service, Unfinished
from firedamp.runtime.throttle import Throttle
from firedamp.schemas.base import Message
from firedamp.schemas.codec import encode
from firedamp.schemas.envelope import Envelope
from firedamp.schemas.ingest import Received
from firedamp.schemas.topics import entry_topic

FETCH_BYTES = 2**20  # for each partition; it bounds how long one site's bulk keeps another's reading waiting
FETCH_WAIT_S = 0.5

Result = tuple[Envelope[Message], bytes]  # a stage's message, and the same as JSON


class Feed(Protocol):
    """One service's view of the topic that it follows, and its way to the topics downstream."""

    async def assigned(self) -> Collection[int] | None:
        """The partitions that are this process's now. None says to let go of all, and ask again."""

    async def bounds(self, partitions: Collection[int]) -> dict[int, Bounds]: ...

    async def fetch(self, offsets: Mapping[int, int]) -> dict[int, list[Record]]:
        """Records from these offsets on, without a hole. Waits briefly if there are none."""

    def send(self, connection: Connection, records: Sequence[Outgoing]) -> None:
        """Called first in a commit. The records are durable no later than the transaction."""

    async def committed(self, offsets: Mapping[int, int], results: Sequence[Result]) -> None:
        """Tell those who wait or watch. Nothing is lost if this does not reach them."""

    async def close(self) -> None: ...


class Broker(ABC):
    """A Backend as the runner sees it."""

    # Whether a stage's error ends the process. Where it is the only stage, its supervisor will start it again.
    ends_on_error: bool

    def __init__(self, engine: Engine, spool_folder: Path) -> None:
        self.engine, self.spool_folder = engine, spool_folder
        self._throttle = Throttle(engine, Gathering(self.post).post)

    async def submit(self, site: str, message: Message) -> None:
        body: Any = msgspec.Raw(encode(message))  # once, for both the id and the record
        message_id = hashlib.blake2b(encode((site, body)), digest_size=12).hexdigest()
        record = Outgoing(entry_topic(message).name, site, encode(Envelope(id=message_id, site=site, body=body)))
        if isinstance(message, Received):
            await self._throttle.post(record, message.backfill)
        else:
            await self.post([record])

    async def dead_letters(self, refusals: Sequence[tuple[Record, str]]) -> None:
        if refusals:
            await self.post([dead_letter(record, "ingest", reason) for record, reason in refusals])
            metrics.dead_letters.labels("ingest").inc(len(refusals))

    @abstractmethod
    async def post(self, records: Sequence[Outgoing]) -> list[Place]:
        """Returns once all are durable. Raises Unavailable."""

    @abstractmethod
    def feed(self, service: Service) -> Feed: ...

    @abstractmethod
    def input_batches(self, unfinished: Unfinished) -> AsyncGenerator[list[Record]]: ...

    @abstractmethod
    def watch(self, site: str | None) -> AsyncIterator[Envelope[Message]]: ...

    @abstractmethod
    def read(self, topic: str) -> AsyncIterator[Record]:
        """All that a topic holds now."""

    @abstractmethod
    async def maintain(self) -> None:
        """The backend's own work, for as long as the services run."""

    @abstractmethod
    async def close(self) -> None: ...
