"""What a service is to the two live runners, and what they offer it in return."""

from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from fastapi import FastAPI
from sqlalchemy import Connection, Engine

from firedamp.runtime.stage import Stage
from firedamp.schemas.base import Message
from firedamp.schemas.envelope import Envelope


class Unavailable(Exception):
    """A server that is needed does not answer. Trying again later is safe."""


class Backend(Protocol):
    """SQLite and memory in one process; TimescaleDB, Kafka and Redis as seven services."""

    @property
    def engine(self) -> Engine: ...

    async def submit(self, site: str, message: Message) -> None:
        """Put a message on the topics that carry its type, and return once it is durable. Raises Unavailable."""

    def watch(self, site: str | None) -> AsyncIterator[Envelope[Message]]:
        """Results of one site, or of all, as they are stored. Best effort: the store is the truth."""


# Writes a stage's results in the transaction that holds its checkpoint.
Recorder = Callable[[Connection, Sequence[Envelope[Message]]], None]
# Runs as long as the service does, in every replica. If it raises, the process ends.
Task = Callable[[Backend], Coroutine[Any, Any, None]]


@dataclass(frozen=True)
class Service:
    name: str
    stage: type[Stage[Any]] | None = None
    follows: str | None = None  # the one topic that feeds the stage
    record: Recorder | None = None
    mount: Callable[[FastAPI, Backend], None] | None = None  # adds the service's HTTP routes
    tasks: tuple[Task, ...] = ()
