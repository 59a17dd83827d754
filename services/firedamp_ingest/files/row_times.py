"""The times of one table's rows. A quick first pass reads them and keeps them on disk, for the second to use."""

import re
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from zoneinfo import ZoneInfo, available_timezones

import polars as pl

from firedamp.errors import InputError
from firedamp.ingest_report import IngestReport
from firedamp.site.files import DateOrder
from firedamp.translation import N_
from firedamp_ingest.files.archives import TempFolder
from firedamp_ingest.files.epoch import NEVER_MS
from firedamp_ingest.files.find_tables import FoundTable
from firedamp_ingest.files.local_time import RepeatedHour, to_utc
from firedamp_ingest.files.prefetch import prefetch
from firedamp_ingest.files.problems import quoted
from firedamp_ingest.files.table import NumberColumns
from firedamp_ingest.files.times import read_times, time_text

_ZONE_IN_TITLE = re.compile(
    r"(?i)(?:(?<![a-z])(?:utc|gmt) ?|[(\[ ](?=[-+]\d\d:\d\d))(?:([-+−]) ?([01]?\d)(?::?([0-5]\d))?(?!\d)|(?![-+\w]))"
)


class RowTimes:
    def __init__(self, found: FoundTable, zone: ZoneInfo, date_order: DateOrder | None) -> None:
        self._table, self._layout, self._date_order = found.table, found.layout, date_order
        self._zone, self._offset_ms = zone, 0
        title = " ".join(found.table.header[key] for key in found.layout.time.keys)
        if stated := _ZONE_IN_TITLE.search(title):
            minutes = 60 * int(stated[2] or 0) + int(stated[3] or 0)
            self._zone, self._offset_ms = ZoneInfo("UTC"), 60_000 * (minutes if stated[1] == "+" else -minutes)
        elif "/" in title and (named := set(re.findall(r"\w+(?:/\w+)+", title)) & available_timezones()):
            self._zone = ZoneInfo(min(named))
        self._zone_name = stated[0].strip("([ ").upper() if stated else self._zone.key
        self.row_count = 0
        self._chunk_paths: list[Path] = []
        self._later_rows = pl.DataFrame()

    def scan(self, temp: TempFolder, report: IngestReport) -> Iterator[int]:
        """The first pass. It yields each chunk's earliest time."""
        time, sensor_keys, repeated_hour = self._layout.time, self._layout.sensor_keys, RepeatedHour()
        series = pl.concat_str(sensor_keys, ignore_nulls=True) if sensor_keys else pl.lit("")
        keys = [*time.all_keys, *sensor_keys]
        for cells in prefetch(self._table.chunks(keys, NumberColumns(time.number_keys), quick=True)):
            times = read_times(cells, time, self._date_order)
            if self._offset_ms:
                times = times.with_columns(ms=pl.col("ms") - self._offset_ms * pl.col("local").cast(pl.Int64))
            times = to_utc(times, self._zone)
            self.row_count += len(cells)
            if times["local"].any():
                report.note(N_("Times without a zone were read as %(zone)s."), zone=self._zone_name)
                repeated_hour.add(times.hstack(cells.select("line", series=series)))
            self._chunk_paths.append(temp.new_path())
            times.select(time="early").write_ipc(self._chunk_paths[-1])
            yield times.select(pl.col("early").min().fill_null(NEVER_MS)).item()
        self._later_rows = repeated_hour.later_rows()
        if len(self._later_rows):
            report.note(N_("The hour that repeats when the clocks go back was resolved by the order of the rows."))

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
