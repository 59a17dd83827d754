"""Tables as CSV and xlsx, in which users' text cannot become a formula."""

import io
import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from firedamp.errors import InputError

Cell = str | float | bool | datetime | None

XLSX_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
XLSX_ROWS = 1_048_576
# A spreadsheet that splits on semicolons or tabs does not see our quotes, so to it a cell also starts after one of
# those, and after a line break. The csv module cannot be told to quote them.
_FORMULA_START = re.compile(r"""^(?=[\t\r]|\s*[-=+@])|(?<=[;\t\r\n])(?=(?:[^\S\t\r\n]|")*[-=+@])""")
_NEEDS_QUOTES = re.compile(r'[,;"\t\r\n]')


class Sheet(NamedTuple):
    name: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]


def as_text(text: str) -> str:
    """Text for a CSV cell. An apostrophe stops a spreadsheet from evaluating what follows it."""
    return _FORMULA_START.sub("'", text)


def to_csv(rows: Iterable[Sequence[Cell]]) -> str:
    """Pass the header as the first row. Times are ISO 8601 with their offset; None and NaN are empty."""
    return "".join(",".join(map(_csv_cell, row)) + "\r\n" for row in rows)


def _csv_cell(cell: Cell) -> str:
    if isinstance(cell, str):
        text = as_text(cell)
        return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
    if isinstance(cell, datetime):
        return cell.isoformat()
    return "" if cell is None or cell != cell else str(cell)


def to_xlsx(sheets: Iterable[Sheet]) -> bytes:
    """Times are written as the clock shows them, since a spreadsheet's times have no zone."""
    import xlsxwriter

    out = io.BytesIO()
    options = {"in_memory": True, "remove_timezone": True, "default_date_format": "yyyy-mm-dd hh:mm:ss"}
    with xlsxwriter.Workbook(out, options) as book:
        bold = book.add_format({"bold": True})
        for sheet in sheets:
            if len(sheet.rows) >= XLSX_ROWS:  # xlsxwriter would drop the rest without a word
                raise InputError(f"{sheet.name} is too long for a worksheet. Ask for CSV, or a shorter period.")
            page = book.add_worksheet(sheet.name)
            page.add_write_handler(str, lambda page, *cell: page.write_string(*cell))
            page.write_row(0, 0, sheet.columns, bold)
            for index, row in enumerate(sheet.rows, 1):
                page.write_row(index, 0, [cell if cell == cell else None for cell in row])
            page.freeze_panes(1, 0)
            page.set_column(0, len(sheet.columns) - 1, 20)
    return out.getvalue()
