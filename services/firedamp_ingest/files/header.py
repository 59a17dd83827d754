"""Finding the separator and the header in the first lines of a text."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate, pairwise, zip_longest
from typing import NamedTuple

from firedamp.errors import InputError
from firedamp_ingest.files.names import UNIT, VALUE_WORD, SensorNames, normalize, split_unit
from firedamp_ingest.files.table import NoReadings
from firedamp_ingest.files.time_patterns import looks_like_time

SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}
HEADER_WITHIN_LINES = 200
COMMENT_MARKS = ("#", "//", "$")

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


def find_separator(lines: Sequence[str]) -> str | None:
    """The one that sets most times apart."""
    counts = {it: sum(row.has_time and len(row.cells) > 1 for row in _rows(lines, it)) for it in SEPARATORS}
    best = max(counts, key=counts.__getitem__)
    # One line of export details does not make a table whose rows have no such separator.
    return best if counts[best] > 1 or (counts[best] and not _are_spaced(lines, best)) else None


def _are_spaced(lines: Sequence[str], separator: str) -> bool:
    return sum(separator not in line and looks_like_time(line.split()) for line in lines) > 2


def find_header(name: str, lines: Sequence[str], separator: str | None, names: SensorNames) -> Header:
    if separator is None:
        raise _without_times(name, [_rows(lines, it) for it in SEPARATORS], names)
    rows = _rows(lines, separator)

    # A line of export details may hold a time too, but it is not followed by another with numbers in it.
    is_data = [row.has_time and any(map(_is_reading, row.cells)) for row in rows]
    settled = next((index for index, pair in enumerate(pairwise(is_data)) if all(pair)), len(rows))
    above = [index for index in range(settled) if not rows[index].has_time]
    if not above:
        raise InputError(f"{name} has no header. Add a first line that names its columns.")
    width = max(len(row.cells) for row in rows[above[-1] :] if row.has_time or row is rows[-1])
    top = max(above, key=lambda index: _likeness_to_header(rows[index].cells, width, names))
    titles, body = rows[top].cells, [row.cells for row in rows[top + 1 :] if row.has_time]

    # Units or a second language may follow the names. A row with numbers is a reading, even if a broken one.
    last = top
    while last + 1 < len(rows) and not rows[last + 1].has_time and not _mostly_numbers(rows[last + 1].cells):
        last += 1
    titles = _completed(titles, rows[top - 1].cells if top else [], [row.cells for row in rows[top + 1 : last + 1]])
    for index, cell in enumerate(body[0][: len(titles) - 1] if body else ()):
        # A name may stand over a pair of columns: a time, and then a value.
        if titles[index] and not titles[index + 1] and looks_like_time([cell]) and any(body[0][index + 1 : index + 2]):
            titles[index : index + 2] = f"{titles[index]} time", titles[index]
    named = max(index for index, title in enumerate(titles) if title) + 1
    usual = Counter(map(len, body)).most_common(1)[0][0] if body else named
    if not any(any(cells[len(titles) :]) for cells in body if len(cells) == usual):
        titles = titles + [""] * (usual - len(titles))
    return Header(separator, titles, min(named, usual) if len(body) > 2 else named, rows[last].last_line)


def _completed(titles: list[str], above: list[str], below: list[list[str]]) -> list[str]:
    """With the name of each column's group, where titles need it, and with the units from a row of them."""
    units = next((cells for cells in below if any(re.fullmatch(UNIT, normalize(it).strip("[]()")) for it in cells)), [])
    below = [cells for cells in below if cells is not units and not cells[0].startswith(COMMENT_MARKS)]
    if _repeats(titles) and sum(map(bool, above)) > 1:
        titles = [f"{group} {title}".strip() for group, title in zip(_groups(above, len(titles)), titles, strict=False)]
    elif below and _repeats(below[0]):
        groups = _groups(titles, len(below[0]))
        has_roles = any(re.fullmatch(VALUE_WORD, normalize(part)) for part in below[0])
        titles = [
            f"{group} {part}".strip() if part and (has_roles or not title) else title
            for title, group, part in zip_longest(titles, groups, below[0], fillvalue="")
        ]
    return [
        f"{title} [{unit.strip('[]()')}]" if title and 0 < len(unit) <= 20 and not split_unit(title)[1] else title
        for title, unit in zip(titles, units + [""] * len(titles), strict=False)
    ]


def _repeats(cells: list[str]) -> bool:
    return len(set(cells) - {""}) < sum(map(bool, cells))


def _groups(cells: list[str], width: int) -> list[str]:
    """A group's name stands over its first column."""
    padded: list[str] = cells + [""] * (width - len(cells))
    return list(accumulate(padded, lambda group, cell: str(cell or group)))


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
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            if any(cells):
                rows.append(_Row(cells, reader.line_num, looks_like_time(cells)))
                with_time += rows[-1].has_time
            if with_time == 20:
                break
    return rows


def _is_reading(cell: str) -> bool:
    return bool(re.fullmatch(rf"{_NUMBER.pattern} ?({UNIT})?", cell.lower()))


def _mostly_numbers(cells: Sequence[str]) -> bool:
    return 3 * sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) >= sum(map(bool, cells))


def _likeness_to_header(cells: Sequence[str], width: int, names: SensorNames) -> tuple[int, ...]:
    titles = set(cells) - {""}
    known = sum(names.match(title) is not None for title in titles)
    words = sum(not _NUMBER.fullmatch(title) for title in titles)
    score = len(titles) + 2 * (known if known > 1 or words == len(titles) else 0)
    fits = known > 0 or (not any(cells[width:]) and len(cells) >= width - 1)
    return len(titles) > 1, fits, score, words, not cells[0].startswith(COMMENT_MARKS)


def _without_times(name: str, splits: list[list[_Row]], names: SensorNames) -> InputError:
    rows = max(splits, key=lambda rows: sum(len(row.cells) for row in rows))
    if len(rows) < 2:
        return NoReadings(f"{name} has no rows of readings, separated by commas, semicolons, tabs or spaces.")
    # A table of this site's readings is never passed over. A legend is, which gives each sensor a row.
    mentions = [cell for row in rows for cell in row.cells if names.match(cell)]
    is_legend = 1 < sum(any(map(names.match, row.cells)) for row in rows) == len(set(mentions))
    ours = mentions and not is_legend and any(_NUMBER.fullmatch(cell) for row in rows for cell in row.cells)
    example = " | ".join(rows[-1].cells)[:80]
    return (InputError if ours else NoReadings)(
        f"{name} has no column of dates with times, such as 2024-01-31 14:05:00. "
        f"Line {rows[-1].last_line} reads '{example}'."
    )
