"""What a service is to the two live runners, and what they offer it in return."""

from collections.abc import AsyncGenerator, AsyncIterator, Callable, Coroutine, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from fastapi import FastAPI
from sqlalchemy import Connection, Engine, exc

from firedamp.runtime.stage import Stage
from firedamp.schemas.base import Message
from firedamp.schemas.envelope import Envelope


class Unavailable(Exception):
    """A server that is needed does not answer. Trying again later is safe."""


# What is worth trying again. A full disk and a database that refuses writes are among them.
OUTAGES = (Unavailable, exc.OperationalError, exc.InterfaceError, exc.InternalError, exc.TimeoutError)


def describe_outage(error: Exception) -> str:
    """The driver's first line, which holds neither a password nor a statement."""
    cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
    return cause if isinstance(error, Unavailable) else f"The database does not answer or refuses to write: {cause}"


class Record(NamedTuple):
    """What a topic holds at one offset."""

    topic: str
    partition: int
    offset: int
    site: str  # the key
    value: bytes
    sent_ms: int


Unfinished = Callable[[], Iterable[Record]]


class Backend(Protocol):
    """SQLite and memory in one process; TimescaleDB, Kafka and Redis as seven services."""

    @property
    def engine(self) -> Engine: ...

    @property
    def spool_folder(self) -> Path:
        """Where readings may wait on disk while they cannot be submitted."""

    async def submit(self, site: str, message: Message) -> None:
        """Put a message on the topic for its type, and return once it is durable. Raises Unavailable."""

    def input_batches(self, unfinished: Unfinished) -> AsyncGenerator[list[Record]]:
        """What the mine writes to the input topic; a batch may be empty. Raises Unavailable.

        Asking for the next batch commits all that was given, up to the first record that is `unfinished`.
        """

    async def dead_letters(self, refusals: Sequence[tuple[Record, str]]) -> None:
        """Set aside records of the input topic that cannot be used, each with its reason. Raises Unavailable."""

    def watch(self, site: str | None) -> AsyncIterator[Envelope[Message]]:
        """Results of one site, or of all, as they are stored. Best effort: the store is the truth."""


# Writes a stage's results in the transaction that holds its checkpoint.
Recorder = Callable[[Connection, Sequence[Envelope[Message]]], None]
# Runs beside the stage, in every replica. It is started again after one of the OUTAGES; other errors end the process.
Task = Callable[[Backend], Coroutine[Any, Any, None]]


@dataclass(frozen=True)
class Service:
    name: str
    stage: type[Stage[Any]] | None = None
    follows: str | None = None  # the one topic that feeds the stage
    record: Recorder | None = None
    mount: Callable[[FastAPI, Backend], None] | None = None  # adds the service's HTTP routes
    tasks: tuple[Task, ...] = ()
    # How long a busy stage may let frames gather, as a block costs little more than one. Not on a limit alarm's path.
    patience_s: float = 0
