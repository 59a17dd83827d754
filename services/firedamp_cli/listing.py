"""Lists on a terminal."""

from collections.abc import Iterable, Sequence

import click


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [[title.upper() for title in header], *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        click.echo("  ".join(map(str.ljust, line, widths)).rstrip())


def _cell(value: object) -> str:
    """Others' text may hold control characters, which a terminal would obey."""
    return "-" if value is None else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(value))
