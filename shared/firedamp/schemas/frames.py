"""Readings, as ingest hands them to the other stages."""

from enum import IntEnum
from typing import Literal

from firedamp.schemas.base import Block, Codes, Flags, Floats, Message


class Quality(IntEnum):
    """Ordered so that everything up to UNCERTAIN can be scored, and everything before UNREADABLE has a value.

    The exception is a derived ratio that is blank. Its inputs are known, so it has their quality, but no value.
    """

    GOOD = 0
    UNCERTAIN = 1
    CALIBRATION = 2  # no higher than the test gas, during a declared calibration
    BAD = 3  # the source says so
    OUT_OF_RANGE = 4
    UNREADABLE = 5
    MISSING = 6


class Frames(Block, frozen=True, kw_only=True):
    """Raw readings at their own times, strictly increasing. Rows are the site's sensors, in the site file's order."""

    sensors: tuple[str, ...]
    values: Floats  # (sensors, frames), NaN where there is none
    quality: Codes  # (sensors, frames)

    @property
    def usable(self) -> Flags:
        return self.quality <= Quality.UNCERTAIN.value


class StrayFrames(Message, frozen=True, kw_only=True):
    """Readings outside the ordered stream. They are stored and registered, but revise no derived result.

    `late` is behind the watermark, and `future` is ahead of the receiver's clock. `held` is only in what releases up to
    0.2.0 wrote: those readings follow in order.
    """

    reason: Literal["late", "future", "held"]
    frames: Frames
    received_ms: int
