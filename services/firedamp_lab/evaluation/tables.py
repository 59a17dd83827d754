"""Tables that are written twice: rounded on the page, and in full as CSV."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from firedamp_presentation.sheets import Cell, to_csv
from firedamp_presentation.wording import UNKNOWN


class Estimate(NamedTuple):
    """A figure and its interval. What is unknown is NaN."""

    value: float
    low: float = math.nan
    high: float = math.nan

    def written(self, spec: str) -> tuple[str, str]:
        if not math.isfinite(self.value):
            return UNKNOWN, ""
        known = math.isfinite(self.low) and math.isfinite(self.high)
        return format(self.value, spec), f"{self.low:{spec}} to {self.high:{spec}}" if known else ""


class Column(NamedTuple):
    key: str  # in the CSV header
    title: str  # on the page
    spec: str = ""  # the format of a number; none for text and times
    interval: bool = False  # its cells are Estimates

    @property
    def csv_keys(self) -> list[str]:
        return [self.key, f"{self.key}_low", f"{self.key}_high"] if self.interval else [self.key]


@dataclass(frozen=True)
class ResultTable:
    name: str  # of its CSV file, without the suffix
    title: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Any]]
    note: str = ""

    def as_csv(self) -> str:
        header = [key for column in self.columns for key in column.csv_keys]
        return to_csv([header, *(list(_spread(row)) for row in self.rows)])

    def written(self, write_time: Callable[[float], str], most: int | None) -> Iterator[list[tuple[str, str]]]:
        """Each cell as its text and the text of its interval."""
        for row in self.rows[:most]:
            yield [_written(cell, column, write_time) for cell, column in zip(row, self.columns, strict=True)]


METHOD = Column("method", "Method")


def _spread(row: Sequence[Any]) -> Iterator[Cell]:
    for cell in row:
        for part in cell if isinstance(cell, Estimate) else [cell]:
            yield float(f"{part:.6g}") if isinstance(part, float) else part


def _written(cell: Any, column: Column, write_time: Callable[[float], str]) -> tuple[str, str]:
    if isinstance(cell, datetime):
        return write_time(cell.timestamp() * 1000), ""
    if isinstance(cell, bool):
        return "yes" if cell else "no", ""
    if isinstance(cell, str):
        return cell, ""
    estimate = cell if isinstance(cell, Estimate) else Estimate(math.nan if cell is None else cell)
    return estimate.written(column.spec)
