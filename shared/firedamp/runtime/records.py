"""The records of a topic, and their places in it."""

from typing import NamedTuple

from firedamp.clock import now_ms
from firedamp.schemas.base import Message
from firedamp.schemas.codec import encode
from firedamp.schemas.control import DeadLetter
from firedamp.schemas.envelope import EVERY_SITE, Envelope
from firedamp.schemas.topics import DEAD_LETTERS


class Record(NamedTuple):
    """What a topic holds at one offset."""

    topic: str
    partition: int
    offset: int
    site: str  # the key
    value: bytes
    sent_ms: int


class Outgoing(NamedTuple):
    topic: str
    site: str
    value: bytes
    partition: int | None = None  # by default, the site's


class Place(NamedTuple):
    partition: int
    offset: int


class Subscription(NamedTuple):
    service: str
    topic: str
    batch_bytes: int  # the most to fetch from a partition at once


class Bounds(NamedTuple):
    """What a partition holds now."""

    log_id: str
    first_offset: int
    end_offset: int


def broadcast(topic: str, partition: int, message_id: str, message: Message) -> Outgoing:
    """A record for every site of one partition."""
    return Outgoing(topic, EVERY_SITE, encode(Envelope(id=message_id, site=EVERY_SITE, body=message)), partition)


def dead_letter(record: Record, service: str, reason: str) -> Outgoing:
    letter = DeadLetter(
        topic=record.topic,
        partition=record.partition,
        offset=record.offset,
        service=service,
        reason=reason,
        wall_ms=now_ms(),
        value=record.value,
    )
    site = record.site[:200]
    letter_id = f"{record.topic}/{record.partition}/{record.offset}/{service}"
    return Outgoing(DEAD_LETTERS.name, site, encode(Envelope(id=letter_id, site=site, body=letter)))
