"""From the time columns of a table to milliseconds."""

from typing import Literal, NamedTuple

import polars as pl

from firedamp.site.files import DateOrder
from firedamp_ingest.files.epoch import EARLIEST_MS, LATEST_MS, from_parts
from firedamp_ingest.files.spelled_times import read_spelled
from firedamp_ingest.files.time_patterns import MIDNIGHT

_EXCEL_DAYS_TO_1970 = 25_569


class TimeColumns(NamedTuple):
    kind: Literal["spelled", "epoch", "parts"]
    keys: tuple[str, ...]  # one; a date and a time of day; or year to minute or second

    @property
    def number_keys(self) -> tuple[str, ...]:
        return self.keys if self.kind == "parts" else ()


def time_text(cells: pl.DataFrame, columns: TimeColumns) -> pl.Series:
    parts = [pl.col(key).cast(pl.String).str.strip_chars() for key in columns.keys]
    if columns.kind == "parts":
        parts = [part.str.strip_suffix(".0") for part in parts]
    elif len(parts) == 2:
        parts[0] = parts[0].str.replace(MIDNIGHT, "")
    return cells.select(pl.concat_str(parts, separator=" ")).to_series()


def read_times(cells: pl.DataFrame, columns: TimeColumns, order: DateOrder | None) -> pl.DataFrame:
    """`ms`, null where unreadable, and `local`: whether it is still the time on the site's clocks, not UTC."""
    first = cells[columns.keys[0]]
    if columns.kind == "parts":
        parts = [_as_float(cells[key]) for key in columns.keys]
        times = pl.DataFrame({"ms": from_parts(*parts), "local": True})
    elif isinstance(first.dtype, pl.Datetime) and len(columns.keys) == 1:
        times = pl.DataFrame({"ms": first.dt.epoch("ms"), "local": first.dtype.time_zone is None})
    elif columns.kind == "epoch":
        times = _from_epoch(time_text(cells, columns))
    else:
        times = read_spelled(first if len(columns.keys) == 1 else time_text(cells, columns), order)
    return times.with_columns(ms=pl.when(pl.col("ms").is_between(EARLIEST_MS, LATEST_MS)).then("ms"))


def _from_epoch(text: pl.Series) -> pl.DataFrame:
    count = pl.col("count")
    ms = (
        pl.when(count < 1e5)
        .then(((count - _EXCEL_DAYS_TO_1970) * 86_400).round() * 1000)  # whole seconds: a day's fraction is inexact
        .when(count < 1e11)
        .then(count * 1000)
        .when(count < 1e14)
        .then(count)
        .when(count < 1e17)
        .then(count / 1e3)
        .otherwise(count / 1e6)
    )
    counts = _as_float(text).to_frame("count")
    return counts.select(ms=ms.round().cast(pl.Int64, strict=False), local=(count < 1e5).fill_null(False))


def _as_float(column: pl.Series) -> pl.Series:
    if column.dtype == pl.String:
        column = column.str.strip_chars().str.replace(",", ".", literal=True)
    return column.cast(pl.Float64, strict=False)
