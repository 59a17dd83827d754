"""What is known of each sensor at the end of a series."""

from math import isnan
from typing import NamedTuple

import numpy as np

from firedamp.schemas.base import LONG_AGO_MS
from firedamp.schemas.frames import Quality
from firedamp.series.arrays import last_true
from firedamp.store.history.block import SeriesBlock, all_sensors


class LatestReading(NamedTuple):
    """A sensor's latest reading, of any quality, and the first and last times at which it had a usable one."""

    time_ms: int
    value: float | None
    quality: Quality
    first_usable_ms: int | None
    last_usable_ms: int | None


# A head is a block of one column, at the time of the last frame, with a layer for each field of LatestReading.
NO_HEAD = SeriesBlock((), np.array([LONG_AGO_MS]), np.empty((len(LatestReading._fields), 0, 1)))


def advance_head(head: SeriesBlock, frames: SeriesBlock) -> SeriesBlock:
    """The head after frames that follow it."""
    sensors = all_sensors([head, frames])
    frames = frames.only(sensors)
    values, quality = frames.cells
    cells = head.only(sensors).cells.copy()
    time_ms, value, last_quality, first_usable_ms, last_usable_ms = cells[..., 0]  # views, written in place
    rows, last = last_true(frames.sent)
    time_ms[rows], value[rows], last_quality[rows] = frames.times_ms[last], values[rows, last], quality[rows, last]
    usable_ms = np.where(quality < Quality.CALIBRATION.value, frames.times_ms, np.nan)
    np.fmin(first_usable_ms, np.fmin.reduce(usable_ms, axis=1), out=first_usable_ms)
    np.fmax(last_usable_ms, np.fmax.reduce(usable_ms, axis=1), out=last_usable_ms)
    return SeriesBlock(sensors, frames.times_ms[-1:], cells)


def none_if_nan(value: float) -> float | None:
    return None if isnan(value) else float(value)


def int_if_known(time_ms: float) -> int | None:
    return None if isnan(time_ms) else int(time_ms)
