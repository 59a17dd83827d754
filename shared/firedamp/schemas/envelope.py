"""A message as it travels on a topic."""

from typing import Generic, TypeVar

import msgspec

from firedamp.schemas.base import Message

MESSAGE_VERSION = 1
EVERY_SITE = ""  # a tick is for all the sites of its partition
BodyT_co = TypeVar("BodyT_co", bound=Message, covariant=True)


class Envelope(msgspec.Struct, Generic[BodyT_co], frozen=True, kw_only=True):
    version: int = MESSAGE_VERSION
    id: str  # the same whenever the message is sent again
    site: str
    backfill: bool = False  # history, which sounds nothing
    lane: str = ""  # set for a backfill older than the watermark, which runs on state of its own
    site_version: int | None = None
    model_version: str | None = None
    writer: str = ""  # the service whose stage said it
    # For one site, writer and type this rises with each message, and by 1 with each frame of a block, where it is
    # that of the last frame. A level's is at least its time in microseconds. Whatever is not past the highest so far
    # is a repeat.
    sequence: int | None = None
    body: BodyT_co
