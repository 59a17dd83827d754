"""What the titles in a file say: a sensor of the site, a unit, or the role of a column."""

import re
import unicodedata
from functools import lru_cache

from firedamp.site import Site

VALUE_WORD = "(?:value[ysn]?|val|reading|warto[sś][cć]|pomiar|odczyt|wert|hodnota|valor|valeur|значение|值)"
UNIT = (
    r"(?:vol\W{0,2})?%.{0,8}|ppm.{0,5}|lel|dgw|m ?/ ?(?:s|min)|m[3³] ?/ ?(?:s|min|h)|mg/m[3³]|[hkm]?pa|m?bar|mmhg"
    r"|°[cf]|℃|deg ?[cf]|m?a|k?v|kw|hz|(?:utc|gmt).{0,7}"
)

_UNIT_IN_BRACKETS = re.compile(r"[\[(（]([^\[\]()]{0,20})[\])）]$")
_UNIT_AT_END = re.compile(r"(?i)[\s_,]+((?:vol\W?)?% ?(?:lel|dgw|ch4|vol)?|ppm|lel|m/s|m[3³]/(?:s|min|h)|[hk]pa|°c)$")
_NUMBERED = re.compile(r" #\d+$")


@lru_cache(maxsize=2**14)
def normalize(name: str) -> str:
    padded = name.replace("\0", " ")  # as fields of fixed width are
    return " ".join(unicodedata.normalize("NFKC", padded).casefold().split())


def split_unit(title: str) -> tuple[str, str]:
    """'MM263 [%CH4]' is MM263, in %CH4."""
    unit = _UNIT_IN_BRACKETS.search(title)
    return (title[: unit.start()].strip(), unit[1].strip()) if unit and unit.start() else (title, "")


def stated_unit(title: str) -> str:
    """In brackets, or as the last word. Brackets may also hold something else, such as a place."""
    if re.fullmatch(UNIT, unit := split_unit(without_number(title))[1], re.IGNORECASE):
        return unit
    return at_end[1] if (at_end := _UNIT_AT_END.search(without_number(title).split(" (")[0])) else ""


def without_number(title: str) -> str:
    """Columns that share a title are told apart as 'CH4 #1' and 'CH4 #2'."""
    return _NUMBERED.sub("", title)


@lru_cache(maxsize=2**13)
def bare(title: str) -> str:
    return split_unit(normalize(without_number(title)))[0]


def without_word(title: str, word: str) -> str:
    """What is left of a title, such as 'CH4_A Value', without a word at either end of it."""
    return re.sub(rf"^{word}(?![a-z])|{word}$", "", bare(title), count=1).strip(" _.-:/")


class SensorNames:
    """Without a site, as when one is being drafted, nothing matches."""

    def __init__(self, site: Site | None) -> None:
        sensors = site.sensors if site else {}
        self._exact = {sensor.column or name: row for row, (name, sensor) in enumerate(sensors.items())}
        self._normalized = {normalize(name): row for row, name in enumerate(sensors)}
        self._normalized |= {normalize(title): row for title, row in self._exact.items()}

    def __bool__(self) -> bool:
        return bool(self._exact)

    def match(self, title: str) -> tuple[int, int] | None:
        """The sensor's row, and how loose the match is."""
        if title in self._exact:
            return self._exact[title], 0
        forms = normalize(title), bare(title), without_word(title, f"[ _.]{VALUE_WORD}")
        return next(((self._normalized[it], n) for n, it in enumerate(forms, 1) if it in self._normalized), None)
