"""Which of several readings of one sensor at one time stays: the gravest, so that a repeat never hides gas."""

from enum import IntEnum

import numpy as np
import polars as pl

from firedamp.ingest_report import IngestReport
from firedamp.schemas.base import Codes, Floats, Ints
from firedamp.schemas.frames import Quality
from firedamp.site import Sensor, Site


class Gravity(IntEnum):
    UNREADABLE = 0
    FAULTY = 1
    ORDINARY = 2
    FAULTY_PAST_LIMIT = 3
    PAST_WARNING = 4
    PAST_ALARM = 5


def without_repeats(readings: pl.DataFrame, site: Site, report: IngestReport) -> pl.DataFrame:
    """Of long readings. Their order is not kept."""
    readings = readings.filter(pl.col("value").is_not_nan())
    cell = (pl.col("time") * len(site.names) + pl.col("row")).alias("cell")
    repeated = readings.select(cell.is_duplicated()).to_series()
    if not repeated.any():
        return readings
    rivals = []
    for (row,), own in readings.filter(repeated).with_columns(cell).group_by("row"):
        sensor, values = site.sensors[site.names[row]], own["value"].to_numpy()
        nearness = np.max([limit.sign * (values - limit.warning) for limit in sensor.limits] or [values], axis=0)
        rivals.append(own.with_columns(gravity=gravity(sensor, values, own["quality"].to_numpy()), nearness=nearness))
    ranked = pl.concat(rivals).sort("cell", "gravity", "nearness", "value", "quality")
    kept = pl.col("cell").is_last_distinct()
    report.repeats += ranked.select((~kept).sum()).item()
    report.conflicting_repeats += ranked.select((pl.col("value") != pl.col("value").last().over("cell")).sum()).item()
    return pl.concat([readings.filter(~repeated), ranked.filter(kept).select(readings.columns)])


def gravity(sensor: Sensor, values: Floats, reported: Codes | Quality = Quality.GOOD) -> Ints:
    low, high = sensor.valid_range
    sound = (values >= low) & (values <= high) & (reported < Quality.BAD)
    ranks = np.where(sound, Gravity.ORDINARY, Gravity.FAULTY)
    for limit in sensor.limits:
        counts = sound | (sensor.subsystem == "methane" and limit.direction == "high")
        for level, rank in ((limit.warning, Gravity.PAST_WARNING), (limit.alarm, Gravity.PAST_ALARM)):
            if level is not None:
                past = limit.sign * values >= limit.sign * level
                ranks = np.maximum(ranks, past * np.where(counts, rank, Gravity.FAULTY_PAST_LIMIT))
    return np.where(np.isinf(values), Gravity.UNREADABLE, ranks)
