"""The sheets of a workbook, as text. From there on they are read like any other."""

import json
import os
import re
import resource
import subprocess
import sys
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
_ODS_TIME_OF_DAY = re.compile(r"PT(\d+)H(\d+)M([\d.]+)S")  # fastexcel gives it only in the text of an error
_MAX_MEMORY_BYTES = 2 * 2**30
_MAX_SECONDS = 300


def sheets_as_text(file: PlainFile, only: str | None, temp: TempFolder) -> Iterator[tuple[str, Path]]:
    """An xlsx file is measured first. Others cannot be, so a process of their own reads them, with limits."""
    if file.kind == "xlsx":
        return _sheets(file, only, temp)
    (folder := temp.new_path()).mkdir()
    job = json.dumps([file.name, str(file.path), file.kind, only, str(folder)])
    command, environment = [sys.executable, "-P", "-m", __name__], os.environ | {"POLARS_MAX_THREADS": "1"}
    done = subprocess.run(command, input=job, capture_output=True, text=True, env=environment)
    if done.returncode:
        raise InputError(f"Cannot read {file.name}: it is damaged or too large. Save it as xlsx or CSV.")
    if isinstance(result := json.loads(done.stdout), str):
        raise InputError(result)
    return ((name, Path(path)) for name, path in result)


def _main() -> None:
    for limit, most in (
        (resource.RLIMIT_DATA, _MAX_MEMORY_BYTES),
        (resource.RLIMIT_CPU, _MAX_SECONDS),
        (resource.RLIMIT_CORE, 0),
    ):
        soft, hard = resource.getrlimit(limit)
        resource.setrlimit(limit, (most if soft == resource.RLIM_INFINITY else min(soft, most), hard))
    name, path, kind, only, folder = json.load(sys.stdin)
    try:
        sheets = _sheets(PlainFile(name, Path(path), kind), only, TempFolder(Path(folder)))
        print(json.dumps([(sheet, str(text)) for sheet, text in sheets]))
    except InputError as error:
        print(json.dumps(str(error)))


def _sheets(file: PlainFile, only: str | None, temp: TempFolder) -> Iterator[tuple[str, Path]]:
    try:
        if file.kind == "xlsx":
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
    cells, texts = pl.DataFrame(batch), defaultdict[int, dict[int, str]](dict)
    for error in errors.errors if errors else ():
        if "Error(NA)" not in error.detail:
            (row, column), clock = error.offset_position, _ODS_TIME_OF_DAY.search(error.detail)
            texts[column][row] = ":".join(clock.groups()) if clock else "#ERROR"
    return cells.with_columns(cells.to_series(n).scatter(list(it), list(it.values())) for n, it in texts.items())


if __name__ == "__main__":
    _main()
