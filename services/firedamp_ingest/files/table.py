"""What every format is read as: rows of cells under a header."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import polars as pl

from firedamp.errors import InputError

MAX_COLUMNS = 4000
SAMPLE_ROWS = 1000


class NoReadings(InputError):
    """A file or sheet that holds something else. Beside others that do hold readings, it is left out with a note."""


class NumberColumns(NamedTuple):
    """Which columns should hold numbers."""

    keys: Sequence[str]
    decimal_comma: bool = False


AS_TEXT = NumberColumns(())


class Table(Protocol):
    """Cells come in data frames whose columns are the keys of `header`, and `line`.

    If some rows have too few or too many cells, `wrong_count` says for those rows how many.
    """

    name: str
    header: dict[str, str]  # by key, because titles can be blank. Those that repeat are numbered
    from_workbook: bool

    def sample(self) -> pl.DataFrame:
        """The first rows, as text."""

    def chunks(self, keys: Sequence[str], numbers: NumberColumns, quick: bool = False) -> Iterator[pl.DataFrame]:
        """At least the columns `keys`, in the same chunks each time.

        Those in `numbers` come as floats where that is sure to be right, and else as text. A quick pass is faster,
        because it does not count cells.
        """


def header_of(name: str, titles: Sequence[str]) -> dict[str, str]:
    if len(titles) > MAX_COLUMNS:
        raise InputError(f"{name} has more than {MAX_COLUMNS:,} columns.")
    titles = [" ".join(title.split()) for title in titles]
    counts, seen = Counter(titles), Counter[str]()
    for index, title in enumerate(titles):
        if title and counts[title] > 1:
            seen[title] += 1
            titles[index] = f"{title} #{seen[title]}"
    return {str(index): title for index, title in enumerate(titles)}
