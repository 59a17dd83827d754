"""Each meter's figures in each shift."""

from collections import defaultdict
from collections.abc import Container, Sequence
from itertools import pairwise
from math import isnan
from typing import NamedTuple

import numpy as np

from firedamp.clock import MINUTE_MS
from firedamp.schemas.base import Floats
from firedamp.schemas.detections import Exceedance
from firedamp_reporting_api.review.cutting import cutting_lost
from firedamp_reporting_api.review.records import Records
from firedamp_reporting_api.review.spans import as_arrays, covered_ms
from firedamp_reporting_api.shifts import shift_title


class MeterFigures(NamedTuple):
    """One meter in some shifts. None is not known, or for a meter without that limit, not judged."""

    maximum: float | None = None
    mean: float | None = None
    minimum: float | None = None
    exceedances: int | None = None
    at_warning_min: float | None = None
    at_alarm_min: float | None = None
    unobserved_min: float | None = None
    cutting_lost_min: float | None = None
    cutting_unobserved_min: float | None = None  # in or after an exceedance, so more may have been lost


class MeterTable:
    """Arrays of (sensors, shifts). An exceedance counts in the period's first shift that it touches."""

    def __init__(self, records: Records) -> None:
        self._records, site = records, records.site
        self.shifts = records.shifts()
        self._edges_ms = edges_ms = np.array([*(shift.start_ms for shift in self.shifts), records.until_ms])
        self._found = records.readings.statistics(edges_ms)
        shape = len(site.names), len(self.shifts)

        self._installed_ms = np.zeros(shape)
        self._has_limit = np.zeros((2, *shape), bool)  # any, and an alarm limit
        for version, start_ms, end_ms in records.versions:
            in_force_ms = covered_ms(*as_arrays([(start_ms, end_ms)]), edges_ms)
            for name, sensor in version.sensors.items():
                self._installed_ms[site.rows[name]] += in_force_ms
                levels = [bool(sensor.limits), any(limit.alarm is not None for limit in sensor.limits)]
                self._has_limit[:, site.rows[name]] |= np.outer(levels, in_force_ms > 0)

        gaps = defaultdict(list)
        for gap in records.unobserved:
            gaps[gap.sensor].append((gap.start_ms, gap.end_ms))
        self._unobserved_ms = np.array([covered_ms(*as_arrays(gaps[name]), edges_ms) for name in site.names])

        rows = [row for row in records.counted if row.sensor in site.rows]
        self._exceedances, self._at_limits_ms = np.zeros(shape), np.zeros((2, *shape))
        for row in rows:
            self._enter(row)
        self._cutting = cutting_lost(records, rows, edges_ms, self._found)

    @property
    def shift_names(self) -> list[str]:
        """In the order of the day."""
        named = (shift_title(name) for site, *_ in self._records.versions for name in site.reports.shifts)
        return list(dict.fromkeys(named))

    def in_shifts_named(self, name: str) -> dict[str, MeterFigures]:
        return self.over([place for place, shift in enumerate(self.shifts) if shift.name == name])

    def over(
        self, places: Sequence[int] | slice = slice(None), among: Container[str] | None = None
    ) -> dict[str, MeterFigures]:
        """By sensor, over the shifts at these places. A sensor that the site did not have then is left out."""
        low, high, total, count = (layer[:, places] for layer in self._found)
        if not low.size:
            return {}
        low, high, readings = np.fmin.reduce(low, axis=1), np.fmax.reduce(high, axis=1), count.sum(axis=1)
        # Rounding in the sum must not put the mean of a steady 1.3 beside 1.3.
        mean = np.clip(total.sum(axis=1) / np.where(readings, readings, np.nan), low, high)
        exceedances, at_limits_ms = (
            self._exceedances[:, places].sum(axis=1),
            self._at_limits_ms[..., places].sum(axis=2),
        )
        judged = (self._has_limit[..., places] & (count > 0)).any(axis=2) | (at_limits_ms != 0)
        judged[0] |= exceedances > 0
        cutting = np.full((2, len(low)), np.nan)
        if self._cutting:
            cutting = _lost_and_unseen(*(part[:-1, places].sum(axis=1) for part in self._cutting))
        columns = [
            high,
            mean,
            low,
            np.where(judged[0], exceedances, np.nan),
            *np.where(judged, at_limits_ms / MINUTE_MS, np.nan),
            self._unobserved_ms[:, places].sum(axis=1) / MINUTE_MS,
            *np.where(judged[0], cutting, np.nan),
        ]
        installed = self._installed_ms[:, places].sum(axis=1) > 0
        rows = zip(self._records.site.names, installed, np.array(columns).T.tolist(), strict=True)
        return {
            name: _figures(values)
            for name, is_installed, values in rows
            if is_installed and (among is None or name in among)
        }

    def cutting_of_site(self) -> tuple[float | None, float | None]:
        """The minutes that were lost, and those that may have been."""
        if not self._cutting:
            return None, None
        lost, unseen = _lost_and_unseen(*(part[-1].sum(keepdims=True) for part in self._cutting))[:, 0].tolist()
        return _known(lost), unseen

    def highs_and_means(self, name: str) -> tuple[Floats, Floats]:
        _, high, total, count = (layer[self._records.site.rows[name]] for layer in self._found)
        return high, total / np.where(count, count, np.nan)

    def observed_min(self, name: str) -> float:
        row = self._records.site.rows[name]
        return float((self._installed_ms[row] - self._unobserved_ms[row]).sum()) / MINUTE_MS

    def _enter(self, row: Exceedance) -> None:
        site, edges_ms = self._records.site, self._edges_ms
        sensor, reach_ms = site.rows[row.sensor], row.end_ms + site.silent_after_ms(row.sensor)
        # The row in pieces. The first is before the period, and the last after it.
        first, last = edges_ms.searchsorted([row.start_ms, reach_ms - 1], "right").tolist()
        cuts_ms = [row.start_ms, *edges_ms[first:last].tolist(), reach_ms]
        pieces_ms = np.zeros((2, len(edges_ms) + 1))
        pieces_ms[:, first : last + 1] = self._times_ms(row, cuts_ms)
        self._at_limits_ms[:, sensor] += pieces_ms[:, 1:-1]
        shift = min(max(first - 1, 0), len(self.shifts) - 1)
        self._exceedances[sensor, shift] += 1

        # A reading off the meter's scale is not usable, and yet it is the worst.
        worst, extremes = (np.fmax, self._found.high) if row.direction == "high" else (np.fmin, self._found.low)
        within = edges_ms[0] <= row.start_ms and row.end_ms < edges_ms[-1]
        if within and worst(seen := worst.reduce(extremes[sensor, shift:last]), row.peak) != seen:
            extremes[sensor, shift] = row.peak

    def _times_ms(self, row: Exceedance, cuts_ms: Sequence[int]) -> Floats:
        """The register's totals, shared out. The longest piece gets the rest, which saves reading it."""
        totals_ms = np.array([row.at_warning_s, row.at_alarm_s], float) * 1000
        pieces = dict(enumerate(pairwise(cuts_ms)))
        outside = {
            place for place, (from_ms, _) in pieces.items() if not self._edges_ms[0] <= from_ms < self._edges_ms[-1]
        }
        longest = int(np.diff(cuts_ms).argmax())
        takes_rest = not (longest in outside or row.ongoing or np.isnan(totals_ms).any())
        times_ms = np.zeros((2, len(pieces)))
        for place in pieces.keys() - ({longest} if takes_rest else outside):
            times_ms[:, place] = self._records.readings.time_at_limits_ms(row, *pieces[place])
        if takes_rest:
            times_ms[:, longest] = np.maximum(totals_ms - times_ms.sum(axis=1), 0)
        return times_ms


def _lost_and_unseen(lost: Floats, unseen: Floats) -> Floats:
    return np.array([np.where((lost == 0) & (unseen > 0), np.nan, lost), unseen])


def _known(value: float) -> float | None:
    return None if isnan(value) else value


def _figures(values: Sequence[float]) -> MeterFigures:
    maximum, mean, minimum, exceedances, *minutes = map(_known, values)
    return MeterFigures(maximum, mean, minimum, None if exceedances is None else int(exceedances), *minutes)
