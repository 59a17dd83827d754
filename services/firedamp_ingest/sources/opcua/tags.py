"""Turning one session's notifications into readings. No I/O and no clock."""

import math
from datetime import datetime
from statistics import median_low
from typing import Any

from asyncua import ua

from firedamp.clock import YEARS
from firedamp.schemas.base import LONG_AGO_MS
from firedamp.schemas.frames import Quality
from firedamp.site import Site
from firedamp.site.protocols import Scaling
from firedamp_ingest.intake.devices import Reading
from firedamp_ingest.sources.opcua.status import apply_status, describe_status
from firedamp_ingest.sources.readings import heartbeat, heartbeat_period_ms, scaled, unreadable

_AS_IT_IS = Scaling()


def to_ms(moment: datetime | None) -> int | None:
    """A server without a time for a value gives none, or the start of its own calendar in 1601."""
    return round(moment.timestamp() * 1000) if moment and moment.year in YEARS else None


def timestamp_ms(data: Any) -> int | None:
    return to_ms(data.SourceTimestamp) or to_ms(data.ServerTimestamp)


def unwrap(value: Any) -> Any:
    """The one value in an array of one, a variant or a LocalizedText."""
    if isinstance(value, list) and len(value) == 1:
        return unwrap(value[0])
    if isinstance(value, ua.Variant):
        return unwrap(value.Value)
    return value.Text if isinstance(value, ua.LocalizedText) else value


def read_tag(site: Site, sensor: str, value: Any, status: int, previous_value: float, time_ms: int) -> Reading:
    scaling = site.source.opcua.scaling.get(sensor, _AS_IT_IS) if site.source.opcua else _AS_IT_IS
    if isinstance(raw := unwrap(value), list):
        reading = unreadable(sensor, time_ms, f"The tag is an array of {len(raw)} values, and a sensor has one.", raw)
    else:
        reading = scaled(site, sensor, time_ms, raw, scaling)
    number, quality = apply_status(site.sensors[sensor], reading.value, status, previous_value, scaling.scale < 0)
    quality = max(quality, reading.quality) if reading.quality == Quality.BAD else quality
    problem = describe_status(status) if quality and status else reading.problem
    return Reading(sensor, raw, number, quality, time_ms, problem)


class NotificationBuffer:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._sends_heartbeats = any(sensor.changes_only and sensor.tag for sensor in site.sensors.values())
        self._heartbeat_ms = heartbeat_period_ms(site)
        self._ahead_ms: dict[str | None, int] = {}  # of our clock: each tag's, and the server's own under None
        self._previous: dict[str, Reading] = {}
        self._given_ms: dict[str, int] = {}
        self._pending: list[Reading] = []
        self._taken_ms = 0

    def note_clock(self, server_ms: int, wall_ms: int) -> None:
        self._ahead_ms[None] = server_ms - wall_ms

    def note(self, sensor: str, value: Any, status: int, source_ms: int | None, wall_ms: int) -> None:
        previous = self._previous.get(sensor)
        reading = read_tag(self._site, sensor, value, status, previous.value if previous else math.nan, 0)
        self._previous[sensor] = reading._replace(time_ms=self._time_of(sensor, reading.quality, source_ms, wall_ms))
        self._pending.append(self._previous[sensor])

    def _time_of(self, sensor: str, quality: Quality, source_ms: int | None, wall_ms: int) -> int:
        """The source's timestamp, unless the news is about the present and the timestamp is not."""
        previous, holds = self._previous.get(sensor), self._site.sensors[sensor].changes_only
        after_ms = self._given_ms.pop(sensor, LONG_AGO_MS)
        if source_ms is None or (previous and quality != previous.quality and source_ms <= previous.time_ms):
            time_ms, after_ms = self.source_now_ms(wall_ms), previous.time_ms if previous else after_ms
        elif previous:
            time_ms, self._ahead_ms[sensor] = source_ms, source_ms - wall_ms
        else:  # The first value dates from the last change. Only of a changes-only sensor does it still hold.
            time_ms = max(source_ms, self.source_now_ms(wall_ms)) if holds else source_ms

        # A time that we give must not change the order of the tag's notifications.
        if after_ms <= wall_ms + self._site.source.ahead_s * 1000:
            time_ms = max(time_ms, after_ms + 1)
        if time_ms != source_ms:
            self._given_ms[sensor] = time_ms
        return time_ms

    def source_now_ms(self, wall_ms: int) -> int:
        """By the clocks of most tags, so that a time of ours makes none of their readings late."""
        return wall_ms + median_low(self._ahead_ms.values())

    def take(self, wall_ms: int, alive: bool) -> list[Reading]:
        """What has been noted, or else a heartbeat if one is due and the server has just shown that it is alive."""
        readings, self._pending = self._pending, []
        if not readings and alive and self._sends_heartbeats and abs(wall_ms - self._taken_ms) >= self._heartbeat_ms:
            readings = [heartbeat(self._site, self.source_now_ms(wall_ms))]
        if readings:
            self._taken_ms = wall_ms
        return readings
