"""Reading the public JSON body. A bad value costs one cell and a bad time one frame, and the receipt lists both."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from typing import Any

import numpy as np
from pydantic import BaseModel, Field
from pydantic_core import from_json

from firedamp.errors import InputError
from firedamp.schemas.frames import Quality
from firedamp.schemas.ingest import MAX_FRAMES, Received
from firedamp.site import Site
from firedamp.site.section import suggest
from firedamp.web.times import YEARS, epoch_ms
from firedamp_ingest.intake.pieces import as_number, pieces

MAX_BODY_BYTES = 16_000_000
SMALL_BODY_BYTES = 32_000
MAX_CONTAINERS = 1_000_000  # an empty object is 3 bytes of body and 70 of memory
MAX_LISTED = 100

_QUALITIES = {"good": Quality.GOOD, "uncertain": Quality.UNCERTAIN, "bad": Quality.BAD}
_SHORTEST_TIME = len("20200106T0000")  # a date alone is not a time
_TWO_HOURS_MS = 7_200_000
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
    problems: list[Flaw] = Field(default_factory=list)

    def note(self, frame: int, sensor: str | None, cause: str) -> None:
        if sensor is None:
            self.frames_rejected += 1
        else:
            self.bad_cells += 1
        if len(self.problems) < MAX_LISTED:
            self.problems.append(Flaw(frame=frame, sensor=sensor, cause=cause))


async def read_aside(body: bytes, site: Site, received_ms: int) -> tuple[list[Received], Receipt]:
    """Large bodies take turns on one thread, which bounds their memory and lets live readings pass them."""
    if len(body) <= SMALL_BODY_BYTES:
        return read_body(body, site, received_ms)
    return await asyncio.wrap_future(_large_bodies.submit(read_body, body, site, received_ms))


def read_body(body: bytes, site: Site, received_ms: int) -> tuple[list[Received], Receipt]:
    """Raises InputError if it is not a `Readings` at all, or none of its frames can be taken."""
    frames, backfill = _parse(body)
    table = _Table(site, len(frames), received_ms)
    for index, frame in enumerate(frames):
        table.add(index, frame)
    receipt, count = table.receipt, len(table.times_ms)
    receipt.unknown_sensors = [name[:200] for name in sorted(table.unknown)[:MAX_LISTED]]
    if frames and not count:
        raise InputError(_why_nothing_was_taken(site, receipt))
    latest_ms = received_ms + site.source.ahead_s * 1000
    receipt.frames_accepted = count
    receipt.frames_in_future = sum(time_ms > latest_ms for time_ms in table.times_ms)
    times_ms = np.array(table.times_ms, np.int64)
    return pieces(site, times_ms, table.values[:count].T, table.quality[:count].T, received_ms, backfill), receipt


def _why_nothing_was_taken(site: Site, receipt: Receipt) -> str:
    why = f"No frame could be read. frames[0]: {receipt.problems[0].cause}"
    if unknown := receipt.unknown_sensors:
        others = ", nor some other names that were sent" if len(unknown) > 1 else ""
        why += f" The site file of {site.site} has no '{unknown[0]}'{others}. {suggest(unknown[0], list(site.names))}"
    return why


def _parse(body: bytes) -> tuple[list[Any], bool]:
    if len(body) > MAX_BODY_BYTES:
        raise InputError(f"The body is larger than {MAX_BODY_BYTES:,} bytes. Send it in parts.")
    if body.count(b"{") + body.count(b"[") > MAX_CONTAINERS:
        raise InputError(f"The body holds more than {MAX_CONTAINERS:,} objects. Send it in parts.")
    try:
        document = from_json(body)  # It takes NaN, which Python's json writes and which must not cost a whole batch.
    except ValueError as error:
        raise InputError(f"The body is not JSON: {error}.") from error
    match document:
        case {"frames": list(frames)} if len(frames) > MAX_FRAMES:
            raise InputError(f"The body holds more than {MAX_FRAMES:,} frames. Send it in parts.")
        case {"frames": list(frames)} if isinstance(backfill := document.get("backfill", False), bool):
            return frames, backfill
        case {"frames": list()}:
            raise InputError("backfill: give true or false.")
    raise InputError('The body must look like {"frames": [{"time": "2020-01-06T00:00:00Z", "values": {"MM1": 0.3}}]}.')


class _Table:
    """Filled a frame at a time, so it has a row for each frame."""

    def __init__(self, site: Site, count: int, received_ms: int) -> None:
        self.site, self.received_ms = site, received_ms
        self.times_ms: list[int] = []
        self.values = np.empty((count, len(site.names)))
        self.quality = np.zeros(self.values.shape, np.int8)
        self.unknown: set[str] = set()
        self.receipt = Receipt()

    def add(self, index: int, frame: Any) -> None:
        if not isinstance(frame, dict) or not isinstance(values := frame.get("values"), dict):
            return self.receipt.note(index, None, "a frame is an object with 'time' and 'values'.")
        if (time_ms := self._time_ms(frame.get("time"))) is None:
            return self.receipt.note(index, None, "'time' must be text such as 2020-01-06T00:00:00Z, in 1900 to 8999.")
        as_listed = tuple(values) == self.site.names  # nearly always, and then nothing needs looking up
        if not as_listed and (strangers := values.keys() - self.site.rows.keys()):
            self.unknown |= strangers
            if len(strangers) == len(values):  # It must not pass for a heartbeat.
                return self.receipt.note(index, None, "it names none of the site's sensors.")
        row = len(self.times_ms)
        self.times_ms.append(time_ms)
        try:
            self.values[row] = list(values.values() if as_listed else map(values.get, self.site.names))
        except (TypeError, ValueError, OverflowError):
            self.values[row], self.quality[row] = zip(
                *(self._cell(index, name, values.get(name)) for name in self.site.names), strict=True
            )
        return None

    def _cell(self, index: int, sensor: str, given: Any) -> tuple[float, Quality]:
        quality = Quality.GOOD
        if isinstance(given, dict) and "value" in given:
            word, given = str(given.get("quality", "good")).lower(), given["value"]
            quality = _QUALITIES.get(word, Quality.UNCERTAIN)
            if word not in _QUALITIES:
                self.receipt.note(index, sensor, "'quality' is good, uncertain or bad. It was taken as uncertain.")
        value = np.nan if given is None else as_number(given)
        if value is None:
            self.receipt.note(index, sensor, "the value is not a number.")
            return np.nan, Quality.UNREADABLE
        return value, quality

    def _time_ms(self, text: Any) -> int | None:
        try:
            time = datetime.fromisoformat(text)
        except (TypeError, ValueError):
            return None
        if len(text) < _SHORTEST_TIME or time.year not in YEARS:
            return None
        if time.tzinfo:
            return epoch_ms(time)
        # In autumn a local time comes twice. Take the one nearer to the previous frame, or to the present.
        first, second = (epoch_ms(time.replace(tzinfo=self.site.timezone, fold=fold)) for fold in (0, 1))
        near_ms = self.times_ms[-1] if self.times_ms else self.received_ms
        is_second = first < second and abs(second - near_ms) < min(abs(first - near_ms), _TWO_HOURS_MS)
        return second if is_second else first
