"""What a review is made from, whether it is of the store or of a file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, Self

import numpy as np

from firedamp.alarms.load import AlarmLoad
from firedamp.findings import Finding
from firedamp.schemas.advisories import Advisory
from firedamp.schemas.base import Floats, Ints
from firedamp.schemas.detections import Event, Exceedance, Unobserved
from firedamp.schemas.networks import Network
from firedamp.site import Site
from firedamp.site.periods import Period
from firedamp_presentation.causes import EventCauses
from firedamp_presentation.conclusion import Conclusion
from firedamp_reporting_api.findings.verdict import real_rows
from firedamp_reporting_api.shifts import shift_at


class Statistics(NamedTuple):
    """Of usable readings, in arrays of (sensors, spans). Without readings, `low` and `high` are NaN."""

    low: Floats
    high: Floats
    total: Floats
    readings: Floats

    @classmethod
    def empty(cls, sensors: int, spans: int) -> Self:
        return cls(*np.full((2, sensors, spans), np.nan), *np.zeros((2, sensors, spans)))

    def add(self, edges_ms: Ints, times_ms: Ints, low: Floats, high: Floats, total: Floats, readings: Floats) -> None:
        """Adds buckets, given in order of time, each to the span that holds it."""
        places, firsts = np.unique(edges_ms.searchsorted(times_ms, "right") - 1, return_index=True)
        if len(places):
            parts = low, high, np.where(readings > 0, total, 0), np.nan_to_num(readings)
            for combine, own, part in zip((np.fmin, np.fmax, np.add, np.add), self, parts, strict=True):
                own[:, places] = combine(own[:, places], combine.reduceat(part, firsts, axis=1))


def raise_highs(highs: Floats, minutes_ms: Ints, found_ms: Ints, found: Floats) -> None:
    """`highs` has a column for each of `minutes_ms`, and `found` one for each of `found_ms`."""
    places = minutes_ms.searchsorted(found_ms)
    wanted = places != minutes_ms.searchsorted(found_ms, "right")
    highs[:, places[wanted]] = np.fmax(highs[:, places[wanted]], found[:, wanted])


class Readings(Protocol):
    """Spans lie between successive `edges_ms`."""

    def statistics(self, edges_ms: Ints) -> Statistics:
        """With a row for each of the site's sensors."""

    def minute_highs(self, sensors: Sequence[str], minutes_ms: Ints) -> Floats:
        """For each sensor, its highest usable reading in each of these minutes, or NaN."""

    def time_at_limits_ms(self, row: Exceedance, start_ms: int, end_ms: int) -> Floats:
        """The row's time at or past the warning limit, then the alarm limit, within the span. NaN if not known."""


class CalibrationTally(NamedTuple):
    results: Sequence[str]  # of those that began in the period
    overdue: Sequence[str]  # meters, at any time in the period
    still_overdue: Sequence[str]  # at its end
    unrecorded: Sequence[str]  # meters that need calibration, and have none on record that passed


@dataclass(frozen=True)
class Records:
    site: Site  # with every sensor that the period had
    period: Period
    until_ms: int  # before the period's end while that is still running
    versions: Sequence[tuple[Site, int, int]]  # each site file, with the start and end of its time in force
    readings: Readings
    conclusion: Conclusion
    register: Sequence[Exceedance]
    events: Sequence[Event]  # without confirmed gas tests and meter faults
    networks: Sequence[Network | EventCauses]  # of those events
    advisories: Sequence[Advisory]
    unobserved: Sequence[Unobserved]
    findings: Mapping[str, Finding] = field(default_factory=dict)
    marks: Mapping[str, str] = field(default_factory=dict)  # what the register says of them, by exceedance id
    takes_findings: bool = False  # a file does not, nor does a period without readings
    # By their start, the ends of long runs of shifts without a row. One wrong year in a file makes thousands.
    voids: Mapping[int, int] = field(default_factory=dict)
    not_running_ms: int = 0  # the part of the period before the site was set up
    # These two are None if Firedamp was not running then, as for a file.
    calibrations: CalibrationTally | None = None
    alarm_load: AlarmLoad | None = None

    @property
    def excluded(self) -> list[Finding]:
        return [finding for finding in self.findings.values() if finding.excluded]

    @property
    def counted(self) -> list[Exceedance]:
        """The register without declared calibrations, and without confirmed gas tests and meter faults."""
        return [row for row in real_rows(self.register, self.findings) if not row.calibration]

    def site_at(self, time_ms: int) -> Site:
        return next(site for site, _, end_ms in self.versions if time_ms < end_ms)

    def shifts(self) -> list[Period]:
        """Cut to the period. Each is as the site file had it when it began. A void has no name."""
        found, from_ms = [], self.period.start_ms
        while from_ms < self.until_ms:
            shift = shift_at(self.site_at(from_ms), from_ms)
            if from_ms in self.voids:
                shift = Period("", from_ms, self.voids[from_ms])
            found.append(Period(shift.name, from_ms, min(shift.end_ms, self.until_ms)))
            from_ms = shift.end_ms
        return found
