"""Between messages and the records of a topic."""

from functools import cache
from typing import Any, NamedTuple

import msgspec
import numpy as np

from firedamp.clock import now_ms
from firedamp.schemas.base import Block, Message
from firedamp.schemas.codec import decode, encode
from firedamp.schemas.control import DeadLetter
from firedamp.schemas.envelope import MESSAGE_VERSION, Envelope
from firedamp.schemas.frames import Frames, StrayFrames
from firedamp.schemas.topics import DEAD_LETTERS, TOPICS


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


class Bounds(NamedTuple):
    """What a partition holds now."""

    log_id: str
    first_offset: int
    end_offset: int


class Malformed(Exception):
    """The record belongs on the dead-letter topic, with this reason."""


class _Tag(msgspec.Struct):
    type: str


class _Outline(msgspec.Struct):
    """All that every release can read of any message."""

    body: _Tag
    version: int = MESSAGE_VERSION


def open_record(record: Record) -> Envelope[Message] | None:
    """None for a type that a later release has added, which this one has no use for."""
    record_type, tags = _reading_rules(record.topic)
    try:
        try:
            envelope: Envelope[Message] = decode(record.value, record_type)
        except msgspec.ValidationError:
            outline = decode(record.value, _Outline)
            _check_version(outline.version)
            if outline.body.type not in tags:
                return None
            raise
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError) as error:
        raise Malformed(str(error)[:500]) from error
    _check_version(envelope.version)
    _check_shapes(envelope.body)
    if envelope.site != record.site:
        raise Malformed("The record's key is not the site that its envelope names")
    return envelope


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


@cache
def _reading_rules(name: str) -> tuple[Any, set[str]]:
    topic = TOPICS[name]
    return topic.record_type, {kind.__struct_config__.tag for kind in topic.types}  # type: ignore[attr-defined]


def _check_version(version: int) -> None:
    if version > MESSAGE_VERSION:
        raise Malformed(f"The message has version {version}; this release reads up to {MESSAGE_VERSION}")


def _check_shapes(body: Message) -> None:
    block = body.frames if isinstance(body, StrayFrames) else body
    if not isinstance(block, Block):
        return
    columns = block.times_ms.shape
    for field in msgspec.structs.astuple(block):
        if len(columns) != 1 or (isinstance(field, np.ndarray) and field.size and field.shape[-1:] != columns):
            raise Malformed("Every array needs one column for each of `times_ms`")
    if isinstance(block, Frames) and not block.values.shape == block.quality.shape == (len(block.sensors), len(block)):
        raise Malformed("`values` and `quality` need one row for each of `sensors`")
