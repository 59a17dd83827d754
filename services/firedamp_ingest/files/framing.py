"""From ordered readings to frames: one for each time, with one value for each sensor."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from firedamp.ingest_report import IngestReport
from firedamp.schemas.base import Ints
from firedamp.schemas.frames import Frames, Quality
from firedamp.series.quality import judge
from firedamp.site import Site
from firedamp_ingest.files.repeats import without_repeats

BLOCK_CELLS = 4_000_000


def frames_from(pieces: list[pl.DataFrame], site: Site, report: IngestReport) -> Iterator[Frames]:
    wide = _joined([piece for piece in pieces if "row" not in piece])
    long = _joined([piece for piece in pieces if "row" in piece])
    times_ms = wide["time"].to_numpy()
    # Wide rows that share their time are taken apart into single readings, as a long file has them.
    if len(long) or not np.diff(times_ms).all():
        shared = wide["time"].is_duplicated() | wide["time"].is_in(long["time"].implode())
        long = _joined([without_repeats(_joined([long, _as_long(wide.filter(shared))]), site, report)])
        all_times = pl.concat([wide["time"], *(piece["time"] for piece in pieces if "row" in piece)])
        wide, times_ms = wide.filter(~shared), all_times.unique().sort().to_numpy()

    # Sensors with their own timestamps make many frames of few readings, so the size of a block is set here.
    count = max(1, BLOCK_CELLS // len(site.names))
    for start in range(0, len(times_ms), count):
        yield _block(times_ms[start : start + count].copy(), wide, long, site)


def _joined(pieces: list[pl.DataFrame]) -> pl.DataFrame:
    rows = pl.concat(pieces, how="diagonal") if pieces else pl.DataFrame(schema={"time": pl.Int64})
    return rows if rows["time"].is_sorted() else rows.sort("time")


def _as_long(wide: pl.DataFrame) -> pl.DataFrame:
    readings = wide.unpivot(index="time", variable_name="row")
    quality = pl.lit(Quality.GOOD.value, pl.Int8)
    return readings.cast({"row": pl.Int16, "value": pl.Float64}).with_columns(quality=quality)


def _block(times_ms: Ints, wide: pl.DataFrame, long: pl.DataFrame, site: Site) -> Frames:
    def within(rows: pl.DataFrame) -> pl.DataFrame:
        return rows[rows["time"].search_sorted(int(times_ms[0])) : rows["time"].search_sorted(int(times_ms[-1]) + 1)]

    wide, long = within(wide), within(long)
    values, reported = np.empty((len(site.names), len(times_ms))), None
    whole = len(wide) == len(times_ms)
    places = slice(None) if whole else np.searchsorted(times_ms, wide["time"].to_numpy())
    columns = {int(column.name): column for column in wide.drop("time")}
    for row in range(len(values)):
        if not (whole and row in columns):
            values[row] = np.nan
        if row in columns:
            values[row, places] = columns[row].to_numpy()
    if len(long):
        cells = long["row"].to_numpy(), np.searchsorted(times_ms, long["time"].to_numpy())
        values[cells] = long["value"].to_numpy()
        if long["quality"].max():
            reported = np.zeros(values.shape, np.int8)
            reported[cells] = long["quality"].to_numpy()
    return judge(site, times_ms, values, reported)
