"""Finding the separator and the header in the first lines of a text."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice, pairwise
from typing import NamedTuple

from firedamp.errors import InputError
from firedamp_ingest.files.names import SensorNames
from firedamp_ingest.files.table import NoReadings
from firedamp_ingest.files.time_patterns import looks_like_time

SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}
HEADER_WITHIN_LINES = 200

_NUMBER = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?")


class _Row(NamedTuple):
    cells: list[str]
    last_line: int
    has_time: bool


class Header(NamedTuple):
    separator: str
    titles: list[str]  # padded to the width of a row
    fewest_cells: int
    lines: int  # before the first row of readings


def find_header(name: str, lines: Sequence[str], names: SensorNames) -> Header:
    splits = {separator: _rows(lines, separator) for separator in SEPARATORS}
    separator = max(splits, key=lambda key: sum(row.has_time and len(row.cells) > 1 for row in splits[key]))
    rows = splits[separator]
    if not any(row.has_time and len(row.cells) > 1 for row in rows):
        raise _without_times(name, list(splits.values()), names)

    # A line of export details may hold a time too, but it is not followed by another with numbers in it.
    is_data = [row.has_time and sum(bool(_NUMBER.fullmatch(cell)) for cell in row.cells) > 0 for row in rows]
    settled = next((index for index, pair in enumerate(pairwise(is_data)) if all(pair)), len(rows))
    above = [index for index in range(settled) if not rows[index].has_time]
    if not above:
        raise InputError(f"{name} has no header. Add a first line that names its columns.")
    top = max(above, key=lambda index: _likeness_to_header(rows[index].cells, names))
    titles, body = rows[top].cells, [row.cells for row in rows[top + 1 :] if row.has_time]

    # Units or a second language may follow the names. A row with numbers is a reading, even if a broken one.
    last = top
    while last + 1 < len(rows) and not rows[last + 1].has_time and not _mostly_numbers(rows[last + 1].cells):
        last += 1
    named = max(index for index, title in enumerate(titles) if title) + 1
    usual = Counter(map(len, body)).most_common(1)[0][0] if body else named
    if not any(any(cells[len(titles) :]) for cells in body if len(cells) == usual):
        titles = titles + [""] * (usual - len(titles))
    return Header(separator, titles, min(named, usual) if len(body) > 2 else named, rows[last].last_line)


def _rows(lines: Sequence[str], separator: str) -> list[_Row]:
    if not any(separator in line for line in lines):
        return []
    # A stray quote would swallow the lines after it, unless it is a title that goes on in the next line.
    quotes = [line.count('"') for line in lines]
    lines = [
        line.replace('"', "") if count % 2 and sum(quotes) % 2 else line
        for line, count in zip(lines, quotes, strict=True)
    ]
    reader, rows, with_time = csv.reader(lines, delimiter=separator, skipinitialspace=True), [], 0
    with suppress(csv.Error):
        for cells in islice(reader, HEADER_WITHIN_LINES):
            cells = [cell.strip() for cell in cells]
            if any(cells):
                rows.append(_Row(cells, reader.line_num, looks_like_time(cells)))
                with_time += rows[-1].has_time
            if with_time == 20:
                break
    return rows


def _mostly_numbers(cells: Sequence[str]) -> bool:
    return 3 * sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) >= sum(map(bool, cells))


def _likeness_to_header(cells: Sequence[str], names: SensorNames) -> tuple[bool, int, int]:
    titles = set(cells) - {""}
    known = sum(names.match(title) is not None for title in titles)
    words = sum(not _NUMBER.fullmatch(title) for title in titles)
    return len(titles) > 1, len(titles) + 2 * (known if known > 1 or words == len(titles) else 0), words


def _without_times(name: str, splits: list[list[_Row]], names: SensorNames) -> InputError:
    rows = max(splits, key=lambda rows: sum(len(row.cells) for row in rows))
    if len(rows) < 2:
        return NoReadings(f"{name} has no rows of readings, separated by commas, semicolons or tabs.")
    # A table of this site's readings is never passed over. A legend is, which gives each sensor a row.
    mentions = [cell for row in rows for cell in row.cells if names.match(cell)]
    is_legend = 1 < sum(any(map(names.match, row.cells)) for row in rows) == len(set(mentions))
    ours = mentions and not is_legend and any(_NUMBER.fullmatch(cell) for row in rows for cell in row.cells)
    example = " | ".join(rows[-1].cells)[:80]
    return (InputError if ours else NoReadings)(
        f"{name} has no column of dates with times, such as 2024-01-31 14:05:00. "
        f"Line {rows[-1].last_line} reads '{example}'."
    )
