"""The records of a file, collected block by block while `analyze` reads it."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from firedamp.clock import DAY_MS, MINUTE_MS
from firedamp.schemas.base import LONG_AGO_MS, Codes, Floats, Ints, Message
from firedamp.schemas.detections import Exceedance, Unobserved
from firedamp.schemas.frames import Frames, Quality
from firedamp.series.causes.roles import sensors_by_role
from firedamp.series.unchanged import Unchanged
from firedamp.site import Site
from firedamp.site.periods import Period
from firedamp_presentation.analysis import Analysis
from firedamp_presentation.finding_words import not_gas_marks
from firedamp_presentation.language import _
from firedamp_reporting_api.file_report import file_conclusion
from firedamp_reporting_api.review.limit_runs import LimitRuns
from firedamp_reporting_api.review.page import review_html
from firedamp_reporting_api.review.records import Records, Statistics, raise_highs
from firedamp_reporting_api.review.review import Review
from firedamp_reporting_api.review.sheets import file_xlsx
from firedamp_reporting_api.shifts import shift_at

_VOID_AFTER_MS = 31 * DAY_MS


class FileReadings:
    """Keeps statistics by shift, the machines' highs by minute, and the runs at each limit."""

    def __init__(self, site: Site) -> None:
        self._site, self._unchanged, self._runs = site, Unchanged(), LimitRuns(site)
        self._machines = sensors_by_role(site, "cutting")
        self._parts: list[tuple[int, Floats]] = []  # of shifts: a time within it, and its statistics
        self._minutes: list[tuple[Ints, Floats]] = []

    def add(self, message: Message) -> None:
        if not (isinstance(message, Frames) and len(message)):
            return
        frames = self._unchanged.repeat(self._site, message)
        times_ms, first = frames.times_ms, 0
        while first < len(times_ms):
            end = int(times_ms.searchsorted(shift_at(self._site, int(times_ms[first])).end_ms))
            values = _usable(frames.values[:, first:end], frames.quality[:, first:end])
            self._parts.append((int(times_ms[first]), _statistics(values)))
            self._add_minutes(times_ms[first:end], values)
            first = end
        self._runs.add(frames)

    def write_review(self, analysis: Analysis, folder: Path) -> None:
        review = Review.of(self._records(analysis), source=analysis.source)
        (folder / "review.html").write_text(review_html(review), encoding="utf-8")
        (folder / "review.xlsx").write_bytes(file_xlsx(review))

    def _records(self, analysis: Analysis) -> Records:
        """Of the whole file. Its last reading lasts one interval."""
        site, end_ms = self._site, analysis.end_ms + self._site.interval_ms
        self._runs.finish(end_ms)
        not_gas = (
            Unobserved(sensor=row.sensor, start_ms=row.start_ms, end_ms=row.end_ms + site.interval_ms)
            for row in analysis.exceedances
            if row.calibration
        )
        return Records(
            site=site,
            period=Period(_("Period"), analysis.start_ms, end_ms),
            until_ms=end_ms,
            versions=[(site, analysis.start_ms, end_ms)],
            readings=self,
            conclusion=file_conclusion(analysis),
            register=analysis.exceedances,
            events=analysis.events,
            networks=list(analysis.networks.values()),
            advisories=analysis.advisories,
            unobserved=[*analysis.unobserved, *not_gas],
            voids={
                shift_at(site, before_ms).end_ms: shift_at(site, after_ms).start_ms
                for (before_ms, _found), (after_ms, _next) in pairwise(self._parts)
                if after_ms - before_ms > _VOID_AFTER_MS
            },
            marks=not_gas_marks(analysis.not_gas),
        )

    def statistics(self, edges_ms: Ints) -> Statistics:
        found = Statistics.empty(len(self._site.names), len(edges_ms) - 1)
        times_ms, parts = zip(*self._parts, strict=True)
        found.add(edges_ms, np.array(times_ms), *np.stack(parts, axis=-1))
        return found

    def minute_highs(self, sensors: Sequence[str], minutes_ms: Ints) -> Floats:
        highs = np.full((len(self._machines), len(minutes_ms)), np.nan)
        for own_ms, own in self._minutes:  # a minute can be in two parts
            raise_highs(highs, minutes_ms, own_ms, own)
        return highs[[self._machines.index(name) for name in sensors]]

    def time_at_limits_ms(self, row: Exceedance, start_ms: int, end_ms: int) -> Floats:
        return self._runs.of_row(row, start_ms, end_ms)

    def _add_minutes(self, times_ms: Ints, values: Sequence[Floats]) -> None:
        if self._machines:
            minutes_ms = times_ms // MINUTE_MS * MINUTE_MS
            firsts = np.flatnonzero(np.diff(minutes_ms, prepend=LONG_AGO_MS))
            highs = [np.fmax.reduceat(values[self._site.rows[name]], firsts) for name in self._machines]
            self._minutes.append((minutes_ms[firsts], np.array(highs)))


def _usable(values: Floats, quality: Codes) -> list[Floats]:
    """A row for each sensor. Most have nothing to leave out, and are not copied."""
    rows = list(values)
    for row in np.flatnonzero(quality.max(axis=1) > Quality.UNCERTAIN.value).tolist():
        rows[row] = np.where(quality[row] <= Quality.UNCERTAIN.value, values[row], np.nan)
    return rows


def _statistics(rows: Sequence[Floats]) -> Floats:
    """Row by row, so that each is still in the processor's cache for the second and third pass."""
    found = []
    for values in rows:
        if np.isnan(total := values.sum()):
            total = (values := values[~np.isnan(values)]).sum()
        found.append((values.min(), values.max(), total, len(values)) if len(values) else (np.nan, np.nan, 0, 0))
    return np.array(found).T
