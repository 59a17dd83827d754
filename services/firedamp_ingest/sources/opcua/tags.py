"""Turning one session's notifications into readings. No I/O and no clock."""

from statistics import median_low
from typing import Any, NamedTuple

import numpy as np

from firedamp.schemas.base import LONG_AGO_MS
from firedamp.schemas.frames import Quality
from firedamp.schemas.ingest import Received
from firedamp.site import Site
from firedamp_ingest.cleaning.numbers import read_value
from firedamp_ingest.intake.pieces import pieces
from firedamp_ingest.sources.opcua.status import apply_status


class _Reading(NamedTuple):
    time_ms: int
    row: int
    value: float
    quality: Quality


class NotificationBuffer:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._sends_heartbeats = any(sensor.changes_only and sensor.tag for sensor in site.sensors.values())
        own_ms = [round(it.silent_after_s * 1000) for it in site.sensors.values() if it.silent_after_s]
        self._heartbeat_ms = min(site.interval_ms, min([site.source_silent_after_ms, *own_ms]) // 4)
        self._ahead_ms: dict[str | None, int] = {}  # of our clock: each tag's, and the server's own under None
        self._previous: dict[str, _Reading] = {}
        self._given_ms: dict[str, int] = {}
        self._pending: list[_Reading] = []
        self._taken_ms = 0

    def note_clock(self, server_ms: int, wall_ms: int) -> None:
        self._ahead_ms[None] = server_ms - wall_ms

    def note(self, sensor: str, value: Any, status: int, source_ms: int | None, wall_ms: int) -> None:
        previous = self._previous.get(sensor)
        number, read_as = read_value(value, self._site.sensors[sensor])
        number, quality = apply_status(
            self._site.sensors[sensor], number, status, previous.value if previous else np.nan
        )
        quality = max(quality, read_as) if read_as == Quality.BAD else quality
        time_ms = self._time_of(sensor, quality, source_ms, wall_ms)
        self._previous[sensor] = _Reading(time_ms, self._site.rows[sensor], number, quality)
        self._pending.append(self._previous[sensor])

    def _time_of(self, sensor: str, quality: Quality, source_ms: int | None, wall_ms: int) -> int:
        """The source's timestamp, unless the news is about the present and the timestamp is not."""
        previous, holds = self._previous.get(sensor), self._site.sensors[sensor].changes_only
        after_ms = self._given_ms.pop(sensor, LONG_AGO_MS)
        if source_ms is None or (previous and quality != previous.quality and source_ms <= previous.time_ms):
            time_ms, after_ms = self._source_now_ms(wall_ms), previous.time_ms if previous else after_ms
        elif previous:
            time_ms, self._ahead_ms[sensor] = source_ms, source_ms - wall_ms
        else:  # The first value dates from the last change. Only of a changes-only sensor does it still hold.
            time_ms = max(source_ms, self._source_now_ms(wall_ms)) if holds else source_ms

        # A time that we give must not change the order of the tag's notifications.
        if after_ms <= wall_ms + self._site.source.ahead_s * 1000:
            time_ms = max(time_ms, after_ms + 1)
        if time_ms != source_ms:
            self._given_ms[sensor] = time_ms
        return time_ms

    def _source_now_ms(self, wall_ms: int) -> int:
        """By the clocks of most tags, so that a time of ours makes none of their readings late."""
        return wall_ms + median_low(self._ahead_ms.values())

    def take(self, wall_ms: int, alive: bool) -> list[Received]:
        """What has been noted, or else a heartbeat if one is due and the server has just shown that it is alive."""
        readings, self._pending = self._pending, []
        if not readings and alive and self._sends_heartbeats and abs(wall_ms - self._taken_ms) >= self._heartbeat_ms:
            readings = [_Reading(self._source_now_ms(wall_ms), 0, np.nan, Quality.MISSING)]
        if not readings:
            return []
        self._taken_ms = wall_ms
        values = np.full((len(self._site.names), len(readings)), np.nan)
        quality = np.zeros(values.shape, np.int8)
        for column, reading in enumerate(readings):
            values[reading.row, column], quality[reading.row, column] = reading.value, reading.quality
        return pieces(self._site, np.array([reading.time_ms for reading in readings]), values, quality, wall_ms)
