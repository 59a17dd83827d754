"""From the time columns of a table to milliseconds."""

from typing import Literal, NamedTuple

import polars as pl

from firedamp.site.files import DateOrder
from firedamp_ingest.files.epoch import EARLIEST_MS, LATEST_MS, from_parts
from firedamp_ingest.files.spelled_times import hour_of_day, read_spelled
from firedamp_ingest.files.time_patterns import MIDNIGHT

_EXCEL_DAYS_TO_1970 = 25_569


class TimeColumns(NamedTuple):
    kind: Literal["spelled", "epoch", "parts"]
    keys: tuple[str, ...]  # one; a date and a time of day; or year to minute or second
    # Parts in a column of their own, if there is one.
    half: tuple[str, ...] = ()  # morning or afternoon
    zone: tuple[str, ...] = ()
    millisecond: tuple[str, ...] = ()

    @property
    def all_keys(self) -> tuple[str, ...]:
        return self.keys + self.half + self.zone + self.millisecond

    @property
    def number_keys(self) -> tuple[str, ...]:
        return self.keys if self.kind == "parts" else ()


def time_text(cells: pl.DataFrame, columns: TimeColumns, with_milliseconds: bool = True) -> pl.Series:
    parts = [pl.col(key).cast(pl.String).str.strip_chars() for key in columns.keys]
    if columns.kind == "parts":
        parts = [part.str.strip_suffix(".0") for part in parts]
    elif len(parts) == 2:
        parts[0] = parts[0].str.replace(MIDNIGHT, "")
    further = columns.half + columns.zone + columns.millisecond * with_milliseconds
    parts += [pl.col(key).cast(pl.String).str.strip_chars() for key in further]
    return cells.select(pl.concat_str(parts, separator=" ")).to_series()


def rows_with_times(cells: pl.DataFrame, columns: TimeColumns) -> pl.DataFrame:
    """Without comments, repeated headers and the like, at a glance."""
    return cells.filter(time_text(cells, columns).str.contains(r"^[^#0-9]{0,20}(?:[0-9][^0-9]*){6}"))


def read_times(cells: pl.DataFrame, columns: TimeColumns, order: DateOrder | None) -> pl.DataFrame:
    """`ms`, null where unreadable, and `local`: whether it is still the time on the site's clocks, not UTC."""
    first, is_alone = cells[columns.keys[0]], len(columns.keys + columns.half + columns.zone) == 1
    if columns.kind == "parts":
        times = _from_parts(cells, columns)
    elif isinstance(first.dtype, pl.Datetime) and is_alone:
        times = pl.DataFrame({"ms": first.dt.epoch("ms"), "local": first.dtype.time_zone is None})
    elif columns.kind == "epoch":
        times = _from_epoch(time_text(cells, columns))
    else:
        times = read_spelled(first if is_alone else time_text(cells, columns, with_milliseconds=False), order)
    ms = pl.col("ms")
    for key in columns.millisecond:
        ms = ms - ms % 1000 + _as_float(cells[key]).cast(pl.Int64, strict=False).fill_null(0)
    return times.with_columns(ms=pl.when(ms.is_between(EARLIEST_MS, LATEST_MS)).then(ms))


def _from_parts(cells: pl.DataFrame, columns: TimeColumns) -> pl.DataFrame:
    parts = [_as_float(cells[key]) for key in columns.keys]
    for key in columns.half:
        half = pl.col(key).str.strip_chars().str.to_lowercase()
        parts[3] = cells.select(hour_of_day(pl.lit(parts[3]), half)).to_series()
    ms = from_parts(*parts)
    if not columns.zone:
        return pl.DataFrame({"ms": ms, "local": True})
    return read_spelled(ms.cast(pl.Datetime("ms")).cast(pl.String) + " " + cells[columns.zone[0]], None)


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
