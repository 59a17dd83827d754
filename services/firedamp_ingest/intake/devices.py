"""What a fetching source is made of: devices, each of which hands its readings to a `Link`.

A probe is the same device run on a link that passes nothing on, so it shows what ingest would get.
"""

import asyncio
import math
from collections.abc import Awaitable, Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from firedamp.clock import now_ms
from firedamp.errors import InputError
from firedamp.schemas.frames import Quality
from firedamp.schemas.ingest import Received, Sender
from firedamp.series.arrays import last_true
from firedamp.site import Site
from firedamp.source_status import DeviceStatus, SensorStatus
from firedamp_ingest.cleaning.quality import clean_cells
from firedamp_ingest.intake.pieces import pieces

_MAX_TEXT = 400
_READINGS_AT_ONCE = 2000  # an array has a cell for every sensor at every time

Deliver = Callable[[Received], None]


class Device(NamedTuple):
    """One thing to connect to. One replica runs it, and again 2 s after it fails or when the site file changes."""

    name: str  # unique in its site and lasting, such as "modbus plc.example:502/1". It keys the lease and the position
    run: Callable[["Link"], Awaitable[None]]  # begins with every present value, and goes on until it fails
    sensors: tuple[str, ...] = ()  # those that it must give, if that is known


class Reading(NamedTuple):
    sensor: str
    raw: Any  # as the device gave it
    value: float  # as `cleaning.numbers.read_value` gives it, like the quality
    quality: Quality
    time_ms: int
    problem: str = ""  # why it has no good value, as a sentence


class Link:
    """A device's way to ingest. Call it on the event loop. This base class passes nothing on."""

    is_probe = False

    def __init__(self, site: Site, device: Device, data_folder: Path) -> None:
        self.site, self.device, self.data_folder = site, device, data_folder
        self.position: Any = None  # what was last given to `commit`, by this process or an earlier one
        self.failure: str | None = None  # why `run` last ended, until readings come again
        self.problems: dict[str, str] = {}  # by their subject, such as a file. A device sets and removes them
        self.clock_offset_ms: int | None = None  # how far the device's clock is ahead, if it tells
        self._sender = Sender(device.name, shared=False)
        self._seen: dict[str, tuple[Reading, int]] = {}  # with when it arrived

    def report(self, readings: Sequence[Reading]) -> None:
        """Observe and deliver live readings. Without any it is a heartbeat, which vouches for unchanged meters."""
        self.observe(readings)
        for piece in self.pieces_of(readings):
            self.deliver(piece)

    def pieces_of(self, readings: Sequence[Reading], backfill: bool = False) -> list[Received]:
        """Readings share a frame if they share a time. A sensor's second one at that time gets a frame of its own."""
        if len(readings) > _READINGS_AT_ONCE:
            parts = (
                readings[start : start + _READINGS_AT_ONCE] for start in range(0, len(readings), _READINGS_AT_ONCE)
            )
            return [piece for part in parts for piece in self.pieces_of(part, backfill)]
        columns: dict[tuple[int, int], int] = {}
        repeats: dict[tuple[str, int], int] = {}
        places = []
        for it in readings:
            count = repeats[it.sensor, it.time_ms] = repeats.get((it.sensor, it.time_ms), 0) + 1
            places.append(columns.setdefault((it.time_ms, count), len(columns)))
        times_ms = np.array([time_ms for time_ms, _ in columns] or [now_ms() + (self.clock_offset_ms or 0)])
        values = np.full((len(self.site.names), len(times_ms)), np.nan)
        quality = np.zeros(values.shape, np.int8)
        if readings:
            cells = [self.site.rows[it.sensor] for it in readings], places
            values[cells], quality[cells] = [it.value for it in readings], [it.quality for it in readings]
        return pieces(self.site, times_ms, values, quality, now_ms(), backfill)

    def observe(self, readings: Iterable[Reading]) -> None:
        """Only for `firedamp check` and the Sources page."""
        arrived_ms = now_ms()
        self._seen.update((it.sensor, (it, arrived_ms)) for it in readings)

    def observe_piece(self, received: Received) -> None:
        """For a source that does not keep raw values."""
        has_reading = ~np.isnan(received.values) | (received.quality == Quality.UNREADABLE)
        if has_reading.any():
            cells = rows, columns = last_true(has_reading)
            last = (
                it.tolist()
                for it in (rows, received.values[cells], received.quality[cells], received.times_ms[columns])
            )
            self.observe(
                Reading(received.sensors[row], value, value, quality, time_ms)
                for row, value, quality, time_ms in zip(*last, strict=True)
            )

    def deliver(self, received: Received) -> None:
        """Returns at once. During an outage it is queued on disk."""
        self.failure = None
        self._send(self._signed(received))

    def deliver_and_observe(self, received: Received) -> None:
        self.observe_piece(received)
        self.deliver(received)

    async def submit(self, messages: Iterable[Received]) -> None:
        """Returns once they are durable. It waits out an outage, so the device must be able to."""
        self.failure = None
        for received in messages:
            await self._submit(self._signed(received))

    async def commit(self, messages: Iterable[Received], position: Any) -> None:
        """For a device that can be read again: returns once the messages are durable, and then keeps the position.

        The position is JSON. After a crash the messages since the last one come again, and the stage drops repeats.
        """
        await self.submit(messages)
        if position != self.position:
            self.position = position
            await self._store_position(position)

    def status(self) -> DeviceStatus:
        seen = {name: it for name, it in self._seen.items() if name in self.site.rows}
        rows = np.array([self.site.rows[name] for name in seen], int)
        given = np.array([(it.value, it.quality) for it, _ in seen.values()], float).reshape(-1, 2)
        values, qualities = (it.tolist() for it in clean_cells(self.site, rows, given[:, 0], given[:, 1]))
        sensors = {name: SensorStatus() for name in self.device.sensors}
        for (it, arrived_ms), value, quality in zip(seen.values(), values, qualities, strict=True):
            sensors[it.sensor] = SensorStatus(
                raw="" if it.raw is None else _printable(str(it.raw))[:40],
                value=None if math.isnan(value) else value,
                quality=Quality(quality),
                time_ms=int(it.time_ms),
                offset_ms=int(it.time_ms) - arrived_ms,
                problem=_printable(it.problem),
            )
        problems = [_printable(it) for it in (self.failure, *self.problems.values()) if it]
        return DeviceStatus(self.device.name, now_ms(), sensors, problems[:20], self.clock_offset_ms)

    def _signed(self, received: Received) -> Received:
        return received if received.sender.name else replace(received, sender=self._sender)

    def _send(self, received: Received) -> None:
        pass

    async def _submit(self, received: Received) -> None:
        pass

    async def _store_position(self, position: Any) -> None:
        pass


async def probe(site: Site, device: Device, data_folder: Path, wait_s: float) -> DeviceStatus:
    """Runs the device until each of its sensors has a reading, it fails, or the time is up."""
    link = Link(site, device, data_folder)
    link.is_probe = True

    async def run() -> None:
        try:
            await device.run(link)
        except Exception as error:
            link.failure = describe_failure(error)

    running = asyncio.create_task(run())
    for _ in range(math.ceil(wait_s * 10)):
        await asyncio.wait([running], timeout=0.1)
        sensors = link.status().sensors
        if running.done() or all(name in sensors and sensors[name].time_ms for name in device.sensors or site.names):
            break
    running.cancel()
    await asyncio.wait([running], timeout=wait_s)
    return link.status()


def describe_failure(error: BaseException) -> str:
    if isinstance(error, BaseExceptionGroup):
        return describe_failure(error.exceptions[0])
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"


def _printable(text: str) -> str:
    """A device's text goes to a terminal."""
    text = text[:_MAX_TEXT]
    return text if text.isprintable() else "".join(it if it.isprintable() else " " for it in text)
