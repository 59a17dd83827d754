"""Reading dates and times, however they are spelled."""

import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Literal, NamedTuple

import polars as pl

from firedamp.site.files import DateOrder

# Outside these years a time is a clock that was reset, or a number that is not a time.
EARLIEST_MS, LATEST_MS = (int(datetime(year, 1, 1, tzinfo=UTC).timestamp() * 1000) for year in (1980, 2200))
NEVER_MS = LATEST_MS + 10**9
DAY_MS = 86_400_000

_MONTH_NAMES = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTHS = {name: number for number, name in enumerate(_MONTH_NAMES, 1)}
_MONTH = f"(?:{'|'.join(_MONTHS)})[a-z]*"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?"
_DATE = (
    rf"{_WEEKDAY}(?P<a>[0-9]{{1,4}}|{_MONTH})(?P<mark>[-./ 年]) ?(?P<b>[0-9]{{1,2}}|{_MONTH})[-./, 月] ?"
    r"(?P<c>[0-9]{4}|[0-9]{1,2})[日.]?"
)
_CLOCK = (
    r"(?P<hour>[0-9]{1,2})[:.时](?P<minute>[0-9]{1,2})"
    r"(?:[:.分](?P<second>[0-9]{1,2})(?:[.,:](?P<fraction>[0-9]+))?)?[分秒]? ?(?P<half>[ap]m)?"
    r" ?(?P<zone>z|utc|gmt|cest|cet)? ?(?:(?P<sign>[-+])(?P<zone_hours>[01]?[0-9]):?(?P<zone_minutes>[0-5][0-9])?)?"
)
SPELLED = rf"^{_DATE}(?:(?:[t ,_]+|日){_CLOCK})?$"
CLOCK_ONLY = r"^[0-9]{1,2}[:时][0-9]{1,2}"
MIDNIGHT = r"(?i)[T ]0?0:00(:00(\.0+)?)?$"
# 20240131140500 and 20240131T140500Z. The year keeps them apart from epoch times.
COMPACT = r"^(19[89][0-9]|2[01][0-9]{2})([01][0-9])([0-3][0-9])[t _]?([0-2][0-9]):?([0-5][0-9]):?([0-5][0-9])?(z?)$"
# Epoch seconds to nanoseconds, or Excel's days since 1900 with a fraction.
COUNTED = r"^(?:(?:[3-9]|[1-6][0-9])[0-9]{8}(?:[0-9]{3}){0,3}(?:[.,][0-9]+)?|[3-7][0-9]{4}[.,][0-9]+)$"
_FIXED_WIDTH = re.compile(
    r"(?:\d{4}(?P<iso>[-./])\d\d.\d\d|\d\d(?P<mark>[-./])\d\d.\d{4})(?P<gap>[T ])"
    r"\d\d:\d\d(?P<second>:\d\d)?(?:\.(?P<fraction>(?:\d{3}){1,3}))?(?P<zone>Z|\+00:?00|)"
)
_ANY_TIME = re.compile("|".join((SPELLED, COMPACT, COUNTED)))
_YEAR, _SMALL_NUMBER = re.compile(r"(19|20)\d\d(\.0)?"), re.compile(r"\d\d?(\.0)?")
_ZONE_HOURS = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2}
_EXCEL_DAYS_TO_1970 = 25_569

TimeKind = Literal["spelled", "counted", "parts"]


class TimeColumns(NamedTuple):
    kind: TimeKind
    keys: tuple[str, ...]  # one; a date and a time of day; or year to minute or second


def looks_like_time(cells: Sequence[str]) -> bool:
    """Whether a row holds a time."""
    in_parts = any(map(_YEAR.fullmatch, cells)) and sum(bool(_SMALL_NUMBER.fullmatch(cell)) for cell in cells) >= 4
    return in_parts or any(_ANY_TIME.match(cell.lower()) for cell in cells if 5 < len(cell) < 60)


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
        times = pl.DataFrame({"ms": _from_parts(*parts), "local": True})
    elif isinstance(first.dtype, pl.Datetime) and len(columns.keys) == 1:
        times = pl.DataFrame({"ms": first.dt.epoch("ms"), "local": first.dtype.time_zone is None})
    elif columns.kind == "counted":
        times = _counted(time_text(cells, columns))
    else:
        text = first if len(columns.keys) == 1 else time_text(cells, columns)
        times = _fixed_width(text, order)
        if (rest := times["ms"].is_null().arg_true()).len():
            spelled = _spelled(text[rest], order)
            times = pl.DataFrame([column.scatter(rest, spelled[column.name]) for column in times])
    return times.with_columns(ms=pl.when(pl.col("ms").is_between(EARLIEST_MS, LATEST_MS)).then("ms"))


def date_order_votes(text: pl.Series) -> tuple[int, int, str | None]:
    """How many dates can only be day first, how many only month first, and one that shows neither."""
    a, b, c = pl.col("a"), pl.col("b"), pl.col("c")
    first, second = (part.cast(pl.Int32, strict=False) for part in (a, b))
    # Rows share few dates, so only the first of each run is read.
    rows = text.str.head(12).rle().struct["len"]
    text = text[rows.cum_sum() - rows]
    dates = _fields(text).with_columns(text=text, rows=rows).filter(a.str.len_bytes() <= 2, second.is_not_null())
    dates = dates.filter(first.is_between(1, 31), second.is_between(1, 31), (first <= 12) | (second <= 12))
    # With a year of two digits, even the year's place is open.
    full_year = (c.str.len_bytes() == 4) | (pl.col("mark") == ".")
    day_first, month_first, open_date = dates.select(
        day_first=pl.col("rows").filter(full_year & (first > 12)).sum(),
        month_first=pl.col("rows").filter(full_year & (second > 12)).sum(),
        open_date=pl.col("text").filter(~full_year | ((first <= 12) & (second <= 12))).first(),
    ).row(0)
    return day_first, month_first, open_date


def by_runs(values: pl.Series, convert: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Convert each run of equal values once."""
    return convert(values.rle().struct["value"]).gather(values.rle_id())


def _midnight_ms(dates: pl.Series) -> pl.Series:
    return dates.cast(pl.String).str.to_date("%Y%m%d", strict=False).cast(pl.Int64) * DAY_MS


def _as_float(column: pl.Series) -> pl.Series:
    if column.dtype == pl.String:
        column = column.str.strip_chars().str.replace(",", ".", literal=True)
    return column.cast(pl.Float64, strict=False)


def _fixed_width(text: pl.Series, order: DateOrder | None) -> pl.DataFrame:
    """The rows that are spelled as the first ones are, if that is a usual way: ten times as fast as any other."""
    shape = next(filter(None, map(_FIXED_WIDTH.fullmatch, text.head(20).drop_nulls())), None)
    date = shape and (
        "%Y-%m-%d" if shape["iso"] else {"day-first": "%d-%m-%Y", "month-first": "%m-%d-%Y"}.get(order or "")
    )
    if not shape or not date:
        return pl.DataFrame({"ms": pl.repeat(None, len(text), dtype=pl.Int64, eager=True), "local": True})
    clock = "%H:%M" + (":%S" if shape["second"] else "") + (f"%.{len(shape['fraction'])}f" if shape["fraction"] else "")
    pattern = date.replace("-", shape["iso"] or shape["mark"]) + shape["gap"] + clock + shape["zone"]
    ms = text.str.to_datetime(pattern, time_unit="ms", strict=False, cache=False).dt.epoch("ms")
    # A year of two digits is read as one of the first century, and is left to the general way.
    return ms.to_frame("ms").select(ms=pl.when(pl.col("ms") >= EARLIEST_MS).then("ms"), local=not shape["zone"])


def _fields(text: pl.Series) -> pl.DataFrame:
    text = text.str.strip_chars().str.to_lowercase()
    if text.str.contains(COMPACT).any():
        text = text.str.replace(COMPACT, "${1}-${2}-${3} ${4}:${5}:${6}${7}").str.replace(r":(z?)$", "${1}")
    return text.str.extract_groups(SPELLED).struct.unnest()


def _spelled(text: pl.Series, order: DateOrder | None) -> pl.DataFrame:
    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int32, strict=False)

    def month_name(name: str) -> pl.Expr:
        return pl.col(name).str.head(3).replace_strict(_MONTHS, default=None, return_dtype=pl.Int32)

    a, b, c = pl.col("first"), pl.col("middle"), pl.col("last")
    full_year = c > 99
    fields = _fields(text).with_columns(first=number("a"), middle=number("b"), last=number("c"))
    year_first = (a > 99) | (pl.lit(order == "year-first") & ~full_year & a.is_not_null())
    unstated = pl.lit(order in (None, "year-first")) & full_year
    fields = fields.with_columns(
        year_first=year_first.fill_null(False),
        day_first=b.is_null() | pl.lit(order == "day-first") | (unstated & ((a > 12) | (a == b))),
        month_first=a.is_null() | pl.lit(order == "month-first") | (unstated & (b > 12)),
        first=pl.coalesce(a, month_name("a")) if fields["first"].has_nulls() else a,
        middle=pl.coalesce(b, month_name("b")) if fields["middle"].has_nulls() else b,
    )
    year = pl.when("year_first").then(a).otherwise(c)
    day_first = pl.col("day_first") & number("a").is_not_null()
    hour, half = number("hour").fill_null(0), pl.col("half")
    offset_minutes = 60 * number("zone_hours") + number("zone_minutes").fill_null(0)
    parts = fields.select(
        year=pl.when(year > 99).then(year).when(year >= 80).then(year + 1900).otherwise(year + 2000),
        month=pl.when(pl.col("year_first") | day_first).then(b).when("month_first").then(a),
        day=pl.when("year_first").then(c).when(day_first).then(a).otherwise(b),
        hour=pl.when(half.is_null()).then(hour).when(hour <= 12).then(hour % 12 + 12 * (half == "pm")),
        minute=number("minute").fill_null(0),
        second=number("second").fill_null(0) + ("0." + pl.col("fraction").str.head(3)).cast(pl.Float64).fill_null(0),
        offset_minutes=pl.coalesce(
            pl.when(pl.col("sign") == "-").then(-offset_minutes).otherwise(offset_minutes),
            60 * pl.col("zone").replace_strict(_ZONE_HOURS, default=None, return_dtype=pl.Int32),
        ),
    )
    offsets = parts.drop_in_place("offset_minutes")
    ms = _from_parts(*parts.cast(pl.Float64)) - 60_000 * offsets.fill_null(0).cast(pl.Int64)
    return pl.DataFrame({"ms": ms, "local": offsets.is_null()})


def _counted(text: pl.Series) -> pl.DataFrame:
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


def _from_parts(*parts: pl.Series) -> pl.Series:
    """Milliseconds from year, month, day, hour, minute and perhaps second; null where these are no time."""
    names = ("year", "month", "day", "hour", "minute", "second")
    year, month, day, hour, minute, second = map(pl.col, names)
    fields = pl.DataFrame({"second": 0.0} | dict(zip(names, parts, strict=False)))
    dates = fields.select(pl.when(month.is_between(1, 12), day.is_between(1, 31)).then(year * 1e4 + month * 100 + day))
    midnight_ms = by_runs(dates.to_series().cast(pl.Int32, strict=False), _midnight_ms)
    clock_ms = ((hour * 60 + minute) * 60 + second) * 1000
    valid = (hour >= 0) & minute.is_between(0, 59) & second.is_between(0, 61, closed="left") & (clock_ms <= DAY_MS)
    return midnight_ms + fields.select(pl.when(valid).then(clock_ms.round()).cast(pl.Int64, strict=False)).to_series()
