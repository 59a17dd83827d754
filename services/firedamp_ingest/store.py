"""Writes every reading, exactly as it came and with its quality."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import Connection

from firedamp.schemas.base import Message
from firedamp.schemas.codec import encode
from firedamp.schemas.envelope import Envelope
from firedamp.schemas.frames import Frames, Quality, StrayFrames
from firedamp.store.history.block import SeriesBlock
from firedamp.store.history.writing import write_series
from firedamp.store.tables import READINGS, backfilled, set_aside
from firedamp.store.upsert import upsert
from firedamp_ingest.forward_fill import ForwardFiller


def record_readings(connection: Connection, envelopes: Sequence[Envelope[Message]]) -> None:
    blocks: list[tuple[str, SeriesBlock, bool]] = []
    aside: list[dict[str, Any]] = []
    extents: list[dict[str, Any]] = []
    filler = ForwardFiller(connection, READINGS)
    for envelope in envelopes:
        match envelope.body:
            case Frames() as frames if len(frames):
                block = filler.fill(envelope, frames)
                blocks.append((envelope.site, block, not envelope.lane))
                extents += _extent_rows(envelope.site, envelope.lane, block) if envelope.lane else ()
            case StrayFrames(reason="late", frames=frames):
                blocks.append((envelope.site, SeriesBlock.of(frames), False))
            case StrayFrames(reason="future", frames=frames):
                aside += _aside_rows(envelope.site, "future", SeriesBlock.of(frames))
    for site, refused in write_series(connection, READINGS, blocks).items():
        aside += _aside_rows(site, "conflict", refused)
    upsert(connection, set_aside, aside)
    upsert(connection, backfilled, extents)


def _aside_rows(site: str, reason: str, frames: SeriesBlock) -> Iterator[dict[str, Any]]:
    """A row for each frame, so that it is stored once however it is batched."""
    for column, time_ms in enumerate(frames.times_ms.tolist()):
        frame = frames.take(slice(column, column + 1))
        sent = zip(frame.sensors, *frame.cells[..., 0].tolist(), frame.sent[:, 0], strict=True)
        readings = encode({sensor: (value, int(quality)) for sensor, value, quality, was_sent in sent if was_sent})
        digest = hashlib.sha256(readings).hexdigest()[:16]
        yield {"site": site, "time_ms": time_ms, "digest": digest, "reason": reason, "readings": readings.decode()}


def _extent_rows(site: str, lane: str, frames: SeriesBlock) -> Iterator[dict[str, Any]]:
    for sensor, usable in zip(frames.sensors, frames.cells[1] < Quality.CALIBRATION.value, strict=True):
        if usable.any():
            first_ms, last_ms = frames.times_ms[usable][[0, -1]].tolist()
            yield {"site": site, "lane": lane, "sensor": sensor, "first_ms": first_ms, "last_ms": last_ms}
