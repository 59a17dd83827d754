"""Every reading, exactly as it came and with its quality. Ingest alone writes these tables."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import BigInteger, Column, Connection, Table, Text, func, select

from firedamp.schemas.base import Message
from firedamp.schemas.codec import encode
from firedamp.schemas.envelope import Envelope
from firedamp.schemas.frames import Frames, Quality, StrayFrames
from firedamp.store.history.carrying import Carrier
from firedamp.store.history.grid import Grid
from firedamp.store.history.head import Latest, latest_of
from firedamp.store.history.reading import Reader, Summary, read_head
from firedamp.store.history.statistics import Trend
from firedamp.store.history.tables import History
from firedamp.store.history.writing import write
from firedamp.store.metadata import metadata
from firedamp.store.upsert import upsert

READINGS = History("reading")

# Frames that have no place in the series: `future` ones, and `conflict`s with a value stored for the same time.
set_aside = Table(
    "readings_set_aside",
    metadata,
    Column("site", Text, primary_key=True),
    Column("time_ms", BigInteger, primary_key=True),
    Column("digest", Text, primary_key=True),
    Column("reason", Text, nullable=False),
    Column("readings", Text, nullable=False),  # JSON: [value, quality] by sensor
)
# The first and last usable reading of each sensor in each block of a backfill lane.
backfilled = Table(
    "readings_backfilled",
    metadata,
    Column("site", Text, primary_key=True),
    Column("lane", Text, primary_key=True),
    Column("sensor", Text, primary_key=True),
    Column("first_ms", BigInteger, primary_key=True),
    Column("last_ms", BigInteger, nullable=False),
)


def record_readings(connection: Connection, envelopes: Sequence[Envelope[Message]]) -> None:
    blocks: list[tuple[str, Grid, bool]] = []
    aside: list[dict[str, Any]] = []
    extents: list[dict[str, Any]] = []
    carrier = Carrier(connection, READINGS)
    for envelope in envelopes:
        match envelope.body:
            case Frames() as frames if len(frames):
                grid = carrier.carry(envelope, frames)
                blocks.append((envelope.site, grid, not envelope.lane))
                extents += _extent_rows(envelope.site, envelope.lane, grid) if envelope.lane else ()
            case StrayFrames(reason="late", frames=frames):
                blocks.append((envelope.site, Grid.of(frames), False))
            case StrayFrames(reason="future", frames=frames):
                aside += _aside_rows(envelope.site, "future", Grid.of(frames))
    for site, refused in write(connection, READINGS, blocks).items():
        aside += _aside_rows(site, "conflict", refused)
    upsert(connection, set_aside, aside)
    upsert(connection, backfilled, extents)


def _aside_rows(site: str, reason: str, frames: Grid) -> Iterator[dict[str, Any]]:
    """A row for each frame, so that it is stored once however it is batched."""
    for column, time_ms in enumerate(frames.times_ms.tolist()):
        frame = frames.take(slice(column, column + 1))
        sent = zip(frame.sensors, *frame.cells[..., 0].tolist(), frame.sent[:, 0], strict=True)
        readings = encode({sensor: (value, int(quality)) for sensor, value, quality, was_sent in sent if was_sent})
        digest = hashlib.sha256(readings).hexdigest()[:16]
        yield {"site": site, "time_ms": time_ms, "digest": digest, "reason": reason, "readings": readings.decode()}


def _extent_rows(site: str, lane: str, frames: Grid) -> Iterator[dict[str, Any]]:
    for sensor, usable in zip(frames.sensors, frames.cells[1] < Quality.CALIBRATION.value, strict=True):
        if usable.any():
            first_ms, last_ms = frames.times_ms[usable][[0, -1]].tolist()
            yield {"site": site, "lane": lane, "sensor": sensor, "first_ms": first_ms, "last_ms": last_ms}


def latest_readings(connection: Connection, site: str) -> dict[str, Latest]:
    """Of every sensor that has ever reported in order. Late, future and backfilled readings are never the latest."""
    return latest_of(read_head(connection, READINGS, site))


def first_reading_ms(connection: Connection, site: str) -> int | None:
    """When the first usable reading came, in order or in a backfill."""
    firsts_ms = [latest.first_usable_ms for latest in latest_readings(connection, site).values()]
    firsts_ms.append(connection.scalar(select(func.min(backfilled.c.first_ms)).filter_by(site=site)))
    return min((first_ms for first_ms in firsts_ms if first_ms is not None), default=None)


def read_frames(
    connection: Connection, site: str, sensors: Sequence[str], start_ms: int, end_ms: int, limit: int | None = None
) -> Frames:
    return Reader(connection, READINGS, site, tuple(sensors)).frames(start_ms, end_ms, limit).frames()


def reading_trend(
    connection: Connection, site: str, sensors: Sequence[str], start_ms: int, end_ms: int, points: int
) -> Trend:
    return Reader(connection, READINGS, site, tuple(sensors)).trend(start_ms, end_ms, points)


def reading_summary(
    connection: Connection, site: str, sensors: Sequence[str], start_ms: int, end_ms: int
) -> dict[str, Summary]:
    return Reader(connection, READINGS, site, tuple(sensors)).summary(start_ms, end_ms)
