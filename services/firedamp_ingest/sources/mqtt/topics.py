"""Readings from plain topics, whose payload is a number or JSON. No I/O and no clock."""

import json
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from firedamp.clock import YEARS
from firedamp.schemas.frames import Quality
from firedamp.schemas.ingest import Sender
from firedamp.site import Site
from firedamp.site.protocols import MqttTopic
from firedamp_ingest.cleaning.times import instant_ms
from firedamp_ingest.intake.devices import Reading
from firedamp_ingest.sources.readings import doubted, heartbeat, scaled, unreadable

CLOCKS_AGREE_MS = 10_000
_EARLIEST_MS, _LATEST_MS = (datetime(it, 1, 1, tzinfo=UTC).timestamp() * 1000 for it in (YEARS[0], YEARS[-1]))
_SECONDS_BELOW = 1e11  # as milliseconds, this would be in 1973
_ABSENT = object()


class Batch(NamedTuple):
    device: str  # empty if the readings need no liveness or clock apart from those of other topics
    readings: list[Reading]
    backfill: bool = False
    retained: bool = False

    @property
    def sender(self) -> Sender:
        return Sender(f"mqtt {self.device}".strip(), shared=not self.device)


def as_retained(batch: Batch) -> Batch:
    readings = [doubted(it, Quality.BAD, "This is a retained message, of unknown age.") for it in batch.readings]
    return batch._replace(readings=readings, retained=True)


def is_time(time_ms: float | None) -> bool:
    return time_ms is not None and max(_EARLIEST_MS, 1) <= time_ms <= _LATEST_MS


def parse_payload(data: bytes) -> object:
    """JSON, or else the text, which may be a number such as 1,6."""
    text = data.decode("utf-8-sig", errors="replace")
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def read_topic(site: Site, sensors: dict[str, MqttTopic], data: bytes, retained: bool, wall_ms: int) -> Batch:
    """`sensors` are those of this topic. A field that the message lacks is no reading."""
    document, readings = parse_payload(data), []
    for sensor, it in sensors.items():
        stated = _field(document, it.time_field) if it.time_field and not retained else None
        time_ms = _time_ms(stated, site, wall_ms) or wall_ms
        if it.field and not isinstance(document, dict | list):
            readings.append(unreadable(sensor, time_ms, "The message is not a JSON object.", document))
        elif (raw := _field(document, it.field) if it.field else document) is not _ABSENT:
            readings.append(scaled(site, sensor, time_ms, raw, it))
    holds = any(site.sensors[sensor].changes_only for sensor in sensors)
    stands_apart = holds or any(abs(it.time_ms - wall_ms) > CLOCKS_AGREE_MS for it in readings)
    topic = next(iter(sensors.values())).topic
    if retained:
        return as_retained(Batch(topic, readings))
    return Batch(topic if stands_apart else "", readings or [heartbeat(site, wall_ms)] * holds)


def _field(document: object, path: str) -> object:
    """Dots part the levels, unless a key has the dots in it."""
    if isinstance(document, list):
        document = {str(place): it for place, it in enumerate(document)}
    if not isinstance(document, dict):
        return _ABSENT
    key, _, rest = path.partition(".")
    return document[path] if path in document else _field(document.get(key), rest)


def _time_ms(raw: object, site: Site, wall_ms: int) -> int | None:
    """From ISO 8601, or from seconds or milliseconds since 1970. A wrong time must not cost the reading."""
    time_ms: float | None = None
    if isinstance(raw, str):
        with suppress(ValueError, OverflowError):
            time_ms = instant_ms(datetime.fromisoformat(raw), site.timezone, wall_ms)
    elif isinstance(raw, int | float):
        time_ms = raw * 1000 if raw < _SECONDS_BELOW else raw
    return round(time_ms) if time_ms and is_time(time_ms) else None
