"""What a channel is, and what it is given to send."""

import logging
from abc import ABC, abstractmethod
from datetime import UTC, datetime
from typing import ClassVar, Literal, NamedTuple

import msgspec

from firedamp.schemas.alarms import Alarm

# Every change and the heartbeat; what sounds the horn; or only what nobody has acknowledged in time.
Wants = Literal["everything", "alarms", "escalations"]


class Notice(msgspec.Struct, frozen=True, kw_only=True):
    id: str  # the same whenever it is sent again
    type: str  # heartbeat, test, or alarm.CHANGE
    site: str
    time_ms: int
    alarm: Alarm | None = None
    active_alarms: tuple[str, ...] = ()  # in a heartbeat


class Outcome(NamedTuple):
    delivered: bool
    result: str  # for the log, so never the address or anything that the receiver wrote
    answered: bool = True  # if not, other notices would fare no better


class Channel(ABC):
    wants: ClassVar[Wants]  # unless the destination says otherwise

    def __init__(self, address: str, secret: str) -> None:
        self.address = address
        self.secret = secret

    @staticmethod
    @abstractmethod
    def check(address: str) -> str:
        """The part of the address that is safe to show. Raises InputError, without quoting the address."""

    @staticmethod
    def new_secret() -> str:
        return ""

    @abstractmethod
    async def send(self, notice: Notice) -> Outcome:
        """Try once, within a bounded time."""


def silence_logs(*libraries: str) -> None:
    """Clients log addresses and what receivers answer, and either may hold a secret."""
    for library in libraries:
        logging.getLogger(library).setLevel(logging.CRITICAL + 1)


def utc(time_ms: int) -> datetime:
    return datetime.fromtimestamp(time_ms / 1000, UTC)
