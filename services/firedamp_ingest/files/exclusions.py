"""Marks the readings of confirmed gas tests and meter faults, as those of a declared calibration are.

They stay in the register. To everything else they are unknown, and never a quiet time.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from firedamp.findings import MARGIN_MS, FindingCause
from firedamp.schemas.base import Flags, Ints
from firedamp.schemas.blocks import take
from firedamp.schemas.detections import Exceedance
from firedamp.schemas.frames import Frames, Quality
from firedamp.series.arrays import any_row
from firedamp.series.limits import LimitTable
from firedamp.site import Site


class Exclusion(NamedTuple):
    sensor: str
    start_ms: int
    end_ms: int
    cause: FindingCause
    line: int  # of the findings file
    rounding_ms: int = 0  # how much later the end may have been


class Exclusions:
    def __init__(self, site: Site, spans: Sequence[Exclusion] = ()) -> None:
        self._site, self.spans = site, spans
        reach_ms = [(it.start_ms - MARGIN_MS, it.end_ms + it.rounding_ms + MARGIN_MS) for it in spans]
        self._reach_ms = np.array(reach_ms, np.int64).reshape(-1, 2)
        self.matched: set[Exclusion] = set()  # those that held a reading past a limit

    def mark(self, frames: Frames, sensors: Collection[str]) -> None:
        """In place, in those of the `sensors` that have findings."""
        if not (self.spans and len(frames)):
            return
        times_ms = frames.times_ms
        for index in self._near(times_ms[0], times_ms[-1]):
            if (span := self.spans[index]).sensor in sensors:
                self._mark(frames, span, slice(*times_ms.searchsorted(self._reach_ms[index] + [0, 1])))

    def causes_of(self, register: Iterable[Exceedance]) -> dict[str, FindingCause]:
        """By exceedance id, of the rows that were marked."""
        return {
            row.exceedance_id: self.spans[index].cause
            for row in register
            if row.calibration
            for index in self._near(row.start_ms, row.start_ms)
            if self.spans[index].sensor == row.sensor
        }

    def _near(self, start_ms: int, end_ms: int) -> Ints:
        return np.flatnonzero((self._reach_ms[:, 0] <= end_ms) & (self._reach_ms[:, 1] >= start_ms))

    def _mark(self, frames: Frames, span: Exclusion, near: slice) -> None:
        site, sensor = self._site, self._site.sensors[span.sensor]
        part = take(frames, near)
        row, times_ms = site.rows[span.sensor], part.times_ms
        past: Flags = np.zeros(len(part), bool)
        if sensor.limits:
            past = any_row(LimitTable(site, ((span.sensor, it) for it in sensor.limits)).exceeding(part))
        # In the margins lie the rise and the fall. A reading there that is past a limit is of another exceedance.
        during = past & (span.start_ms <= times_ms) & (times_ms <= span.end_ms + span.rounding_ms)
        around = ~past & part.usable[row]
        if span.sensor in site.changes_only:  # its next reading may have to stand for hours
            around &= times_ms < span.end_ms
        frames.quality[row, near][during | around] = Quality.CALIBRATION
        if during.any():
            self.matched.add(span)
