"""The times of one table's rows. A quick first pass reads them and keeps them on disk, for the second to use."""

import re
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from zoneinfo import ZoneInfo

import polars as pl

from firedamp.errors import InputError
from firedamp.ingest_report import IngestReport
from firedamp.site.files import DateOrder
from firedamp_ingest.files.archives import TempFolder
from firedamp_ingest.files.epoch import NEVER_MS
from firedamp_ingest.files.find_tables import FoundTable
from firedamp_ingest.files.local_time import RepeatedHour, to_utc
from firedamp_ingest.files.prefetch import prefetch
from firedamp_ingest.files.problems import quoted
from firedamp_ingest.files.table import NumberColumns
from firedamp_ingest.files.times import read_times, time_text

_SAYS_UTC = re.compile(r"(?i)(\b|_)(utc|gmt)(?![ ]?[-+\w])")


class RowTimes:
    def __init__(self, found: FoundTable, zone: ZoneInfo, date_order: DateOrder | None) -> None:
        self._table, self._layout, self._date_order = found.table, found.layout, date_order
        says_utc = any(_SAYS_UTC.search(found.table.header[key]) for key in found.layout.time.keys)
        self._zone = ZoneInfo("UTC") if says_utc else zone
        self.row_count = 0
        self._chunk_paths: list[Path] = []
        self._later_rows = pl.DataFrame()

    def scan(self, temp: TempFolder, report: IngestReport) -> Iterator[int]:
        """The first pass. It yields each chunk's earliest time."""
        time, sensor, repeated_hour = self._layout.time, self._layout.sensor, RepeatedHour()
        keys = [*time.keys, *([sensor] if sensor else [])]
        for cells in prefetch(self._table.chunks(keys, NumberColumns(time.number_keys), quick=True)):
            times = to_utc(read_times(cells, time, self._date_order), self._zone)
            self.row_count += len(cells)
            if times["local"].any():
                report.note(f"Times without a zone were read as {self._zone.key}.")
                repeated_hour.add(times.with_columns(cells["line"], series=cells[sensor] if sensor else pl.lit("")))
            self._chunk_paths.append(temp.new_path())
            times.select(time="early").write_ipc(self._chunk_paths[-1])
            yield times.select(pl.col("early").min().fill_null(NEVER_MS)).item()
        self._later_rows = repeated_hour.later_rows()
        if len(self._later_rows):
            report.note("The hour that repeats when the clocks go back was resolved by the order of the rows.")

    def add_to(self, chunks: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        """The second pass: each chunk with its `time` in UTC, which is null where a row has none."""
        for cells, path in zip_longest(chunks, self._chunk_paths):
            times = pl.read_ipc(path.read_bytes()) if path else None
            if cells is None or times is None or len(cells) != len(times):
                raise InputError(f"{self._table.name} changed while it was being read.")
            if len(later := self._later_rows):
                time = pl.col("line").replace_strict(later["line"], later["late"], default=times["time"])
                times = cells.select(time=time)
            yield cells.hstack(times)

    def why_missing(self, rows: pl.DataFrame) -> pl.Expr:
        """For rows without a time."""
        text = pl.lit(pl.Series([it and quoted(it) for it in time_text(rows, self._layout.time)], dtype=pl.String))
        on_clocks = read_times(rows, self._layout.time, self._date_order)["ms"].is_not_null()
        return (
            pl.when(on_clocks)
            .then(pl.format(f"{{}} does not exist in {self._zone.key}, where the clocks went forward", text))
            .otherwise(pl.format("{} is not a date and time", text).fill_null("the row has no time"))
        )
