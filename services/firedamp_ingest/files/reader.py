"""From the cells of one table to readings, with an account of every row and cell that gives none."""

import re
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from zoneinfo import ZoneInfo

import polars as pl

from firedamp.errors import InputError
from firedamp.ingest_report import MAX_LISTED, IngestReport, Problem
from firedamp.schemas.frames import Quality
from firedamp.series.quality import LARGEST
from firedamp.site import Site
from firedamp.site.files import DateOrder
from firedamp_ingest.files.layout import Layout
from firedamp_ingest.files.local_time import RepeatedHour, to_utc
from firedamp_ingest.files.names import Names
from firedamp_ingest.files.numbers import UNREADABLE, find_marks, read_numbers
from firedamp_ingest.files.sources import Scratch
from firedamp_ingest.files.table import AS_TEXT, Numbers, Table
from firedamp_ingest.files.times import NEVER_MS, date_order_votes, read_times, time_text

_QUALITY_WORDS = {"^(bad|fail|fault|invalid|error)": Quality.BAD, "^(uncertain|questionable)": Quality.UNCERTAIN}
_SHOWN_CHARACTERS = 40


class Reader:
    """Readings have a `time` in UTC. Wide ones have a column for each sensor, named by its row in the site;
    long ones have `row`, `value` and `quality`."""

    def __init__(self, table: Table, sample: pl.DataFrame, layout: Layout, site: Site, report: IngestReport) -> None:
        self.table, self.layout = table, layout
        self._site, self._report, self._names = site, report, Names(site)
        self.year_last = layout.time.kind == "spelled" and any(date_order_votes(time_text(sample, layout.time)))
        values = pl.concat(sample[key] for key in layout.value_keys)
        self.marks = find_marks(values, site.files.decimal, table.from_workbook)
        unclear = values.to_frame("text").filter(self.marks.could_be_either(pl.col("text")))["text"]
        if 20 * len(unclear) > len(sample) + 20:
            raise InputError(
                f"{table.name}: in '{unclear[0]}' the mark could be decimal or stand between thousands. "
                "Name the file's decimal mark with --decimal point or --decimal comma."
            )
        says_utc = any(re.search(r"(?i)(\b|_)(utc|gmt)(?![ ]?[-+\w])", table.header[key]) for key in layout.time.keys)
        self.zone = ZoneInfo("UTC") if says_utc else site.timezone
        self.date_order: DateOrder | None = None
        self.row_count = 0
        self._parts = layout.time.keys if layout.time.kind == "parts" else ()
        self._chunk_times: list[Path] = []
        self._later_rows = pl.DataFrame()

    def time_texts(self) -> Iterator[pl.Series]:
        for cells in self.table.chunks(self.layout.time.keys, AS_TEXT, skim=True):
            yield time_text(cells, self.layout.time)

    def survey(self, scratch: Scratch) -> Iterator[int]:
        """A quick first pass, which reads the times and keeps them on disk. It yields each chunk's earliest."""
        repeated_hour, sensor = RepeatedHour(), self.layout.sensor
        keys = [*self.layout.time.keys, *([sensor] if sensor else [])]
        for cells in self.table.chunks(keys, Numbers(self._parts), skim=True):
            times = to_utc(read_times(cells, self.layout.time, self.date_order), self.zone)
            self.row_count += len(cells)
            if times["local"].any():
                self._report.note(f"Times without a zone were read as {self.zone.key}.")
                repeated_hour.watch(times.with_columns(cells["line"], series=cells[sensor] if sensor else pl.lit("")))
            self._chunk_times.append(scratch.new_path())
            times.select(time="early").write_ipc(self._chunk_times[-1])
            yield times.select(pl.col("early").min().fill_null(NEVER_MS)).item()
        self._later_rows = repeated_hour.later_rows()
        if len(self._later_rows):
            self._report.note("The hour that repeats when the clocks go back was resolved by the order of the rows.")

    def readings(self) -> Iterator[pl.DataFrame]:
        numbers = Numbers([*self._parts, *self.layout.value_keys], decimal_comma=self.marks.decimal == ",")
        for cells, times_path in zip_longest(self.table.chunks(self.layout.keys, numbers), self._chunk_times):
            times = pl.read_ipc(times_path.read_bytes()) if times_path else None
            if cells is None or times is None or len(cells) != len(times):
                raise InputError(f"{self.table.name} changed while it was being read.")
            problems: list[Problem] = []
            cells = self._sound_rows(cells.hstack(times), problems)
            readings = self._long(cells, problems) if self.layout.sensor else self._wide(cells, problems)
            problems.sort(key=lambda problem: problem.line)
            self._report.problems += problems[: MAX_LISTED - len(self._report.problems)]
            yield readings

    def _sound_rows(self, cells: pl.DataFrame, problems: list[Problem]) -> pl.DataFrame:
        if len(self._later_rows):
            late = pl.col("line").replace_strict(
                self._later_rows["line"], self._later_rows["late"], default=pl.col("time")
            )
            cells = cells.with_columns(time=late)
        broken = cells["time"].is_null()
        if "wrong_count" in cells:
            broken |= cells["wrong_count"].is_not_null()
        if self.layout.sensor:
            broken |= cells[self.layout.sensor].is_null()
        if broken.any():
            self._reject(cells.filter(broken), problems)
            cells = cells.filter(~broken)
        self._report.rows_read += len(cells)
        return cells

    def _reject(self, rows: pl.DataFrame, problems: list[Problem]) -> None:
        cells = pl.col(key for key in self.table.header if key in rows).cast(pl.String)
        rows = rows.filter(pl.any_horizontal(cells.str.strip_chars(" \t\r\x1a") != ""))  # an empty row is no row
        rows = self._without_headers(rows)
        self._report.rows_read += len(rows)
        self._report.rows_rejected += len(rows)
        rows = rows.head(MAX_LISTED - len(self._report.problems))
        if rows.is_empty():
            return
        text = _shown(pl.lit(time_text(rows, self.layout.time)))
        on_clocks = pl.lit(read_times(rows, self.layout.time, self.date_order)["ms"])
        count = pl.col("wrong_count") if "wrong_count" in rows else pl.lit(None, pl.Int64)
        cause = (
            pl.when(count.is_not_null())
            .then(pl.format(f"the header has {len(self.table.header)} cells, and this row {{}}", count))
            .when(pl.col("time").is_not_null())
            .then(pl.lit("the row names no sensor"))
            .when(on_clocks.is_not_null())
            .then(pl.format(f"{{}} does not exist in {self.zone.key}, where the clocks went forward", text))
            .otherwise(pl.format("{} is not a date and time", text).fill_null("the row has no time"))
        )
        problems += (Problem(self.table.name, line, None, why) for line, why in rows.select("line", why=cause).rows())

    def _without_headers(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Exports joined end to end repeat their header. If it changes, readings would go to the wrong sensors."""
        is_header = pl.repeat(False, len(rows), eager=True)
        for key in filter(lambda key: rows[key].dtype == pl.String, self.layout.rows):
            for title in rows.filter(pl.col("time").is_null())[key].drop_nulls().unique():
                if match := self._names.match(title):
                    is_header |= rows[key].eq_missing(title)
                    if match[0] != self.layout.rows[key]:
                        line = rows.filter(pl.col(key) == title)["line"][0]
                        raise InputError(f"{self.table.name}, line {line}: the columns change. Split the file there.")
        return rows.filter(~is_header)

    def _wide(self, cells: pl.DataFrame, problems: list[Problem]) -> pl.DataFrame:
        columns = (self._values(cells, key, row, problems).alias(str(row)) for key, row in self.layout.rows.items())
        return pl.DataFrame([cells["time"], *columns])

    def _long(self, cells: pl.DataFrame, problems: list[Problem]) -> pl.DataFrame:
        assert self.layout.sensor and self.layout.value
        titles = cells[self.layout.sensor]
        rows = {title: match[0] for title in titles.unique() if (match := self._names.match(title))}
        self._report.add_unknown(titles.filter(~titles.is_in(list(rows))).unique().sort().head(MAX_LISTED))
        cells = cells.with_columns(row=titles.replace_strict(rows, default=None, return_dtype=pl.Int16))
        cells = cells.filter(pl.col("row").is_not_null())
        quality = pl.lit(Quality.GOOD.value)
        for words, code in _QUALITY_WORDS.items() if self.layout.quality else ():
            said = pl.col(str(self.layout.quality)).str.strip_chars().str.contains(f"(?i){words}")
            quality = pl.when(said).then(code.value).otherwise(quality)
        values = self._values(cells, self.layout.value, cells["row"], problems)
        return cells.select("time", "row", value=values, quality=quality.cast(pl.Int8))

    def _values(self, cells: pl.DataFrame, key: str, rows: int | pl.Series, problems: list[Problem]) -> pl.Series:
        values = cells[key]
        if values.dtype == pl.String:
            rows = pl.repeat(rows, len(cells), eager=True) if isinstance(rows, int) else rows
            values = read_numbers(values, rows, self._site.sensors, self.marks)
        low, high = values.min(), values.max()
        if not isinstance(low, float) or not isinstance(high, float) or not (low <= -LARGEST or high >= LARGEST):
            return values
        bad = (values.abs() >= LARGEST) & values.is_not_nan()
        self._report.bad_cells += int(bad.sum())
        text = pl.col(key).cast(pl.String)
        unclear = self.marks.could_be_either(text.str.strip_chars())
        cause = pl.when(unclear).then(pl.format("{} could be decimals or thousands: set --decimal", _shown(text)))
        listed = cells.select("line", key).filter(bad).head(MAX_LISTED - len(self._report.problems))
        listed = listed.select("line", why=cause.otherwise(pl.format("{} is not a number", _shown(text))))
        problems += (Problem(self.table.name, line, self.table.header[key], why) for line, why in listed.rows())
        return values.set(bad.fill_null(False), UNREADABLE)


def _shown(text: pl.Expr) -> pl.Expr:
    return pl.format("'{}'", text.str.head(_SHOWN_CHARACTERS).str.replace_all(r"\p{C}", "?"))
