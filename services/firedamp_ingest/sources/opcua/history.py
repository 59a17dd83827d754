"""Filling an outage from the server's own history, as a backfill."""

import asyncio
import math
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import groupby
from typing import Any

from asyncua import ua

from firedamp.site import Site
from firedamp_ingest.intake.devices import Link, Reading
from firedamp_ingest.sources.opcua.tags import read_tag, timestamp_ms

MAX_SPAN_MS = 86_400_000
VALUES_IN_A_WINDOW = 100_000  # of all tags, which are held at once
VALUES_IN_AN_ANSWER = 1000
READINGS_IN_AN_ARRAY = 1000  # which has a cell for every sensor at every time

_NO_DATA = {ua.StatusCodes.BadNoData, ua.StatusCodes.GoodNoData}


async def fill_outage(link: Link, nodes: dict[str, Any], start_ms: int, end_ms: int) -> None:
    """Oldest first, and all tags together. Each request is for one tag, which no server's limits forbid."""
    site, nodes = link.site, dict(nodes)
    window_ms = VALUES_IN_A_WINDOW // max(len(nodes), 1) * min(site.interval_ms, 1000)
    for first_ms in range(max(start_ms, end_ms - MAX_SPAN_MS), end_ms, window_ms):
        last_ms, readings = min(first_ms + window_ms, end_ms), []
        for sensor, node in list(nodes.items()):
            try:
                readings += await _read(site, sensor, node, first_ms, last_ms)
            except ua.UaStatusCodeError:  # It keeps no history of this tag, or of any.
                del nodes[sensor]
        for part in _in_order(readings):
            await link.commit(link.pieces_of(part, backfill=True), part[0].time_ms)
            await asyncio.sleep(0)  # live readings come first


async def _read(site: Site, sensor: str, node: Any, first_ms: int, last_ms: int) -> list[Reading]:
    details = ua.ReadRawModifiedDetails(
        IsReadModified=False,
        StartTime=datetime.fromtimestamp(first_ms / 1000, UTC),
        EndTime=datetime.fromtimestamp(last_ms / 1000, UTC),
        NumValuesPerNode=VALUES_IN_AN_ANSWER,
        ReturnBounds=False,
    )
    readings: list[Reading] = []
    continuation = None
    while len(readings) < VALUES_IN_A_WINDOW * 10:
        result = await node.history_read(details, continuation)
        if result.StatusCode.value in _NO_DATA:
            break
        result.StatusCode.check()
        values = getattr(result.HistoryData, "DataValues", None) or ()
        for data in values:
            time_ms = timestamp_ms(data)
            if time_ms is not None and first_ms <= time_ms < last_ms:
                raw, status = data.Value and data.Value.Value, data.StatusCode.value if data.StatusCode else 0
                readings.append(
                    read_tag(site, sensor, raw, status, readings[-1].value if readings else math.nan, time_ms)
                )
        if not (continuation := result.ContinuationPoint) or not values:
            break
    return readings


def _in_order(readings: list[Reading]) -> Iterator[list[Reading]]:
    part: list[Reading] = []
    for _, frame in groupby(sorted(readings, key=lambda it: it.time_ms), lambda it: it.time_ms):
        part += frame
        if len(part) >= READINGS_IN_AN_ARRAY:
            yield part
            part = []
    if part:
        yield part
