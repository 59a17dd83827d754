"""Numbers, times and names, written the same way on every page. An unknown value is a dash, never a zero."""

import math
from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from itertools import pairwise
from zoneinfo import ZoneInfo

from firedamp.schemas.grades import Grade
from firedamp.schemas.reasons import Quantity
from firedamp.site import Sensor, Site

UTC = ZoneInfo("UTC")
UNKNOWN = "–"
GRADE_WORDS: dict[Grade, str] = {
    "green": "Normal",
    "blue": "Watch",
    "unknown": "Unknown",
    "orange": "Warning",
    "red": "Alarm",
}
FORECAST_WORDS: dict[Grade, str] = {
    "green": "under its limit",
    "blue": "may be at its limit",
    "orange": "expected at its limit",
    "red": "almost surely at its limit",
    "unknown": "no forecast",
}
GRADE_OF_SEVERITY: dict[str, Grade] = {"advisory": "blue", "warning": "orange", "alarm": "red"}
STAGE_NAMES = ("Nothing stood out", "Early abnormal", "High risk", "At the alarm limit")

_DURATION_UNITS = (("d", 86_400), ("h", 3600), ("min", 60), ("s", 1))
_LONGEST_LABEL = 14


def quantity(value: float | None, sensor: Sensor | None, more_places: int = 0, unit: bool = True) -> Quantity:
    """To the meter's resolution if it has one, else to three figures. Rounding never moves it across a limit."""
    if value is None or not math.isfinite(value):
        return Quantity(None, 0, "")
    if sensor and sensor.resolution:
        places = more_places + _places_of(sensor.resolution)
    else:
        places = 0 if value == round(value) else min(6, max(0, 2 - math.floor(math.log10(abs(value)))))
    levels = [level for limit in (sensor.limits if sensor else ()) for level in limit[1:] if level is not None]
    while places < 6 and any(_side(round(value, places), level) != _side(value, level) for level in levels):
        places += 1
    return Quantity(round(float(value), places), places, sensor.unit if sensor and unit else "")


@lru_cache(maxsize=64)
def _places_of(resolution: float) -> int:
    return max(0, -int(Decimal(str(resolution)).normalize().as_tuple().exponent))


def _side(value: float, level: float) -> int:
    return int(value > level + 1e-9) - int(value < level - 1e-9)


def amount(of: Quantity) -> str:
    return UNKNOWN if of.value is None else f"{of.value:z.{of.places}f} {of.unit}".rstrip()


def number(value: float | None, sensor: Sensor | None = None, more_places: int = 0) -> str:
    return amount(quantity(value, sensor, more_places, unit=False))


def reading(value: float | None, sensor: Sensor | None) -> str:
    return amount(quantity(value, sensor))


def percent(share: float | None) -> str:
    """Only all is 100%, and only none is 0%."""
    if share is None or not math.isfinite(share):
        return UNKNOWN
    if 0 < share < 0.001:
        return "under 0.1%"
    if 0.999 < share < 1:
        return "over 99.9%"
    return f"{share:.1%}" if 0 < share < 0.0995 or 0.99 < share < 1 else f"{share:.0%}"


def duration(ms: float | None) -> str:
    """In its two largest units: '4 min 30 s'."""
    if ms is None or not math.isfinite(ms):
        return UNKNOWN
    seconds = max(0, round(ms / 1000))
    for (unit, size), (next_unit, next_size) in pairwise(_DURATION_UNITS):
        if seconds >= size:
            rest = seconds % size // next_size
            return f"{seconds // size} {unit}" + (f" {rest} {next_unit}" if rest else "")
    return f"{seconds} s"


def roughly(ms: float) -> str:
    """For an estimate: whole minutes, rounded down so that it never promises more time than there is."""
    return duration(ms // 60_000 * 60_000 or ms)


def local(ms: float, zone: ZoneInfo) -> datetime:
    return datetime.fromtimestamp(ms / 1000, zone)


def clock(ms: float, zone: ZoneInfo, seconds: bool = True) -> str:
    """In the hour that autumn repeats, it names the zone: '02:30:00 CEST'."""
    time = local(ms, zone)
    repeated = time.replace(fold=0).utcoffset() != time.replace(fold=1).utcoffset()
    return time.strftime(("%H:%M:%S" if seconds else "%H:%M") + (" %Z" if repeated else ""))


def day(ms: float, zone: ZoneInfo) -> str:
    time = local(ms, zone)
    return f"{time.day} {time:%b %Y}"


def moment(ms: float | None, zone: ZoneInfo, seconds: bool = True) -> str:
    return UNKNOWN if ms is None else f"{day(ms, zone)}, {clock(ms, zone, seconds)}"


def iso(ms: float, zone: ZoneInfo) -> str:
    """For an address. With its offset, so that it names one pass of autumn's repeated hour."""
    return local(ms, zone).isoformat()


def recently(ms: float, now_ms: float, zone: ZoneInfo) -> str:
    """Without the date if it is today's."""
    return clock(ms, zone) if day(ms, zone) == day(now_ms, zone) else moment(ms, zone)


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(names: Iterable[str], most: int = 6) -> str:
    """'A, B and C'."""
    words = list(names)
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1} others"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def described(name: str, site: Site) -> str:
    """A sensor's tag with its description, if the site file gives one: 'MM263 (Tailgate, 10 m from the face)'."""
    sensor = site.sensors.get(name)
    return f"{name} ({sensor.description})" if sensor and sensor.description else name


def shortened(name: str) -> str:
    """For a label in a chart. The middle goes, since names of meters tend to differ at the end."""
    return name if len(name) <= _LONGEST_LABEL else f"{name[:6]}…{name[-7:]}"
