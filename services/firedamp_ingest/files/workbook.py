"""The sheets of an xlsx workbook, as text. From there on they are read like any other."""

import zipfile
from collections.abc import Iterator
from pathlib import Path

import fastexcel
import polars as pl

from firedamp.errors import InputError
from firedamp.site.section import suggest
from firedamp_ingest.files.sources import DAMAGE, PlainFile, Scratch

# A sheet is held in memory whole.
MAX_UNPACKED_BYTES = 512 * 2**20
MAX_SHEET_CELLS = 10_000_000

_EXCEL_DAY_ZERO = r"^(1899-12-3[01]|1904-01-01) "  # the date of a cell that holds only a time of day


def sheets_as_text(file: PlainFile, only: str | None, scratch: Scratch) -> Iterator[tuple[str, Path]]:
    try:
        _check_size(file)
        workbook = fastexcel.read_excel(file.path.read_bytes())
        if only is not None and only not in workbook.sheet_names:
            raise InputError(f"{file.name} has no sheet '{only}'. {suggest(only, workbook.sheet_names)}")
        for name in workbook.sheet_names if only is None else [only]:
            cells = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            tidy = pl.all().str.replace(_EXCEL_DAY_ZERO, "").str.replace_all(r'[\t\r\n"]', " ")
            path = scratch.new_path()
            cells.select(tidy).write_csv(path, separator="\t", include_header=False, quote_style="never")
            yield f"{file.name}, sheet {name}", path
    except (fastexcel.FastExcelError, *DAMAGE) as error:
        raise InputError(f"Cannot read {file.name}: {str(error).splitlines()[0]}") from error


def _check_size(file: PlainFile) -> None:
    advice = "Split it, or save it as CSV."
    with zipfile.ZipFile(file.path) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(f"{file.name} unpacks to more than {MAX_UNPACKED_BYTES // 2**20} MB. {advice}")
        for part in archive.infolist():
            if _extent(archive, part) > MAX_SHEET_CELLS:
                raise InputError(f"{file.name} has a sheet that spans more than {MAX_SHEET_CELLS:,} cells. {advice}")


def _extent(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> int:
    """Rows times columns, from the cells' own addresses. Two cells far apart take the memory of all between."""
    rows, columns = 0, 1
    with archive.open(part) as xml:
        while piece := xml.read(2**23) + xml.readline(200):
            addresses = pl.Series([piece.decode("ascii", "ignore")]).str.extract_all(r"\sr=.[A-Z]{0,7}\d{1,9}")[0]
            letters = addresses.str.strip_chars_end("0123456789").str.slice(4).unique()
            columns = max([columns, *map(_column_number, letters)])
            rows = max(rows, addresses.str.extract(r"(\d+)$").cast(pl.Int64).max() or 0)
    return rows * columns


def _column_number(letters: str) -> int:
    return sum(26**place * (ord(letter) - ord("A") + 1) for place, letter in enumerate(reversed(letters)))
