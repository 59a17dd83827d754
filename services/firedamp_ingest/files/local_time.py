"""From the time on a site's clocks to UTC. The hour that autumn repeats is resolved by the order of the rows."""

from functools import partial
from typing import Literal
from zoneinfo import ZoneInfo

import polars as pl

from firedamp_ingest.files.epoch import by_runs

# A smaller step against the direction of the file is a row out of place, not the clocks going back.
_CLOCKS_BACK_MS = 60_000


def to_utc(times: pl.DataFrame, zone: ZoneInfo) -> pl.DataFrame:
    """Add `early` and `late`, which differ in the repeated hour and are null in the hour that spring skips."""
    ms = times["ms"]
    if zone.key == "UTC" or not times["local"].any():
        return times.with_columns(early=ms, late=ms)

    def offset_ms(minutes: pl.Series, which: Literal["earliest", "latest"]) -> pl.Series:
        clock = (minutes * 60_000).cast(pl.Datetime("ms"))
        return (
            clock.dt.replace_time_zone(zone.key, ambiguous=which, non_existent="null").dt.epoch("ms") - minutes * 60_000
        )

    minutes = ms // 60_000
    early, late = (by_runs(minutes, partial(offset_ms, which=which)) for which in ("earliest", "latest"))
    return times.with_columns(
        early=(ms + early).zip_with(times["local"], ms), late=(ms + late).zip_with(times["local"], ms)
    )


class RepeatedHour:
    """Watches the rows of one table go by, and then says which of them came after the clocks went back."""

    def __init__(self) -> None:
        self._rows: list[pl.DataFrame] = []
        self._forward_steps = 0

    def add(self, times: pl.DataFrame) -> None:
        """`times` has `line`, `series` (a long file's sensor), `ms`, `early` and `late`."""
        self._forward_steps += int(times["ms"].diff().sign().sum())
        if len(rows := times.filter(pl.col("early") != pl.col("late"))):
            self._rows.append(rows.select("line", "series", "ms", "late"))

    def later_rows(self) -> pl.DataFrame:
        """Their `line`, and their time in UTC as `late`."""
        if not self._rows:
            return pl.DataFrame()
        rows = pl.concat(self._rows).with_columns(autumn=pl.col("ms").cast(pl.Datetime("ms")).dt.year())
        if self._forward_steps < 0:
            rows = rows.reverse()
        # Where sensors take turns, one that seldom reports can rely on the others to show the step back.
        series = pl.col("series")
        grouped = (series.rle_id().max() + 1 == series.n_unique()).over("autumn")
        rows = rows.with_columns(run=pl.when(grouped).then(series))
        steps_back = (pl.col("ms").diff() < -_CLOCKS_BACK_MS).fill_null(False)
        # Without a step back, the file is hourly or sorted by its clock, and each time simply comes twice.
        later = pl.when(steps_back.any()).then(steps_back.cum_sum() % 2 == 1).otherwise(pl.col("seen_before"))
        rows = rows.with_columns(seen_before=~pl.struct("series", "ms").is_first_distinct())
        return rows.filter(later.over("autumn", "run")).select("line", "late")
