"""Each sensor's state, step by step through an event, judged by the site file that was in force at each step."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import isnan
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from firedamp.alarms.out_of_service import is_silenced
from firedamp.schemas.base import Flags
from firedamp.schemas.grades import Grade
from firedamp.site import Sensor
from firedamp_presentation.wording import GRADE_OF_SEVERITY
from firedamp_reporting_api.observed_time import out_of_service_periods
from firedamp_reporting_api.site_history import SiteHistory
from firedamp_reporting_api.status.grade import SensorCondition, grade_rank
from firedamp_reporting_api.store.advisories import advisories_between
from firedamp_reporting_api.store.meters import calibrations_between
from firedamp_reporting_api.store.readings import reading_trend
from firedamp_reporting_api.store.trends import Trend
from firedamp_reporting_api.store.unobserved import unobserved_between

_MOST_STEPS = 720
_MOST_STATES = 60_000  # over all sensors
_LEAD_IN_POINTS = 120


class SensorState(NamedTuple):
    value: float | None  # the worst of the step, or the last that was seen
    grade: Grade
    condition: SensorCondition
    suspect: bool = False


@dataclass(frozen=True)
class Replay:
    step_ms: int
    times_ms: list[int]  # when each step starts
    states: dict[str, list[SensorState]]


class _Bucket(NamedTuple):
    start_ms: int
    end_ms: int
    low: float
    high: float
    marked_high: float

    def touches(self, start_ms: int, end_ms: int) -> bool:
        return start_ms < self.end_ms and end_ms >= self.start_ms


def read_replay(connection: Connection, window: SiteHistory, sensors: Sequence[str]) -> Replay:
    site, start_ms, end_ms = window.site, window.start_ms, window.end_ms
    points = min(_MOST_STEPS, _MOST_STATES // max(len(sensors), 1), 2 * (end_ms - start_ms) // site.interval_ms + 2)
    trend = reading_trend(connection, site.site, sensors, start_ms, end_ms, points)
    # A slow meter's reading from before the window still stands at its start.
    lead_in_ms = max(map(site.silent_after_ms, sensors), default=1)
    lead_in = reading_trend(connection, site.site, sensors, start_ms - lead_in_ms, start_ms, _LEAD_IN_POINTS)
    times_ms = list(range(start_ms - start_ms % trend.width_ms, end_ms, trend.width_ms))
    judge = _Judge(connection, window, times_ms, trend.width_ms)
    states = {
        name: list(judge.states(name, [*_buckets(lead_in, row), *_buckets(trend, row)]))
        for row, name in enumerate(sensors)
    }
    return Replay(trend.width_ms, times_ms, states)


def _buckets(trend: Trend, row: int) -> Iterator[_Bucket]:
    """Those in which the sensor gave a value."""
    layers = trend.times_ms, trend.times_ms + trend.width_ms, trend.low[row], trend.high[row], trend.marked_high[row]
    given = np.isfinite(trend.high[row]) | np.isfinite(trend.marked_high[row])
    return map(_Bucket._make, zip(*(layer[given].tolist() for layer in layers), strict=True))


class _Judge:
    def __init__(self, connection: Connection, window: SiteHistory, times_ms: list[int], step_ms: int) -> None:
        site, span = window.site, (window.start_ms, window.end_ms)
        self._times_ms, self._step_ms = np.array(times_ms), step_ms
        self._sites = [window.site_at(time_ms) for time_ms in times_ms]
        self._register = window.register
        self._gaps = [gap for version in window.versions for gap in unobserved_between(connection, *version)]
        self._calibrations = calibrations_between(connection, site.site, *span)
        self._suspicions = [
            (it.sensor, it.start_ms, window.end_ms if it.ongoing else it.at_ms)
            for it in advisories_between(connection, site.site, *span)
            if it.kind == "suspect_meter" and not it.blind_only
        ]
        self._out: list[set[str]] = [set() for _ in times_ms]
        for period in out_of_service_periods(connection, site.site, window.end_ms):
            for step in self._during([(period.start_ms, period.end_ms)]).nonzero()[0]:
                self._out[step].add(period.sensor)

    def _during(self, spans: Iterable[tuple[int, int]]) -> Flags:
        """The steps that any of the spans touches."""
        touched = np.zeros(len(self._times_ms), bool)
        for start_ms, end_ms in spans:
            touched |= (self._times_ms < end_ms) & (self._times_ms + self._step_ms > start_ms)
        return touched

    def states(self, name: str, buckets: list[_Bucket]) -> Iterator[SensorState]:
        meters = {meter for site in (self._sites[0], self._sites[-1]) for meter in site.meters_behind(name)}
        in_gap = self._during((it.start_ms, it.end_ms) for it in self._gaps if it.sensor == name)
        calibrations = [it for it in self._calibrations if it.sensor in meters]
        suspect = self._during((start_ms, end_ms) for sensor, start_ms, end_ms in self._suspicions if sensor == name)
        starts_ms = np.array([bucket.start_ms for bucket in buckets])
        counts = np.searchsorted(np.maximum.accumulate(starts_ms), self._times_ms + self._step_ms).tolist()
        for step, (time_ms, site, count) in enumerate(zip(self._times_ms.tolist(), self._sites, counts, strict=True)):
            if name not in site.sensors:
                yield SensorState(None, "unknown", "never_seen")
                continue
            value: float | None = None
            grade: Grade = "green"
            condition: SensorCondition = "silent"
            if count:
                bucket, holds_ms = buckets[count - 1], site.holds_for_ms(name)
                calibrating = any(bucket.touches(it.start_ms, it.end_ms) for it in calibrations)
                value, grade, condition = self._read(name, site.sensors[name], bucket, calibrating)
                too_old = holds_ms is not None and time_ms - bucket.end_ms >= holds_ms
                if too_old or (condition == "ok" and bucket.end_ms <= time_ms and in_gap[step]):
                    condition = "silent"
            if is_silenced(site, self._out[step], "sensor_fault", name, None):
                condition = "out_of_service"
            if grade == "green" and (condition != "ok" or suspect[step]):
                grade = "unknown"
            yield SensorState(value, grade, condition, bool(suspect[step]))

    def _read(
        self, name: str, sensor: Sensor, bucket: _Bucket, calibrating: bool
    ) -> tuple[float, Grade, SensorCondition]:
        """A reading that is marked bad can show danger, but never safety. Test gas shows neither."""
        usable = [it for it in (bucket.high, bucket.low) if not isnan(it)][:: 1 if sensor.hazard == "high" else -1]
        found: list[tuple[float, Grade, SensorCondition]] = [(it, _grade(sensor, it), "ok") for it in usable]
        if not isnan(marked := bucket.marked_high):
            if calibrating:
                found.insert(0, (marked, "green", "calibrating"))
            else:
                # The register knows which marked readings counted, and which were fault codes.
                counted = any(it.sensor == name and bucket.touches(it.start_ms, it.end_ms) for it in self._register)
                found.append((marked, _grade(sensor, marked) if counted else "green", "faulty"))
        return max(found, key=lambda it: grade_rank(it[1]))


def _grade(sensor: Sensor, value: float) -> Grade:
    reached = (
        GRADE_OF_SEVERITY[severity]
        for limit in sensor.limits
        for severity, level in (("warning", limit.warning), ("alarm", limit.alarm))
        if level is not None and value * limit.sign >= level * limit.sign
    )
    return max(reached, key=grade_rank, default="green")
