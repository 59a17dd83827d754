"""What was seen of a source, in words: the same for `firedamp check` and the Sources page."""

from typing import NamedTuple

from firedamp.schemas.frames import Quality
from firedamp.site import Site
from firedamp.source_status import DeviceStatus, SensorStatus
from firedamp_presentation.language import N_, TranslatedTable, _
from firedamp_presentation.wording import UNKNOWN, duration, reading

WRONG_CLOCK_MS = 60_000
_STALE_MS = 20_000
_FAULTS = TranslatedTable(
    {
        Quality.BAD: N_("The source marks it as bad."),
        Quality.OUT_OF_RANGE: N_("It is outside the sensor's range. Check the scale."),
        Quality.UNREADABLE: N_("The source gives no number."),
        Quality.MISSING: N_("No reading has come."),
    }
)
_QUALITIES = TranslatedTable(
    {
        Quality.GOOD: N_("good"),
        Quality.UNCERTAIN: N_("uncertain"),
        Quality.CALIBRATION: N_("calibration"),
        Quality.BAD: N_("bad"),
        Quality.OUT_OF_RANGE: N_("out of range"),
        Quality.UNREADABLE: N_("unreadable"),
        Quality.MISSING: N_("missing"),
    }
)


class SensorRow(NamedTuple):
    sensor: str
    raw: str
    value: str
    quality: str
    age: str
    clock_offset: str
    problem: str


TITLES = (N_("Sensor"), N_("Raw"), N_("Value"), N_("Quality"), N_("Age"), N_("Clock offset"), N_("Problem"))


def sensor_rows(site: Site, status: DeviceStatus, now_ms: int) -> list[SensorRow]:
    return [_row(site, name, status, now_ms) for name in site.names if name in status.sensors]


def device_problems(status: DeviceStatus, now_ms: int) -> list[str]:
    problems, offset_ms = list(status.problems), status.clock_offset_ms or 0
    if now_ms - status.at_ms > _STALE_MS:
        text = _("Ingest last reported on it %(duration)s ago, and may not be running.")
        problems.insert(0, text % {"duration": duration(now_ms - status.at_ms)})
    if abs(offset_ms) > WRONG_CLOCK_MS:
        text = _("Its clock is %(duration)s ahead.") if offset_ms > 0 else _("Its clock is %(duration)s behind.")
        problems.append(text % {"duration": duration(abs(offset_ms))})
    return problems if problems or status.sensors else [_("No reading has come.")]


def _row(site: Site, name: str, status: DeviceStatus, now_ms: int) -> SensorRow:
    seen: SensorStatus = status.sensors[name]
    problem, holds_for_ms = seen.problem or _FAULTS.get(seen.quality, ""), site.holds_for_ms(name)
    if seen.time_ms is None:
        return SensorRow(name, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, problem)
    age_ms = now_ms - seen.time_ms
    if not problem and age_ms < -WRONG_CLOCK_MS:
        text = _("Its time is %(duration)s ahead. Check the source's clock and time zone.")
        problem = text % {"duration": duration(-age_ms)}
    elif not problem and holds_for_ms and age_ms > holds_for_ms:
        problem = _("It is old enough to be silent. Check the source and its clock, or set silent_after_s.")
    offset_ms = seen.offset_ms if status.clock_offset_ms is None else status.clock_offset_ms
    offset = UNKNOWN if offset_ms is None else "+-"[offset_ms <= -500] + duration(abs(offset_ms))
    value, quality = reading(seen.value, site.sensors[name]), _QUALITIES[seen.quality]
    return SensorRow(name, seen.raw or UNKNOWN, value, quality, duration(age_ms), offset, problem)
