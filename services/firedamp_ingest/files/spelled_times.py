"""Reading dates and times that are written out, such as 16.01.2020 14:05."""

import re

import polars as pl

from firedamp.site.files import DateOrder
from firedamp_ingest.files.epoch import EARLIEST_MS, from_parts
from firedamp_ingest.files.time_patterns import AFTERNOON, COMPACT, MONTHS, SPELLED

_FIXED_WIDTH = re.compile(
    r"(?:\d{4}(?P<iso>[-./])\d\d.\d\d|\d\d(?P<mark>[-./])\d\d.\d{4})(?P<gap>[T ])"
    r"\d\d:\d\d(?P<second>:\d\d)?(?:\.(?P<fraction>(?:\d{3}){1,3}))?(?P<zone>Z|\+00:?00|)"
)
_YEAR_LAST: dict[DateOrder | None, str] = {"day-first": "%d-%m-%Y", "month-first": "%m-%d-%Y"}
_ZONE_HOURS = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2}


def read_spelled(text: pl.Series, order: DateOrder | None) -> pl.DataFrame:
    """`ms` and `local`, as `read_times` gives them."""
    times = _fixed_width(text, order)
    rest = times["ms"].is_null().arg_true()
    if rest.is_empty():
        return times
    others = _any_spelling(text[rest], order)
    return pl.DataFrame([column.scatter(rest, others[column.name]) for column in times])


def _fixed_width(text: pl.Series, order: DateOrder | None) -> pl.DataFrame:
    """The rows that are spelled as the first ones are, if that is a usual way: ten times as fast as any other."""
    shape = next(filter(None, map(_FIXED_WIDTH.fullmatch, text.head(20).drop_nulls())), None)
    if not shape or not (shape["iso"] or order in _YEAR_LAST):
        return pl.DataFrame({"ms": pl.repeat(None, len(text), dtype=pl.Int64, eager=True), "local": True})
    date = "%Y-%m-%d" if shape["iso"] else _YEAR_LAST[order]
    clock = "%H:%M" + (":%S" if shape["second"] else "") + (f"%.{len(shape['fraction'])}f" if shape["fraction"] else "")
    pattern = date.replace("-", shape["iso"] or shape["mark"]) + shape["gap"] + clock + shape["zone"]
    ms = text.str.to_datetime(pattern, time_unit="ms", strict=False, cache=False).dt.epoch("ms")
    # A year of two digits is read as one of the first century, and is left to the general way.
    return ms.to_frame("ms").select(ms=pl.when(pl.col("ms") >= EARLIEST_MS).then("ms"), local=not shape["zone"])


def _any_spelling(text: pl.Series, order: DateOrder | None) -> pl.DataFrame:
    fields = _fields(text)
    fraction = ("0." + pl.col("fraction").str.head(3)).cast(pl.Float64)
    clock = fields.select(
        hour=hour_of_day(_number("hour").fill_null(0), pl.coalesce("half", "half_before")),
        minute=_number("minute").fill_null(0),
        second=_number("second").fill_null(0) + fraction.fill_null(0),
    )
    offset = 60 * _number("zone_hours") + _number("zone_minutes").fill_null(0)
    signed = pl.when(pl.col("sign") == "-").then(-offset).otherwise(offset)
    named = 60 * pl.col("zone").replace_strict(_ZONE_HOURS, default=None, return_dtype=pl.Int32)
    offset_minutes = fields.select(pl.coalesce(signed, named).cast(pl.Int64)).to_series()
    ms = from_parts(*_year_month_day(fields, order).hstack(clock).cast(pl.Float64))
    return pl.DataFrame({"ms": ms - 60_000 * offset_minutes.fill_null(0), "local": offset_minutes.is_null()})


def hour_of_day(hour: pl.Expr, half: pl.Expr) -> pl.Expr:
    """`half` is the word for morning or afternoon, if there is one. Null where the two contradict each other."""
    is_afternoon = half.str.contains(f"^(?:{AFTERNOON})$")
    return pl.when(half.is_null()).then(hour).when(hour <= 12 + 11 * is_afternoon).then(hour % 12 + 12 * is_afternoon)


def _fields(text: pl.Series) -> pl.DataFrame:
    text = text.str.replace_all(r"\s+", " ").str.strip_chars().str.to_lowercase()
    if text.str.contains(COMPACT).any():
        text = text.str.replace(COMPACT, "${1}-${2}-${3} ${4}:${5}:${6}${7}").str.replace(r":(z?)$", "${1}")
    return text.str.extract_groups(SPELLED).struct.unnest()


def _year_month_day(fields: pl.DataFrame, order: DateOrder | None) -> pl.DataFrame:
    """A date's three parts are `a`, `b` and `c`, as written. Its month is null where their order is open."""
    dates = fields.select(
        a=pl.coalesce(_number("a"), _month_number("a")),
        b=pl.coalesce(_number("b"), _month_number("b")),
        c=_number("c"),
        a_is_name=_number("a").is_null(),
        b_is_name=_number("b").is_null(),
    )
    a, b, c, a_is_name, b_is_name = map(pl.col, dates.columns)
    year_first = (a > 99) | (pl.lit(order == "year-first") & (c <= 99) & ~a_is_name)
    on_its_own = pl.lit(order not in _YEAR_LAST) & (c > 99)
    day_first = ~a_is_name & (b_is_name | pl.lit(order == "day-first") | (on_its_own & ((a > 12) | (a == b))))
    month_first = a_is_name | pl.lit(order == "month-first") | (on_its_own & (b > 12))
    year = pl.when(year_first).then(a).otherwise(c)
    return dates.select(
        year=pl.when(year > 99).then(year).when(year >= 80).then(year + 1900).otherwise(year + 2000),
        month=pl.when(year_first | day_first).then(b).when(month_first).then(a),
        day=pl.when(year_first).then(c).when(day_first).then(a).otherwise(b),
    )


def _number(field: str) -> pl.Expr:
    return pl.col(field).cast(pl.Int32, strict=False)


def _month_number(field: str) -> pl.Expr:
    return pl.col(field).str.head(3).replace_strict(MONTHS, default=None, return_dtype=pl.Int32)
