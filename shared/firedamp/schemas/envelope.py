"""A message as it travels on a topic."""

from typing import Generic, TypeVar

import msgspec

from firedamp.schemas.base import Message

MESSAGE_VERSION = 1
BodyT_co = TypeVar("BodyT_co", bound=Message, covariant=True)


class Envelope(msgspec.Struct, Generic[BodyT_co], frozen=True, kw_only=True):
    version: int = MESSAGE_VERSION
    id: str  # the same whenever the message is sent again
    site: str
    backfill: bool = False  # history, which sounds nothing
    lane: str = ""  # set for a backfill older than the watermark, which runs on state of its own
    site_version: int | None = None
    model_version: str | None = None
    body: BodyT_co
