"""Messages that carry no readings. They are ordered and recorded like readings, so a replay gives the same results."""

import msgspec

from firedamp.schemas.base import Message
from firedamp.schemas.reasons import Reason


class Tick(Message, frozen=True, kw_only=True):
    """The wall clock, which lets a stage notice silence. It never advances event time."""

    wall_ms: int


class EndOfStream(Message, frozen=True, kw_only=True):
    """The end of a file or a backfill: whatever is open is closed."""


class SetupChanged(Message, frozen=True, kw_only=True):
    """From here on, this site file and these models are in force. The runner fetches them from the store."""

    site_version: int
    model_version: str | None = None
    shadow_version: str | None = None
    revision: int = 0  # counts the site's changes of setup, so that one which is announced again is ignored


class CalibrationDeclared(Message, frozen=True, kw_only=True):
    sensor: str
    start_ms: int
    end_ms: int
    test_gas: float
    user: str


class MeterChanged(Message, frozen=True, kw_only=True):
    """A meter was moved or replaced, so what was learned about it no longer holds."""

    sensor: str


class SuspicionCleared(Message, frozen=True, kw_only=True):
    """An engineer has checked a suspect meter. It can become suspect again, on new evidence."""

    sensor: str


class ExcludedSpan(msgspec.Struct, frozen=True):
    """From the first to the last reading of an exceedance that was a gas test or a meter fault."""

    sensor: str
    start_ms: int
    end_ms: int


class ReadingsExcluded(Message, frozen=True, kw_only=True):
    """All the confirmed gas tests and meter faults of the last 12 weeks. They leave scores, and change no alarm."""

    spans: tuple[ExcludedSpan, ...]


class SourceHealth(Message, frozen=True, kw_only=True):
    """Whether anything at all arrives from a site, by the receiver's clock."""

    silent: bool
    wall_ms: int
    last_received_ms: int | None
    why: str = ""
    why_code: Reason | None = None


class DeadLetter(Message, frozen=True, kw_only=True):
    """A record that could not be read, with where it came from. Its key is the envelope's `site`."""

    topic: str
    partition: int
    offset: int
    service: str  # that refused it
    reason: str
    wall_ms: int
    value: bytes  # as it was; base64 in JSON
