"""Every table of readings in an export, whatever its format."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import polars as pl

from firedamp.errors import InputError
from firedamp.ingest_report import IngestReport
from firedamp.site.files import FileSettings
from firedamp.translation import N_
from firedamp_ingest.files.archives import WORKBOOKS, PlainFile, TempFolder, Unpacker
from firedamp_ingest.files.layout import Layout, find_layouts
from firedamp_ingest.files.names import SensorNames
from firedamp_ingest.files.table import NoReadings, Table
from firedamp_ingest.files.text import TextTable, as_utf8


class FoundTable(NamedTuple):
    table: Table
    sample: pl.DataFrame
    layout: Layout


def find_tables(
    path: Path, names: SensorNames, settings: FileSettings, temp: TempFolder, report: IngestReport
) -> Iterator[FoundTable]:
    found, left_out = False, []
    for file in Unpacker(temp, report).plain_files(path):
        for open_table in _tables_in(file, names, settings, temp, report):
            try:
                table = open_table()
                sample = table.sample()
                layouts = find_layouts(table, sample, names, settings)
            except NoReadings as error:
                left_out.append(error)
                report.note(N_("Left out: %(problem)s"), problem=error)
            else:
                found = True
                yield from (FoundTable(table, sample, layout) for layout in layouts)
    if not found:
        raise InputError("\n".join(map(str, left_out[:5])) or f"{path} holds no text, workbook or Parquet file.")


def _tables_in(
    file: PlainFile, names: SensorNames, settings: FileSettings, temp: TempFolder, report: IngestReport
) -> Iterator[Callable[[], Table]]:
    if file.kind == "parquet":
        from firedamp_ingest.files.parquet import ParquetTable  # here and below: slow imports that text does not need

        yield partial(ParquetTable, file)
    elif file.kind in WORKBOOKS:
        from firedamp_ingest.files.workbook import sheets_as_text

        for name, path in sheets_as_text(file, settings.sheet, temp):
            yield partial(TextTable, name, path, names, temp, from_workbook=True)
    else:
        path, encoding = as_utf8(file, settings.encoding, temp)
        if encoding != "utf_8":
            report.note(N_("Text was read as %(encoding)s."), encoding=encoding.replace("_", "-"))
        yield partial(TextTable, file.name, path, names, temp)
