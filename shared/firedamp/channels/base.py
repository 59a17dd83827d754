"""What a channel is, and what it is given to send."""

import logging
from abc import ABC, abstractmethod
from typing import ClassVar, Literal, NamedTuple

import msgspec

from firedamp.schemas.alarms import Alarm
from firedamp.schemas.outlooks import Outlook

# Every change and the heartbeat; what sounds the horn; only what nobody has acknowledged in time; or no alarms.
Wants = Literal["everything", "alarms", "escalations", "no_alarms"]


class NoticeText(NamedTuple):
    """A notice in words for people."""

    title: str
    lead: list[str]  # the first lines of a mail
    sms: str  # the same, in as few characters as possible
    details: list[str]

    @property
    def body(self) -> str:
        return "\n".join([*self.lead, *self.details])

    def without_title(self, most_chars: int) -> str:
        """For an SMS: the lead, and then as many whole lines as the service takes."""
        text = self.sms
        for line in self.details:
            if len(text) + 1 + len(line) <= most_chars:
                text += f"\n{line}"
        return text


class Attachment(NamedTuple):
    name: str
    media_type: str
    content: bytes


class Notice(msgspec.Struct, frozen=True, kw_only=True):
    id: str  # the same whenever it is sent again
    type: str  # heartbeat, test, review, outlook, or alarm.CHANGE
    site: str
    time_ms: int
    alarm: Alarm | None = None
    active_alarms: tuple[str, ...] = ()  # in a heartbeat
    attachments: tuple[Attachment, ...] = ()  # of a review, whose `text` is also made beforehand
    outlook: Outlook | None = None
    # As of the moment of sending:
    timezone: str = "UTC"  # the site's
    standing: Alarm | None = None  # if `alarm` has ended, another that still stands on the same sensor
    text: NoticeText | None = None


class Outcome(NamedTuple):
    delivered: bool
    result: str  # for the log, so never the address or anything that the receiver wrote
    reached: bool = True  # if not, other notices would fare no better
    retry_after_ms: int = 0  # how long the receiver asks to be left alone
    gone: bool = False  # the receiver wants no more


class Channel(ABC):
    wants: ClassVar[Wants]  # unless the destination says otherwise
    every_change: ClassVar[bool] = False  # whether notices that had to wait are all sent, or only each alarm's latest

    def __init__(self, address: str, secret: str, recipient: str) -> None:
        self.address = address
        self.secret = secret
        self.recipient = recipient  # the one of `recipients` to send to

    @staticmethod
    @abstractmethod
    def check(address: str) -> str:
        """The part of the address that is safe to show. Raises InputError, without quoting the address."""

    @staticmethod
    def recipients(address: str) -> list[str]:
        """Names, safe to show, of those in the address who can be sent to separately. An empty one is for all."""
        return [""]

    @staticmethod
    def takes_attachments(address: str) -> bool:
        return False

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
