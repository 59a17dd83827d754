"""From a raw value to a number: text as people and spreadsheets write it, scaling, and widened float32 values."""

import math
import re
import unicodedata
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from firedamp.schemas.base import Floats
from firedamp.schemas.frames import Quality
from firedamp.site import Sensor
from firedamp.site.gases import units_per_percent

BLANKS = ("", "-", "--", "---", "na", "n/a", "#n/a", "nan", "null", "none", "\\n")
EITHER_MARK = r"^[-+]?[1-9][0-9]{0,2}([.,])[0-9]{3}$"  # such as 1,234: a little over one, or over a thousand

SWITCH_WORDS = {"true": 1.0, "on": 1.0, "false": 0.0, "off": 0.0}
_GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2}([.,' ’])[0-9]{3}(\1[0-9]{3})*((?!\1)[.,][0-9]*)?")
_PLAIN = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?")
_LEADING_NUMBER = re.compile(r"[-+]?[0-9.,](?:[0-9.,'’]| [0-9])*(?:e[-+]?[0-9]+)?")
_CONCENTRATION = re.compile(r"(vol\W?|ch4)?(%|ppm|lel)\W?(ch4|co2?|o2|h2s|lel|dgw|ueg|rh|v|vol|v/v|obj)?\.?")
_CELLS_IN_CACHE = 2**15


class DecimalMarks(NamedTuple):
    """What a source's points and commas are known to be. Only a number such as 1,234 needs this."""

    decimal: str = "."  # the marks that are decimal
    thousands: str = ""  # the mark that stands between thousands, if any

    def is_ambiguous(self, text: str) -> bool:
        return bool((either := re.match(EITHER_MARK, text)) and either[1] not in self.decimal + self.thousands)


DECIMAL_POINT = DecimalMarks()


def read_value(
    raw: Any, sensor: Sensor, scale: float = 1.0, offset: float = 0.0, fault_codes: Collection[float] = ()
) -> tuple[float, Quality]:
    """A number, truth value or text as `raw * scale + offset`. Fault codes are compared with the raw value.

    The value is NaN if there is none. The quality is then MISSING for a blank, and UNREADABLE for anything else.
    """
    try:
        value, quality = read_text(raw, sensor) if isinstance(raw, str) else (float(raw), Quality.GOOD)
    except (TypeError, ValueError, OverflowError):
        return math.nan, Quality.MISSING if raw is None else Quality.UNREADABLE
    if math.isnan(value):
        return value, quality or Quality.MISSING
    if (scale, offset) == (1, 0) and not fault_codes:
        return value, quality
    narrowed = float(undo_widening(np.array([value]))[0]) if value % 1 else value
    if value in fault_codes or narrowed in fault_codes:
        return math.nan, Quality.UNREADABLE
    return round(narrowed * scale + offset, 11), quality  # 1.4 - 0.1 is a hair below 1.3


def read_text(text: str, sensor: Sensor, marks: DecimalMarks = DECIMAL_POINT) -> tuple[float, Quality]:
    """The value and quality of a text, as `read_value` gives them. The sensor's unit may follow the number."""
    text = _normalized(text)
    if text in BLANKS:
        return math.nan, Quality.MISSING
    if text in SWITCH_WORDS and sensor.subsystem == "operation":
        return SWITCH_WORDS[text], Quality.GOOD
    # A meter at the end of its scale shows >5.0. That is gas, and must not be lost as a bad cell.
    text = text.lstrip("<>≥≤ ").replace("−", "-")
    number = _LEADING_NUMBER.match(text)
    if not number or not is_unit_of(sensor, text[number.end() :]):
        return math.nan, Quality.UNREADABLE
    text = number[0]
    if marks.is_ambiguous(text):
        # It is a fault. But methane is at least the lower of the two values, and must alarm.
        is_methane = sensor.subsystem == "methane"
        return (float(text.replace(",", ".")), Quality.BAD) if is_methane else (math.nan, Quality.UNREADABLE)
    if (grouped := _GROUPED.fullmatch(text)) and not (re.match(EITHER_MARK, text) and grouped[1] in marks.decimal):
        text = text.replace(grouped[1], "")
    text = text.replace(",", ".")
    return (float(text), Quality.GOOD) if _PLAIN.fullmatch(text) else (math.nan, Quality.UNREADABLE)


def is_unit_of(sensor: Sensor, unit: str) -> bool:
    """Whether a number in this unit can be held against the sensor's limits. Per cent has many spellings."""
    stated, own = (_normalized(it).replace(" ", "") for it in (unit, sensor.unit))
    if stated in ("", own) or (stated == "%" and "%" in own):
        return True
    return bool(_CONCENTRATION.fullmatch(stated)) and units_per_percent(stated) == units_per_percent(own or "%")


def _normalized(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower().strip()


def undo_widening(values: Floats) -> Floats:
    """Controllers keep 1.3 as a float32, which is 1.2999999523 as a double and would not reach a limit of 1.3."""
    flat, restored = values.ravel(), values
    with np.errstate(over="ignore", invalid="ignore"):
        for start in range(0, len(flat), _CELLS_IN_CACHE):
            part = flat[start : start + _CELLS_IN_CACHE]
            rounded = part.round(6)
            if (has_many_digits := (rounded < part) | (rounded > part)).any():
                restored = values.copy() if restored is values else restored
                restored.ravel()[start : start + len(part)][has_many_digits] = _shortened(part[has_many_digits])
    return restored


def _shortened(values: Floats) -> Floats:
    """Each value that is a float32, in full or as an export rounds it, becomes the shortest number that it holds."""
    narrow = values.astype(np.float32)
    wide = narrow.astype(float)
    widened = np.abs(wide - values) <= 1e-14 * np.abs(values)
    for decimals in range(8, 15):
        widened |= wide.round(decimals) == values
    distinct, places = np.unique(narrow[widened], return_inverse=True)
    values[widened] = distinct.astype(str).astype(float)[places]
    return values
