"""From ordered readings to frames: one for each time, with one value for each sensor."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from firedamp.ingest_report import IngestReport
from firedamp.schemas.base import Codes, Floats, Ints
from firedamp.schemas.frames import Frames, Quality
from firedamp.series.quality import judge
from firedamp.site import Sensor, Site

BLOCK_CELLS = 3_000_000


def frames_from(pieces: list[pl.DataFrame], site: Site, report: IngestReport) -> Iterator[Frames]:
    wide = _joined([piece for piece in pieces if "row" not in piece])
    long = _joined([piece for piece in pieces if "row" in piece])
    times_ms = wide["time"].to_numpy()
    # Wide rows that share their time are taken apart into single readings, as a long file has them.
    if len(long) or not np.diff(times_ms).all():
        shared = wide["time"].is_duplicated() | wide["time"].is_in(long["time"].implode())
        long = _without_repeats(_joined([long, _as_long(wide.filter(shared))]), site, report)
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


def _without_repeats(readings: pl.DataFrame, site: Site, report: IngestReport) -> pl.DataFrame:
    readings = readings.filter(pl.col("value").is_not_nan())
    cell = (pl.col("time") * len(site.names) + pl.col("row")).alias("cell")
    repeated = readings.select(cell.is_duplicated()).to_series()
    if not repeated.any():
        return readings
    rivals = []
    for (row,), own in readings.filter(repeated).with_columns(cell).group_by("row"):
        gravity, danger = _gravity(site.sensors[site.names[row]], own["value"].to_numpy(), own["quality"].to_numpy())
        rivals.append(own.with_columns(gravity=gravity, danger=danger))
    ranked = pl.concat(rivals).sort("cell", "gravity", "danger", "value", "quality")
    kept = pl.col("cell").is_last_distinct()
    report.repeats += ranked.select((~kept).sum()).item()
    report.conflicting_repeats += ranked.select((pl.col("value") != pl.col("value").last().over("cell")).sum()).item()
    return _joined([readings.filter(~repeated), ranked.filter(kept).select(readings.columns)])


def _gravity(sensor: Sensor, values: Floats, reported: Codes) -> tuple[Ints, Floats]:
    """How much each of several readings for one time matters, and then how near it is to a limit. The gravest stays.

    From the least: unreadable, faulty, ordinary, faulty past a limit, past a warning limit, past an alarm limit.
    """
    low, high = sensor.valid_range
    sound = (values >= low) & (values <= high) & (reported < Quality.BAD)
    gravity = np.where(sound, 2, 1)
    for limit in sensor.limits:
        counts = sound | (sensor.subsystem == "methane" and limit.direction == "high")
        for level, rank in ((limit.warning, 4), (limit.alarm, 5)):
            if level is not None:
                past = limit.sign * values >= limit.sign * level
                gravity = np.maximum(gravity, past * np.where(counts, rank, 3))
    nearness = [limit.sign * (values - limit.warning) for limit in sensor.limits]
    return np.where(np.isinf(values), 0, gravity), np.max(nearness or [values], axis=0)
