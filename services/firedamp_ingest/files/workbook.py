"""The sheets of an xlsx workbook, as text. From there on they are read like any other."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import fastexcel
import polars as pl

from firedamp.errors import InputError
from firedamp.site.section import suggest
from firedamp_ingest.files.archives import DAMAGE, PlainFile, TempFolder
from firedamp_ingest.files.workbook_size import MAX_UNPACKED_BYTES, check_size

_EXCEL_DAY_ZERO = r"^(1899-12-3[01]|1904-01-01) "  # the date of a cell that holds only a time of day


def sheets_as_text(file: PlainFile, only: str | None, temp: TempFolder) -> Iterator[tuple[str, Path]]:
    try:
        check_size(file)
        workbook = fastexcel.read_excel(file.path.read_bytes())
        if only is not None and only not in workbook.sheet_names:
            raise InputError(f"{file.name} has no sheet '{only}'. {suggest(only, workbook.sheet_names)}")
        text_bytes = 0
        for name in workbook.sheet_names if only is None else [only]:
            cells = _cells(workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string"))
            tidy = pl.all().str.replace(_EXCEL_DAY_ZERO, "").str.replace_all(r'[\t\r\n"]', " ")
            path = temp.new_path()
            cells.select(tidy).write_csv(path, separator="\t", include_header=False, quote_style="never")
            if (text_bytes := text_bytes + path.stat().st_size) > MAX_UNPACKED_BYTES:  # sheets can share their cells
                raise ValueError(f"its sheets hold more than {MAX_UNPACKED_BYTES // 2**20} MB of text")
            yield f"{file.name}, sheet {name}", path
    except (fastexcel.FastExcelError, *DAMAGE) as error:
        raise InputError(f"Cannot read {file.name}: {str(error).splitlines()[0]}") from error


def _cells(sheet: fastexcel.ExcelSheet) -> pl.DataFrame:
    """A formula that failed is a bad cell. #N/A is how a sheet says that there is no reading."""
    batch, errors = sheet.to_arrow_with_errors()
    cells, failed_rows = pl.DataFrame(batch), defaultdict(list)
    for error in errors.errors if errors else ():
        if "Error(NA)" not in error.detail:
            row, column = error.offset_position
            failed_rows[column].append(row)
    return cells.with_columns(cells.to_series(column).scatter(rows, "#ERROR") for column, rows in failed_rows.items())
