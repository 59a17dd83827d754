"""A period's readings for its review. Single frames are read only where the roll-ups fall short."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sqlalchemy import Connection

from firedamp.clock import MINUTE_MS
from firedamp.schemas.base import Floats, Ints
from firedamp.schemas.detections import Exceedance
from firedamp.schemas.frames import Frames, Quality
from firedamp.site import Site
from firedamp.store.tables import READINGS
from firedamp_reporting_api.review.limit_runs import LimitRuns
from firedamp_reporting_api.review.records import Statistics, raise_highs
from firedamp_reporting_api.site_history import SiteHistory
from firedamp_reporting_api.store.trends import Marked, TrendReader


@dataclass(frozen=True)
class StoredReadings:
    connection: Connection
    history: SiteHistory
    marked: Sequence[Marked]

    def statistics(self, edges_ms: Ints) -> Statistics:
        site = self.history.site
        found = Statistics.empty(len(site.names), len(edges_ms) - 1)
        for part in TrendReader(self.connection, READINGS, site.site, site.names, self.marked).buckets_within(edges_ms):
            low, high, _, total, readings, _ = part.cells
            found.add(edges_ms, part.times_ms, low, high, total, readings)
        return found

    def minute_highs(self, sensors: Sequence[str], minutes_ms: Ints) -> Floats:
        highs = np.full((len(sensors), len(minutes_ms)), np.nan)
        for part in self._reader(sensors).minutes(minutes_ms):
            raise_highs(highs, minutes_ms, part.times_ms, part.cells[1])
        return highs

    def time_at_limits_ms(self, row: Exceedance, start_ms: int, end_ms: int) -> Floats:
        if (site := self._judged_by(row)) is None:
            return np.full(2, np.nan)
        reader, from_ms = self._reader([row.sensor]), max(row.start_ms, start_ms - site.silent_after_ms(row.sensor))
        values, quality = (stored := reader.frames(from_ms, end_ms)).cells
        if not len(stored.times_ms) and _had_readings(reader, from_ms, end_ms):
            return np.full(2, np.nan)  # its readings have been removed with age
        runs = LimitRuns(site.only([row.sensor]))
        if len(stored.times_ms):
            codes = np.nan_to_num(quality, nan=Quality.MISSING.value).astype(np.int8)  # a repeated value counts as sent
            runs.add(Frames(times_ms=stored.times_ms, sensors=stored.sensors, values=values, quality=codes))
        runs.finish(end_ms)
        return runs.of_row(row, start_ms, end_ms)

    def _judged_by(self, row: Exceedance) -> Site | None:
        """The site file of the row's own time. Live readings with old times are judged by the present one."""
        later = [version.site for version in self.history.versions if version.end_ms > row.start_ms]
        for site in [*later, self.history.snapshot.site]:
            limits = site.sensors[row.sensor].limits if row.sensor in site.sensors else ()
            if any(it.direction == row.direction and it.of(row.severity) == row.limit for it in limits):
                return site
        return None

    def _reader(self, sensors: Sequence[str]) -> TrendReader:
        return TrendReader(self.connection, READINGS, self.history.site.site, tuple(sensors))


def _had_readings(reader: TrendReader, start_ms: int, end_ms: int) -> bool:
    """By the roll-ups, which outlive single frames."""
    minutes_ms = np.arange(start_ms - start_ms % MINUTE_MS, end_ms, MINUTE_MS)
    return any(part.between(minutes_ms[0], end_ms).cells[4].any() for part in reader.minutes(minutes_ms))
