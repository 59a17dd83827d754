"""What a service declares, so that the two live runners can run it."""

from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass
from typing import Any

from fastapi import FastAPI
from sqlalchemy import Connection

from firedamp.runtime.backend import Backend
from firedamp.runtime.background_tasks import StageTask
from firedamp.runtime.flow import ALARM_PATH_DELAY_S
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
    stage_tasks: tuple[type[StageTask], ...] = ()
    # How long a busy stage may let frames collect, as a block costs little more than one.
    max_delay_s: float = ALARM_PATH_DELAY_S
    # If `readings` loses records, the stage is given the stored readings that it has missed, as a backfill.
    catches_up: bool = False
    # The topic holds the only copy of its records. In place of lost ones the stage is given `ReadingsLost`.
    reports_losses: bool = False

    @property
    def can_wait(self) -> bool:
        """No limit alarm waits for this service, so it gives way to those that one does wait for."""
        return self.max_delay_s > ALARM_PATH_DELAY_S

    def record(self, connection: Connection, envelopes: Sequence[Envelope[Message]]) -> None:
        for recorder in self.recorders:
            recorder(connection, envelopes)
