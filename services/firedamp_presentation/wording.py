"""Numbers, times and names, written the same way on every page, in the current language.

An unknown value is a dash, never a zero.
"""

import math
from collections.abc import Iterable
from datetime import date, datetime
from decimal import Decimal
from functools import cache, lru_cache
from itertools import pairwise
from zoneinfo import ZoneInfo

from firedamp.schemas.grades import Grade
from firedamp.schemas.reasons import Quantity
from firedamp.site import Sensor, Site
from firedamp_presentation.language import N_, TranslatedTable, _, current_language, ngettext, pgettext

UTC = ZoneInfo("UTC")
UNKNOWN = "–"
GRADE_WORDS = TranslatedTable[Grade](
    {"green": N_("Normal"), "blue": N_("Watch"), "unknown": N_("Unknown"), "orange": N_("Warning"), "red": N_("Alarm")}
)
FORECAST_WORDS = TranslatedTable[Grade](
    {
        "green": N_("under its limit"),
        "blue": N_("may be at its limit"),
        "orange": N_("expected at its limit"),
        "red": N_("almost surely at its limit"),
        "unknown": N_("no forecast"),
    }
)
COLOUR_WORDS = TranslatedTable[Grade](
    {"green": N_("green"), "blue": N_("blue"), "orange": N_("orange"), "red": N_("red"), "unknown": N_("unknown")}
)
SEVERITY_WORDS = TranslatedTable({"advisory": N_("Advisory"), "warning": N_("Warning"), "alarm": N_("Alarm")})
LEVEL_WORDS = TranslatedTable({"warning": N_("warning level"), "alarm": N_("alarm level")})
SUBSYSTEM_WORDS = TranslatedTable(
    {
        "methane": N_("methane"),
        "ventilation": N_("ventilation"),
        "environment": N_("environment"),
        "drainage": N_("drainage"),
        "operation": N_("operation"),
        "atmosphere": N_("atmosphere"),
        "derived": N_("derived"),
    }
)
STAGE_NAMES = TranslatedTable(
    {0: N_("Nothing stood out"), 1: N_("Early abnormal"), 2: N_("High risk"), 3: N_("At the alarm limit")}
)
GRADE_OF_SEVERITY: dict[str, Grade] = {"advisory": "blue", "warning": "orange", "alarm": "red"}

_DURATION_UNITS = (
    (N_("%(days)s d"), "days", 86_400),
    (N_("%(hours)s h"), "hours", 3600),
    (N_("%(minutes)s min"), "minutes", 60),
    (N_("%(seconds)s s"), "seconds", 1),
)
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


def with_local_marks(digits: str) -> str:
    """A number as Python writes it, '1,234.5', with the decimal and group marks of the current language."""
    return digits if (language := current_language()) == "en" else digits.translate(_marks(language))


@cache
def _marks(language: str) -> dict[int, str]:
    from babel.numbers import get_decimal_symbol, get_group_symbol

    return {ord("."): get_decimal_symbol(language), ord(","): get_group_symbol(language)}


def integer(count: float) -> str:
    """With its thousands set apart."""
    return with_local_marks(f"{count:,.0f}")


def decimal(value: float | None, places: int) -> str:
    return UNKNOWN if value is None or not math.isfinite(value) else with_local_marks(f"{value:z.{places}f}")


def amount(of: Quantity) -> str:
    return UNKNOWN if of.value is None else f"{decimal(of.value, of.places)} {of.unit}".rstrip()


def number(value: float | None, sensor: Sensor | None = None, more_places: int = 0) -> str:
    return amount(quantity(value, sensor, more_places, unit=False))


def reading(value: float | None, sensor: Sensor | None) -> str:
    return amount(quantity(value, sensor))


def percent(share: float | None) -> str:
    """Only all is 100%, and only none is 0%."""
    if share is None or not math.isfinite(share):
        return UNKNOWN
    if 0 < share < 0.001:
        return _("under %(amount)s") % {"amount": with_local_marks("0.1%")}
    if 0.999 < share < 1:
        return _("over %(amount)s") % {"amount": with_local_marks("99.9%")}
    return with_local_marks(f"{share:.1%}") if 0 < share < 0.0995 or 0.99 < share < 1 else f"{share:.0%}"


def duration(ms: float | None) -> str:
    """In its two largest units: '4 min 30 s'."""
    if ms is None or not math.isfinite(ms):
        return UNKNOWN
    seconds = max(0, round(ms / 1000))
    for (unit, name, size), (next_unit, next_name, next_size) in pairwise(_DURATION_UNITS):
        if seconds >= size:
            whole, rest = _(unit) % {name: seconds // size}, seconds % size // next_size
            return f"{whole} {_(next_unit) % {next_name: rest}}" if rest else whole
    return _("%(seconds)s s") % {"seconds": seconds}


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
    return calendar_date(local(ms, zone).date())


def calendar_date(on: date, year: bool = True) -> str:
    if (language := current_language()) == "en":
        return f"{on.day} {on:%b %Y}" if year else f"{on.day} {on:%b}"
    from babel.dates import format_date

    return format_date(on, _date_pattern(language, "yMMMd" if year else "MMMd"), language)


@cache
def _date_pattern(language: str, skeleton: str) -> str:
    from babel import Locale

    return str(Locale(language).datetime_skeletons[skeleton].pattern)


def moment(ms: float | None, zone: ZoneInfo, seconds: bool = True) -> str:
    if ms is None:
        return UNKNOWN
    return _("%(date)s, %(time)s") % {"date": day(ms, zone), "time": clock(ms, zone, seconds)}


def iso(ms: float, zone: ZoneInfo) -> str:
    """For an address. With its offset, so that it names one pass of autumn's repeated hour."""
    return local(ms, zone).isoformat()


def recently(ms: float, now_ms: float, zone: ZoneInfo) -> str:
    """Without the date if it is today's."""
    return clock(ms, zone) if day(ms, zone) == day(now_ms, zone) else moment(ms, zone)


def counted(count: int, noun: str, plural: str = "") -> str:
    """For the command line, which is English. Other texts use `ngettext`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(names: Iterable[str], most: int = 6) -> str:
    """'A, B and C'."""
    words = list(names)
    if len(words) > most:
        more = len(words) - most + 1
        words[most - 1 :] = [ngettext("%(count)s other", "%(count)s others", more) % {"count": more}]
    if len(words) < 2:
        return "".join(words)
    return _("%(list)s and %(last)s") % {"list": separated(words[:-1]), "last": words[-1]}


def separated(words: Iterable[str]) -> str:
    """'A, B, C'."""
    return pgettext("between the items of a list", ", ").join(words)


def described(name: str, site: Site) -> str:
    """A sensor's tag with its description, if the site file gives one: 'MM263 (Tailgate, 10 m from the face)'."""
    sensor = site.sensors.get(name)
    return f"{name} ({sensor.description})" if sensor and sensor.description else name


def shortened(name: str) -> str:
    """For a label in a chart. The middle goes, since names of meters tend to differ at the end."""
    return name if len(name) <= _LONGEST_LABEL else f"{name[:6]}…{name[-7:]}"
