"""What was last seen of a device that readings are fetched from: by ingest, or by `firedamp check`."""

import msgspec

from firedamp.schemas.frames import Quality


class SensorStatus(msgspec.Struct, frozen=True, omit_defaults=True):
    raw: str = ""  # as the device gave it
    value: float | None = None
    quality: Quality = Quality.MISSING
    time_ms: int | None = None
    offset_ms: int | None = None  # how far that time was ahead of its arrival
    problem: str = ""


class DeviceStatus(msgspec.Struct, frozen=True):
    device: str
    at_ms: int
    sensors: dict[str, SensorStatus]
    problems: list[str]  # of the whole device
    clock_offset_ms: int | None = None  # how far the device's own clock is ahead, if it tells
