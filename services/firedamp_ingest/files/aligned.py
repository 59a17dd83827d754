"""Text whose columns are parted by spaces. It is copied with tabs in their place, and then read like any other."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from firedamp_ingest.files.time_patterns import looks_like_time

# A cell ends at two spaces, at any space, or at any space that is not within a time.
_CELLS = tuple(map(re.compile, (r"\S+(?: \S+)*", r"\S+", r"(?i)\S+(?: \d\d?:\d\d\S*)?(?: [ap]m\b)?")))


def find_cell_pattern(lines: Sequence[str]) -> tuple[re.Pattern[str], int] | None:
    """The first that gives a header as many cells as the rows with times have, and that number."""
    for pattern in _CELLS:
        rows = [pattern.findall(line) for line in lines]
        widths = Counter(len(cells) for cells in rows if len(cells) > 1 and looks_like_time(cells))
        for width, _ in widths.most_common(3):
            if any(len(cells) == width and not looks_like_time(cells) for cells in rows):
                return pattern, width
    return None


def with_tabs(lines: Iterable[str], pattern: re.Pattern[str], width: int) -> Iterator[str]:
    """In a row with empty cells, each other cell must stand under just one cell of the last full row."""
    full: list[re.Match[str]] = []
    for line in lines:
        found = list(pattern.finditer(line))
        cells = [cell[0] for cell in found]
        if len(found) == width:
            full = found
        elif "  " in line:
            places = [[n for n, it in enumerate(full) if it.start() < c.end() and c.start() < it.end()] for c in found]
            placed = {place[0]: cell for place, cell in zip(places, cells, strict=True) if len(place) == 1}
            cells = [placed.get(n, "") for n in range(width)] if len(placed) == len(cells) else cells
        yield "\t".join(cells) + "\n"
