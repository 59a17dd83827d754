"""Questions about the columns of a table, answered from their titles and a sample of their cells."""

import re
from collections.abc import Iterable

import polars as pl

from firedamp.errors import InputError
from firedamp.site.section import suggest
from firedamp_ingest.cleaning.numbers import BLANKS
from firedamp_ingest.files.names import UNIT, bare, normalize
from firedamp_ingest.files.table import Table

NUMBER_AND_UNIT = rf"(?i)^[<>]?[-+−]?[0-9.,][0-9.,e+\-\s]*?\s*({UNIT})?$"


class Columns:
    def __init__(self, table: Table, sample: pl.DataFrame) -> None:
        self.table, self.titles = table, table.header
        self.cells: dict[str, pl.Series] = {}  # without the blanks
        self._some: dict[str, list[str]] = {}
        # In plain Python: a query for each of a thousand columns would delay every poll of the inbox.
        for column in sample:
            key, texts = column.name, column.to_list()
            if blanks := {it for it in set(texts) if it is None or it.lower() in BLANKS}:
                texts = [it for it in texts if it not in blanks]
            self.cells[key] = pl.Series(key, texts, pl.String) if blanks else column
            self._some[key] = list(map(normalize, texts[:: len(texts) // 20 + 1]))

    def stated(self, setting: str, titles: str | Iterable[str] | None) -> list[str]:
        """The columns that a key of the site file names."""
        keys = []
        for title in [titles] if isinstance(titles, str) else titles or ():
            found = self.titled(self.titles, re.escape(bare(title)))
            if not found:
                nearest = suggest(title, list(self.titles.values()))
                raise InputError(f"{self.table.name} has no column '{title}' (files.{setting}). {nearest}")
            keys.append(next((key for key in found if normalize(self.titles[key]) == normalize(title)), found[0]))
        return keys

    def titled(self, keys: Iterable[str], pattern: str) -> list[str]:
        return [key for key in keys if re.fullmatch(pattern, bare(self.titles[key]))]

    def mostly(self, keys: Iterable[str], pattern: str) -> list[str]:
        fits = re.compile(pattern).match
        return [key for key in keys if 0 < len(some := self._some[key]) <= 2 * sum(map(bool, map(fits, some)))]

    def numeric(self, keys: Iterable[str]) -> list[str]:
        return self.mostly(keys, NUMBER_AND_UNIT)

    def within(self, key: str, low: float, high: float) -> bool:
        inside = self.cells[key].cast(pl.Float64, strict=False).is_between(low, high)
        return inside.sum() > 0.9 * len(inside)

    def listed(self, keys: Iterable[str]) -> str:
        return ", ".join(filter(None, (self.titles[key] for key in keys)))[:300]
