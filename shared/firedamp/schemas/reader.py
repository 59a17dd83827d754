"""Reading a topic: decoding its records, and dropping those that were sent again."""

from functools import cache
from typing import Any

import msgspec
import numpy as np

from firedamp.schemas.base import Block, Message
from firedamp.schemas.blocks import take
from firedamp.schemas.codec import decode
from firedamp.schemas.envelope import MESSAGE_VERSION, Envelope
from firedamp.schemas.formats import refuse_newer
from firedamp.schemas.frames import Frames, StrayFrames
from firedamp.schemas.topics import INPUT, TOPICS


class Malformed(ValueError):
    """A record that cannot be read, and why. Trying again will not help."""


class TopicReader:
    """Give it every record of one topic, in each partition's order. `topic` is the name without its prefix.

    `highest` is all that it remembers, and can be written as JSON. To drop repeats across your own restarts, store it
    together with your results and pass it in again.
    """

    def __init__(self, topic: str, highest: dict[str, dict[str, int]] | None = None) -> None:
        if topic not in TOPICS:
            raise ValueError(f"There is no topic {topic!r}. Without their prefix, they are: {', '.join(TOPICS)}.")
        self.topic = topic
        self.highest = {} if highest is None else highest  # sequence numbers by site, then by writer and type

    def read(self, key: bytes | str | None, value: bytes | None) -> Envelope[Any] | None:
        """What is new in a record. None for a repeat, or for a type from a later release. Raises `Malformed`."""
        site = key.decode(errors="replace") if isinstance(key, bytes) else key or ""
        envelope = decode_record(self.topic, site, value or b"")
        return None if envelope is None else drop_repeats(envelope, self.highest.setdefault(site, {}))


class _Tag(msgspec.Struct):
    type: str


class _Outline(msgspec.Struct):
    """All that every release can read of any message."""

    body: _Tag
    version: int = MESSAGE_VERSION


def decode_record(topic: str, site: str, value: bytes) -> Envelope[Any] | None:
    """None for a type that a later release has added. The mine's input has no envelope, and is given an empty one."""
    record_type, tags = _decoding_rules(topic)
    try:
        if topic == INPUT.name:
            return Envelope(id="", site=site, body=decode(value, record_type))
        try:
            envelope: Envelope[Message] = decode(value, record_type)
        except msgspec.ValidationError:
            outline = decode(value, _Outline)
            _check_version(outline.version)
            if outline.body.type not in tags:
                return None
            raise
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError) as error:
        raise Malformed(str(error)[:500]) from error
    _check_version(envelope.version)
    _check_shapes(envelope.body)
    if envelope.site != site:
        raise Malformed("The record's key is not the site that its envelope names")
    return envelope


def drop_repeats(envelope: Envelope[Message], highest: dict[str, int]) -> Envelope[Message] | None:
    """The part of a message that is new, if any. Updates `highest`: one site's sequence numbers, by writer and type."""
    if envelope.sequence is None:
        return envelope
    body = envelope.body
    stream = f"{envelope.writer}/{body.__struct_config__.tag}"
    unseen = envelope.sequence - highest.get(stream, 0)
    if unseen <= 0:
        return None
    highest[stream] = envelope.sequence
    if isinstance(body, Block) and unseen < len(body):  # after a restart the writer may have cut its blocks elsewhere
        return msgspec.structs.replace(envelope, body=take(body, slice(-unseen, None)))
    return envelope


@cache
def _decoding_rules(name: str) -> tuple[Any, set[str]]:
    topic = TOPICS[name]
    return topic.record_type, {kind.__struct_config__.tag for kind in topic.types}  # type: ignore[attr-defined]


def _check_version(version: int) -> None:
    refuse_newer("The message has version", version, MESSAGE_VERSION, Malformed)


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
