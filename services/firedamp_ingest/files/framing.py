"""From ordered readings to frames: one for each time, with one value for each sensor."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from firedamp.ingest_report import IngestReport
from firedamp.schemas.base import Ints
from firedamp.schemas.frames import Frames, Quality
from firedamp.series.limits import LimitTable
from firedamp.site import Site
from firedamp_ingest.cleaning.duplicates import choose_readings
from firedamp_ingest.cleaning.quality import clean_cells, clean_frames

BLOCK_CELLS = 4_000_000

_LONG = {"time": pl.Int64, "row": pl.Int16, "value": pl.Float64, "quality": pl.Int8}


def frames_from(pieces: list[pl.DataFrame], site: Site, report: IngestReport, conflicts: Ints) -> Iterator[Frames]:
    """`conflicts` gains, for each sensor, its readings that differ from the one that was kept at their time."""
    wide = _joined([piece for piece in pieces if "row" not in piece])
    long = _joined([piece for piece in pieces if "row" in piece])
    times_ms = wide["time"].to_numpy()
    # Wide rows that share their time are taken apart into single readings, as a long file has them.
    if len(long) or not np.diff(times_ms).all():
        shared = wide["time"].is_duplicated() | wide["time"].is_in(long["time"].implode())
        long = _joined([_without_duplicates(_joined([long, _as_long(wide.filter(shared))]), site, report, conflicts)])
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
    def readings(row: str) -> pl.DataFrame:
        quality = pl.col(f"{row} quality").fill_null(0) if f"{row} quality" in wide else pl.lit(0, pl.Int8)
        return wide.select("time", row=pl.lit(int(row), pl.Int16), value=row, quality=quality)

    return pl.concat([pl.DataFrame(schema=_LONG), *map(readings, filter(str.isdigit, wide.columns))])


def _without_duplicates(readings: pl.DataFrame, site: Site, report: IngestReport, conflicts: Ints) -> pl.DataFrame:
    """Of long readings. Their order is not kept."""
    readings = readings.filter(pl.col("value").is_not_nan() | (pl.col("quality") >= Quality.BAD.value))
    cell = pl.col("time") * len(site.names) + pl.col("row")
    repeated = readings.select(cell.is_duplicated()).to_series()
    if not repeated.any():
        return readings
    rivals = readings.filter(repeated)
    times_ms, rows, values, reported = (rivals[key].to_numpy() for key in ("time", "row", "value", "quality"))
    values, quality = clean_cells(site, rows, values, reported)
    kept = choose_readings(LimitTable.of_all(site), times_ms, rows, values, quality)
    cells = rivals.select(cell).to_series().to_numpy()
    values = np.nan_to_num(values, nan=np.inf)
    report.repeats += len(rivals) - len(kept)
    differs = values != values[kept][np.searchsorted(cells[kept], cells)]
    report.conflicting_repeats += int(differs.sum())
    conflicts += np.bincount(rows[differs], minlength=len(conflicts))
    return pl.concat([readings.filter(~repeated), rivals[kept]])


def _block(times_ms: Ints, wide: pl.DataFrame, long: pl.DataFrame, site: Site) -> Frames:
    def within(rows: pl.DataFrame) -> pl.DataFrame:
        return rows[rows["time"].search_sorted(int(times_ms[0])) : rows["time"].search_sorted(int(times_ms[-1]) + 1)]

    wide, long = within(wide), within(long)
    values = np.empty((len(site.names), len(times_ms)))
    reported = np.zeros(values.shape, np.int8)
    whole = len(wide) == len(times_ms)
    places = slice(None) if whole else np.searchsorted(times_ms, wide["time"].to_numpy())
    columns = wide.to_dict()
    for row in range(len(values)):
        if not (whole and str(row) in columns):
            values[row] = np.nan
        if str(row) in columns:
            values[row, places] = columns[str(row)].to_numpy()
        if f"{row} quality" in columns:
            reported[row, places] = columns[f"{row} quality"].fill_null(0).to_numpy()
    if len(long):
        cells = long["row"].to_numpy(), np.searchsorted(times_ms, long["time"].to_numpy())
        values[cells], reported[cells] = long["value"].to_numpy(), long["quality"].to_numpy()
    return clean_frames(site, times_ms, values, reported)
