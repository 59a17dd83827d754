"""Reading the public JSON body. A bad value costs one cell and a bad time one frame, and the receipt lists both."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel, Field, PrivateAttr
from pydantic_core import from_json

from firedamp.clock import YEARS
from firedamp.errors import InputError
from firedamp.schemas.base import Codes, Floats, Ints
from firedamp.schemas.frames import Quality
from firedamp.schemas.ingest import MAX_FRAMES, MAX_SOURCE_LENGTH, ReadingsLost, Received, Sender
from firedamp.schemas.reasons import Code, Reason
from firedamp.site import Site
from firedamp.site.section import suggest
from firedamp_ingest.cleaning.numbers import read_value
from firedamp_ingest.cleaning.times import instant_ms
from firedamp_ingest.intake.pieces import UNNAMED, pieces
from firedamp_ingest.intake.unpack import TooLarge, unpack, unpacked_bytes
from firedamp_presentation.sentences import worded

SMALL_BODY_BYTES = 32_000
MAX_CONTAINERS = 1_000_000  # an empty object is 3 bytes of body and 70 of memory
MAX_LISTED = 100

# Causes of a loss, for the dispatcher.
UNREADABLE_BODY = Code.UNREADABLE_BODY()
UNREADABLE_FRAMES = Code.UNREADABLE_FRAMES()
TOO_LARGE = Code.BODY_TOO_LARGE()

_QUALITIES = {"good": Quality.GOOD, "uncertain": Quality.UNCERTAIN, "bad": Quality.BAD}
_FLAWS = {
    Quality.UNREADABLE: "the value is not a number.",
    Quality.BAD: "the comma could be decimal or stand between thousands. It was taken as decimal, and as bad.",
}
_SHORTEST_TIME = len("20200106T0000")  # a date alone is not a time
_large_bodies = ThreadPoolExecutor(1, "large-bodies")


class Flaw(BaseModel):
    frame: int = Field(description="Its place in `frames`, from 0.")
    sensor: str | None = Field(description="Null if the whole frame was lost.")
    cause: str


class Receipt(BaseModel):
    """Counts are exact. Each list stops at 100 entries."""

    frames_accepted: int = 0
    frames_rejected: int = 0
    frames_in_future: int = Field(default=0, description="Accepted, but kept apart: check the sender's clock and zone.")
    bad_cells: int = 0
    unknown_sensors: list[str] = Field(default_factory=list)
    unknown_keys: list[str] = Field(default_factory=list, description="They were ignored, as `frames[].quality` is.")
    problems: list[Flaw] = Field(default_factory=list)
    _loss: ReadingsLost | None = PrivateAttr(None)

    @property
    def loss(self) -> ReadingsLost | None:
        """What the dispatcher must hear of the rejected frames. It is no part of the answer."""
        return self._loss

    def note(self, frame: int, sensor: str | None, cause: str) -> None:
        if sensor is None:
            self.frames_rejected += 1
        else:
            self.bad_cells += 1
        if len(self.problems) < MAX_LISTED:
            self.problems.append(Flaw(frame=frame, sensor=sensor, cause=cause))


class Refusal(InputError):
    """No frame of a body was taken. The stage must still get `pieces`, and the dispatcher hear of `loss`."""

    def __init__(self, why: str, loss: ReadingsLost | None, pieces: Sequence[Received] = ()) -> None:
        super().__init__(why)
        self.loss, self.pieces = loss, pieces


class _Origin(NamedTuple):
    """Where and when a body came in, and what it says of itself."""

    site: Site
    received_ms: int
    sender: Sender
    backfill: bool = False
    unknown_keys: frozenset[str] = frozenset()

    def loss(self, cause: Reason) -> ReadingsLost | None:
        """History is not missed by the control room, and whoever loads it reads the answers."""
        start_ms = self.received_ms - self.site.interval_ms
        lost = ReadingsLost(**worded(cause=cause), start_ms=start_ms, end_ms=self.received_ms, sender=self.sender)
        return None if self.backfill else lost


async def read_body_async(
    body: bytes, site: Site, received_ms: int, sender: Sender = UNNAMED
) -> tuple[list[Received], Receipt]:
    """Large bodies take turns on one thread, which bounds their memory and lets live readings pass them."""
    if unpacked_bytes(body) <= SMALL_BODY_BYTES:
        return read_body(body, site, received_ms, sender)
    return await asyncio.wrap_future(_large_bodies.submit(read_body, body, site, received_ms, sender))


def read_body(body: bytes, site: Site, received_ms: int, sender: Sender = UNNAMED) -> tuple[list[Received], Receipt]:
    """Raises Refusal if it is not a `Readings` at all, or none of its frames can be taken.

    `sender` is who brought the body. It counts unless the body names its own source.
    """
    frames, origin = _parse(body, _Origin(site, received_ms, sender))
    table = _FrameTable(site, len(frames), received_ms)
    for index, frame in enumerate(frames):
        table.add(index, frame)
    receipt = table.receipt
    receipt.unknown_sensors = _listed(table.unknown)
    receipt.unknown_keys = _listed(table.unknown_keys | origin.unknown_keys)
    if receipt.frames_rejected > table.unknown_frames:
        receipt._loss = origin.loss(UNREADABLE_FRAMES)
    latest_ms = received_ms + site.source.ahead_s * 1000
    receipt.frames_accepted = len(table.times_ms)
    receipt.frames_in_future = sum(time_ms > latest_ms for time_ms in table.times_ms)
    read = pieces(site, *table.arrays(), received_ms, origin.backfill, origin.sender, tuple(receipt.unknown_sensors))
    if frames and not receipt.frames_accepted:
        raise Refusal(_refusal_reason(site, receipt), receipt.loss, read)
    return read, receipt


def loss_if_refused(body: bytes, site: Site, received_ms: int, sender: Sender, cause: Reason) -> ReadingsLost | None:
    """Of a small body whose frames are not going to be read."""
    try:
        return _parse(body, _Origin(site, received_ms, sender))[1].loss(cause)
    except Refusal as refusal:
        return refusal.loss


def _listed(names: set[str]) -> list[str]:
    return [name[:200] for name in sorted(names)[:MAX_LISTED]]


def _refusal_reason(site: Site, receipt: Receipt) -> str:
    why = f"No frame could be read. frames[0]: {receipt.problems[0].cause}"
    if unknown := receipt.unknown_sensors:
        others = ", nor some other names that were sent" if len(unknown) > 1 else ""
        why += f" The site file of {site.site} has no '{unknown[0]}'{others}. {suggest(unknown[0], list(site.names))}"
    return why


def _parse(body: bytes, origin: _Origin) -> tuple[list[Any], _Origin]:
    try:
        body = unpack(body)
    except InputError as error:
        raise Refusal(str(error), origin.loss(TOO_LARGE if isinstance(error, TooLarge) else UNREADABLE_BODY)) from error
    if body.count(b"{") + body.count(b"[") > MAX_CONTAINERS:
        raise Refusal(f"The body holds more than {MAX_CONTAINERS:,} objects. Send it in parts.", origin.loss(TOO_LARGE))
    try:
        document = from_json(body)  # It takes NaN, which Python's json writes and which must not cost a whole batch.
    except ValueError as error:
        raise Refusal(f"The body is not JSON: {error}.", origin.loss(UNREADABLE_BODY)) from error
    fields = document if isinstance(document, dict) else {}
    frames, backfill, source = fields.get("frames"), fields.get("backfill", False), fields.get("source")
    # A name that cannot be used must not cost the readings. Their sender is then whoever brought them.
    if isinstance(source, str) and 0 < len(source) <= MAX_SOURCE_LENGTH and source.isprintable():
        origin = origin._replace(sender=Sender(source, shared=False))
    unknown_keys = frozenset(fields.keys() - {"frames", "backfill", "source"})
    origin = origin._replace(backfill=backfill is True, unknown_keys=unknown_keys)
    if not isinstance(frames, list):
        example = '{"frames": [{"time": "2020-01-06T00:00:00Z", "values": {"MM1": 0.3}}]}'
        raise Refusal(f"The body must look like {example}.", origin.loss(UNREADABLE_BODY))
    if len(frames) > MAX_FRAMES:
        raise Refusal(f"The body holds more than {MAX_FRAMES:,} frames. Send it in parts.", origin.loss(TOO_LARGE))
    if not isinstance(backfill, bool):
        raise Refusal("backfill: give true or false.", origin.loss(UNREADABLE_BODY))
    return frames, origin


class _FrameTable:
    """Filled a frame at a time, so it has a row for each frame."""

    def __init__(self, site: Site, count: int, received_ms: int) -> None:
        self.site, self.received_ms = site, received_ms
        self.times_ms: list[int] = []
        self.values = np.empty((count, len(site.names)))
        self.quality = np.zeros(self.values.shape, np.int8)
        self.named: list[dict[str, Any]] = []  # each row's values as they were sent
        self.unknown: set[str] = set()
        self.unknown_keys: set[str] = set()
        self.unknown_frames = 0
        self.receipt = Receipt()

    def add(self, index: int, frame: Any) -> None:
        if not isinstance(frame, dict) or not isinstance(values := frame.get("values"), dict):
            return self.receipt.note(index, None, "a frame is an object with 'time' and 'values'.")
        if (time_ms := self._time_ms(frame.get("time"))) is None:
            return self.receipt.note(index, None, "'time' must be text such as 2020-01-06T00:00:00Z, in 1900 to 8999.")
        if len(frame) > 2:
            self.unknown_keys.update(f"frames[].{key}" for key in frame.keys() - {"time", "values"})
        as_listed = tuple(values) == self.site.names  # nearly always, and then nothing needs looking up
        if not as_listed and (unknown := values.keys() - self.site.rows.keys()):
            self.unknown |= unknown
            if len(unknown) == len(values):  # It must not pass for a heartbeat.
                self.unknown_frames += 1
                return self.receipt.note(index, None, "it names none of the site's sensors.")
        row = len(self.times_ms)
        self.times_ms.append(time_ms)
        self.named.append(values)
        raw = list(values.values() if as_listed else map(values.get, self.site.names))
        try:
            sum(filter(None, raw), 0.0)  # the quickest proof that all are numbers
            self.values[row] = raw
        except (TypeError, ValueError, OverflowError):
            self.values[row], self.quality[row] = zip(
                *(self._cell(index, name, given) for name, given in zip(self.site.names, raw, strict=True)), strict=True
            )
        return None

    def arrays(self) -> tuple[Ints, Floats, Codes]:
        """Times, values and qualities, as `pieces` takes them."""
        count = len(self.times_ms)
        times_ms, values, quality = np.array(self.times_ms, np.int64), self.values[:count], self.quality[:count]
        if (blank := np.isnan(values)).any():
            # Left out, such a sensor is unchanged. Named without a value, it no longer has the one that it had.
            for name in self.site.changes_only:
                column = self.site.rows[name]
                quality[blank[:, column] & [name in named for named in self.named], column] = Quality.UNREADABLE
            # A frame of nothing but nulls says nothing, and must not pass for a heartbeat.
            has_news = (~blank | (quality >= Quality.BAD.value)).any(axis=1)
            kept = np.logical_or(has_news, [not named for named in self.named])
            times_ms, values, quality = times_ms[kept], values[kept], quality[kept]
        return times_ms, values.T, quality.T

    def _cell(self, index: int, sensor: str, given: Any) -> tuple[float, Quality]:
        quality = Quality.GOOD
        if isinstance(given, dict) and "value" in given:
            self.unknown_keys.update(f"frames[].values.*.{key}" for key in given.keys() - {"value", "quality"})
            word, given = str(given.get("quality", "good")).lower(), given["value"]
            quality = _QUALITIES.get(word, Quality.UNCERTAIN)
            if word not in _QUALITIES:
                self.receipt.note(index, sensor, "'quality' is good, uncertain or bad. It was taken as uncertain.")
        value, read_as = read_value(given, self.site.sensors[sensor])
        if read_as == Quality.MISSING:
            if isinstance(given, str) and given.lower() != "nan":
                self.receipt.note(index, sensor, _FLAWS[Quality.UNREADABLE])
            return value, quality
        if read_as != Quality.GOOD:
            self.receipt.note(index, sensor, _FLAWS[read_as])
        return value, max(quality, read_as)

    def _time_ms(self, text: Any) -> int | None:
        try:
            time = datetime.fromisoformat(text)
        except (TypeError, ValueError):
            return None
        if len(text) < _SHORTEST_TIME or time.year not in YEARS:
            return None
        return instant_ms(time, self.site.timezone, self.times_ms[-1] if self.times_ms else self.received_ms)
