"""From the parts of a date to milliseconds since 1970."""

from collections.abc import Callable
from datetime import UTC, datetime

import polars as pl

from firedamp.clock import DAY_MS

# Outside these years a time is a clock that was reset, or a number that is not a time.
EARLIEST_MS, LATEST_MS = (int(datetime(year, 1, 1, tzinfo=UTC).timestamp() * 1000) for year in (1980, 2200))
NEVER_MS = LATEST_MS + 10**9


def from_parts(*parts: pl.Series) -> pl.Series:
    """Milliseconds from year, month, day, hour, minute and perhaps second; null where these are no time."""
    names = ("year", "month", "day", "hour", "minute", "second")
    year, month, day, hour, minute, second = map(pl.col, names)
    fields = pl.DataFrame({"second": 0.0} | dict(zip(names, parts, strict=False)))
    dates = fields.select(pl.when(month.is_between(1, 12), day.is_between(1, 31)).then(year * 1e4 + month * 100 + day))
    midnight_ms = by_runs(dates.to_series().cast(pl.Int32, strict=False), _midnight_ms)
    clock_ms = ((hour * 60 + minute) * 60 + second) * 1000
    valid = (hour >= 0) & minute.is_between(0, 59) & second.is_between(0, 61, closed="left") & (clock_ms <= DAY_MS)
    return midnight_ms + fields.select(pl.when(valid).then(clock_ms.round()).cast(pl.Int64, strict=False)).to_series()


def by_runs(values: pl.Series, convert: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Convert each run of equal values once."""
    return convert(values.rle().struct["value"]).gather(values.rle_id())


def _midnight_ms(dates: pl.Series) -> pl.Series:
    return dates.cast(pl.String).str.to_date("%Y%m%d", strict=False).cast(pl.Int64) * DAY_MS
