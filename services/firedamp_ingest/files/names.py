"""Matching the names in a file to the sensors of a site."""

import re
import unicodedata

from firedamp.site import Site

_UNIT = re.compile(r"[\[(]([^\[\]()]{0,20})[\])]$")


def normalize(name: str) -> str:
    padded = name.replace("\0", " ")  # as fields of fixed width are
    return " ".join(unicodedata.normalize("NFKC", padded).casefold().split())


def split_unit(title: str) -> tuple[str, str]:
    """'MM263 [%CH4]' is MM263, in %CH4."""
    unit = _UNIT.search(title)
    return (title[: unit.start()].strip(), unit[1].strip()) if unit and unit.start() else (title, "")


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
        normalized = normalize(title)
        rows = (
            self._exact.get(title),
            self._normalized.get(normalized),
            self._normalized.get(split_unit(normalized)[0]),
        )
        return next(((row, looseness) for looseness, row in enumerate(rows) if row is not None), None)
