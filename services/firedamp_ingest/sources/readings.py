"""What the protocols share in making readings of raw values. No I/O and no clock."""

import math

from firedamp.schemas.frames import Quality
from firedamp.site import Site
from firedamp.site.protocols import Scaling
from firedamp_ingest.cleaning.numbers import read_value
from firedamp_ingest.intake.devices import Reading


def scaled(site: Site, sensor: str, time_ms: int, raw: object, scaling: Scaling) -> Reading:
    """A device that answers with no number has a fault."""
    value, quality = read_value(raw, site.sensors[sensor], scaling.scale, scaling.offset, scaling.fault_codes)
    if not math.isnan(value):
        return Reading(sensor, raw, value, quality, time_ms)
    kind = "not a number" if math.isnan(read_value(raw, site.sensors[sensor])[0]) else "a fault code"
    return unreadable(sensor, time_ms, f"The value is {'empty' if raw is None else kind}.", raw)


def unreadable(sensor: str, time_ms: int, problem: str, raw: object = None) -> Reading:
    return Reading(sensor, raw, math.nan, Quality.UNREADABLE, time_ms, problem)


def doubted(reading: Reading, quality: Quality, problem: str) -> Reading:
    return reading._replace(quality=quality, problem=problem) if quality > reading.quality else reading


def heartbeat(site: Site, time_ms: int) -> Reading:
    """Makes a frame without a reading, at a time by the device's clock."""
    return Reading(site.names[0], None, math.nan, Quality.MISSING, time_ms)


def without_heartbeats(readings: list[Reading]) -> list[Reading]:
    return [it for it in readings if it.quality != Quality.MISSING]


def heartbeat_period_ms(site: Site) -> int:
    own_ms = [round(it.silent_after_s * 1000) for it in site.sensors.values() if it.silent_after_s]
    return min(site.interval_ms, min([site.source_silent_after_ms, *own_ms]) // 4)
