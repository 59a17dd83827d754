"""What a service is to the two live runners."""

from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass
from typing import Any

from fastapi import FastAPI
from sqlalchemy import Connection

from firedamp.runtime.backend import BATCH_BYTES, Backend
from firedamp.runtime.stage import Stage
from firedamp.schemas.base import Message
from firedamp.schemas.envelope import Envelope
from firedamp.schemas.topics import READINGS, Topic

# Stores those of a stage's results that are its kind, in the transaction that holds the checkpoint.
Recorder = Callable[[Connection, Sequence[Envelope[Message]]], None]
# Runs beside the stage, in every replica. It is started again after an outage; other errors end the process.
Task = Callable[[Backend], Coroutine[Any, Any, None]]


@dataclass(frozen=True)
class Service:
    name: str
    stage: type[Stage[Any]] | None = None
    follows: Topic = READINGS  # the one topic that feeds the stage
    recorders: tuple[Recorder, ...] = ()
    mount: Callable[[FastAPI, Backend], None] | None = None  # adds the service's HTTP routes
    tasks: tuple[Task, ...] = ()
    # How long a busy stage may let frames gather, as a block costs little more than one. Not on a limit alarm's path.
    patience_s: float = 0
    # If `readings` loses records, the stage is given the stored readings that it has missed, as a backfill.
    catches_up: bool = False

    @property
    def batch_bytes(self) -> int:
        """The most to fetch from a partition at once. It bounds how long one site's bulk keeps another waiting."""
        return 4 * BATCH_BYTES if self.patience_s else BATCH_BYTES

    def record(self, connection: Connection, envelopes: Sequence[Envelope[Message]]) -> None:
        for recorder in self.recorders:
            recorder(connection, envelopes)
