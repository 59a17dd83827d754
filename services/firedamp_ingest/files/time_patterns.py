"""What dates and times look like, in lower case."""

import re
from collections.abc import Sequence

from firedamp_ingest.files.names import normalize

_MONTH_NAMES = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTHS = {name: number for number, name in enumerate(_MONTH_NAMES, 1)}
_MONTH = f"(?:{'|'.join(MONTHS)})[a-z]*"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?"
_DATE = (
    rf"{_WEEKDAY}(?P<a>[0-9]{{1,4}}|{_MONTH})[-./ 年] ?(?P<b>[0-9]{{1,2}}|{_MONTH})[-./, 月] ?"
    r"(?P<c>[0-9]{4}|[0-9]{1,2})[日.]?"
)
# As Windows and the Unicode locale data write them.
_MORNING = r"a\.? ?m\.?|上午|凌晨|早上|午前|오전|vorm\.?|dop\.|de\.|ap\.|fm|f\.m\.|öö|sa|pg|π\.?μ\.?|ص|дп|पूर्वाह्न"
AFTERNOON = r"p\.? ?m\.?|下午|中午|晚上|午後|오후|nachm\.?|odp\.|du\.|ip\.|em|e\.m\.|ös|ch|ptg|μ\.?μ\.?|م|пп|अपराह्न"
_HALF = f"{_MORNING}|{AFTERNOON}"
_CLOCK = (
    rf"(?P<half_before>{_HALF})? ?"
    r"(?P<hour>[0-9]{1,2})[:.时](?P<minute>[0-9]{1,2})"
    r"(?:[:.分](?P<second>[0-9]{1,2})(?:[.,:](?P<fraction>[0-9]+))?)?[分秒]?"
    rf" ?(?P<half>{_HALF})?"
    r" ?(?P<zone>z|utc|gmt|cest|cet)? ?(?:(?P<sign>[-+])(?P<zone_hours>[01]?[0-9]):?(?P<zone_minutes>[0-5][0-9])?)?"
)
SPELLED = rf"^{_DATE}(?:(?:[t ,_]+|日){_CLOCK})?$"
CLOCK_ONLY = rf"^(?:{_HALF})? ?[0-9]{{1,2}}[:时][0-9]{{1,2}}"
HALF_ONLY = rf"^(?:{_HALF})$"
ZONE_ONLY = r"^(?:utc|gmt|cest|cet|(?:utc|gmt) ?[-+][0-9:]{1,5}|[-+][01][0-9]:[0-5][0-9])$"
MIDNIGHT = r"(?i)[T ]0?0:00(:00(\.0+)?)?$"
# 20240131140500 and 20240131T140500Z. The year keeps them apart from epoch times.
COMPACT = r"^(19[89][0-9]|2[01][0-9]{2})([01][0-9])([0-3][0-9])[t _]?([0-2][0-9]):?([0-5][0-9]):?([0-5][0-9])?(z?)$"
# Epoch seconds to nanoseconds, or Excel's days since 1900 with a fraction.
EPOCH = r"^(?:(?:[3-9]|[1-6][0-9])[0-9]{8}(?:[0-9]{3}){0,3}(?:[.,][0-9]+)?|[3-7][0-9]{4}[.,][0-9]+)$"

_ANY_TIME = re.compile("|".join((SPELLED, COMPACT, EPOCH)))
_YEAR, _SMALL_NUMBER = re.compile(r"(19|20)\d\d(\.0)?"), re.compile(r"\d\d?(\.0)?")


def looks_like_time(cells: Sequence[str]) -> bool:
    """Whether a row holds a time."""
    in_parts = any(map(_YEAR.fullmatch, cells)) and sum(bool(_SMALL_NUMBER.fullmatch(cell)) for cell in cells) >= 4
    return in_parts or any(_ANY_TIME.match(normalize(cell)) for cell in cells if 5 < len(cell) < 60)
