"""Readings on their way in: as the mine sends them, and as a source hands them to the ingest stage."""

from typing import Annotated, Literal

import msgspec

from firedamp.schemas.base import Block, Codes, Floats, Message
from firedamp.schemas.control import EndOfStream
from firedamp.schemas.frames import Frames, Quality, StrayFrames
from firedamp.schemas.reasons import Reason

MAX_FRAMES = 10_000
MAX_SOURCE_LENGTH = 64
_MAX_TIME_MS = 250_000_000_000_000


class QualifiedValue(msgspec.Struct, frozen=True):
    """A value with the source's own word on it."""

    value: float | None
    quality: Literal["good", "uncertain", "bad"] = "good"


class Frame(msgspec.Struct, frozen=True):
    """Readings that share a time. Without any values it is a heartbeat: the source is alive, and nothing changed."""

    time: Annotated[
        str, msgspec.Meta(description="ISO 8601. Without a zone, the site's.", examples=["2020-01-06T00:00:00Z"])
    ]
    values: Annotated[dict[str, float | QualifiedValue | None], msgspec.Meta(examples=[{"MM116": 1.3}])]


class Readings(msgspec.Struct, frozen=True):
    """The body of `POST /v1/sites/{site}/readings`, and of a record on the input topic, whose key is the site."""

    frames: Annotated[list[Frame], msgspec.Meta(max_length=MAX_FRAMES)]
    backfill: Annotated[bool, msgspec.Meta(description="History, which is to sound nothing.")] = False
    source: Annotated[
        str, msgspec.Meta(max_length=MAX_SOURCE_LENGTH, description="The gateway's name, if the site has several.")
    ] = ""


class Sender(msgspec.Struct, frozen=True):
    """Who sent readings, as far as the receiver can tell."""

    name: str = ""
    # Several gateways may go by this name, as by one token. It then speaks only for the sensors that it sends together.
    shared: bool = True


class Received(Block, frozen=True, kw_only=True):
    """Readings from any source, in any order, of any of the site's sensors."""

    sensors: tuple[str, ...]
    values: Floats  # (sensors, frames), NaN where there is none
    quality: Codes  # (sensors, frames), as the source reports it
    received_ms: Annotated[int, msgspec.Meta(ge=0, le=_MAX_TIME_MS)]
    backfill: bool = False
    sender: Sender = Sender()
    unknown_sensors: tuple[str, ...] = ()  # names that were sent too, and that the site file lacks

    def __post_init__(self) -> None:
        if self.times_ms.ndim != 1 or not self.values.shape == self.quality.shape == (len(self.sensors), len(self)):
            raise ValueError("values and quality need a row for each sensor and a column for each time")
        if self.times_ms.min(initial=0) < -_MAX_TIME_MS or self.times_ms.max(initial=0) > _MAX_TIME_MS:
            raise ValueError("a time is thousands of years away")
        if self.quality.min(initial=0) < 0 or self.quality.max(initial=0) > Quality.MISSING.value:
            raise ValueError("a quality is not one of the known codes")


class ReadingsLost(Message, frozen=True, kw_only=True):
    """Live readings from this span were refused, dropped or set aside, and are in no result."""

    cause: str
    start_ms: int
    end_ms: int
    sender: Sender | None = None  # none if it may have been any
    sensors: tuple[str, ...] = ()  # if they are not known, all of the sender's
    cause_code: Reason | None = None


class Backfilled(Message, frozen=True, kw_only=True):
    """How the ingest stage marks history. Its runner sends `body`, with `backfill` and `lane` on the envelope."""

    body: Frames | StrayFrames | EndOfStream
    lane: str = ""
