"""What all messages have in common. Times are milliseconds since 1970, UTC."""

import re
from typing import Annotated, Any, Literal

import msgspec
import numpy as np


def _array_of(*kinds: str) -> msgspec.Meta:
    return msgspec.Meta(extra_json_schema={"type": "array", "items": {"type": ["array", *kinds]}})


# In JSON an array is a nested list, and NaN is null.
Floats = Annotated[np.ndarray[Any, np.dtype[np.float64]], _array_of("number", "null")]
Ints = Annotated[np.ndarray[Any, np.dtype[np.int64]], _array_of("integer")]
Codes = Annotated[np.ndarray[Any, np.dtype[np.int8]], _array_of("integer")]
Flags = Annotated[np.ndarray[Any, np.dtype[np.bool_]], _array_of("boolean")]

Severity = Literal["warning", "alarm"]
Direction = Literal["high", "low"]

# Earlier than any reading, and far enough from the edge of int64 to subtract from.
LONG_AGO_MS = -(2**60)


def _snake_case(name: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()


class Message(msgspec.Struct, frozen=True, kw_only=True, tag_field="type", tag=_snake_case):
    """One fact about one site. A field added later needs a default, so that stored messages still parse."""


class Block(Message, frozen=True, kw_only=True):
    """A stretch of a time series. The last axis of every array runs along `times_ms`."""

    times_ms: Ints

    def __len__(self) -> int:
        return len(self.times_ms)


class Level(Message, frozen=True, kw_only=True):
    """All that holds at one moment. It is said again and again, and each replaces those before it."""

    wall_ms: int
