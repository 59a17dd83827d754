"""Forecasts to grades, and grades to the condition behind a forecast alarm."""

from collections.abc import Iterator

import msgspec
import numpy as np

from firedamp.schemas.alarms import Priority
from firedamp.schemas.base import Codes, Flags, Ints
from firedamp.schemas.forecasts import STEP_MS, STEPS, Forecasts
from firedamp.schemas.grades import GRADES_BEST_FIRST, ForecastGrade, Grade
from firedamp.schemas.reasons import Code
from firedamp.series.latch import Latch
from firedamp.site import Site
from firedamp_alert_grader.conditions import Condition
from firedamp_presentation.sentences import response, worded
from firedamp_presentation.wording import quantity

GREEN, BLUE, UNKNOWN, ORANGE, RED = range(len(GRADES_BEST_FIRST))
_CODES: dict[Grade, Code] = {
    "green": Code.FORECAST_GREEN,
    "blue": Code.FORECAST_BLUE,
    "orange": Code.FORECAST_ORANGE,
    "red": Code.FORECAST_RED,
}
_SEVERITIES: tuple[Priority | None, ...] = (None, "advisory", "warning")  # calm, orange, red
_ROUNDING = 1e-9

GradeOrCondition = ForecastGrade | Condition


class ForecastTrack(msgspec.Struct):
    """One target's grades so far."""

    last_ms: int | None = None
    grade: int | None = None
    mean_reached: bool = False
    quiet_since_ms: int | None = None  # the first tick after the last forecast
    orange: Latch = msgspec.field(default_factory=Latch)
    red: Latch = msgspec.field(default_factory=Latch)


class ForecastGrader:
    def __init__(self, site: Site) -> None:
        self.site = site
        self.stale_after_ms = 2 * STEP_MS + site.source_silent_after_ms
        self.off_delay_ms = round(site.alarms.forecast_off_delay_s * 1000)

    def grade(self, tracks: dict[str, ForecastTrack], forecasts: Forecasts, live: bool) -> list[GradeOrCondition]:
        """Each change of a grade or of a condition, in the order of the minutes. Only live ones raise a condition."""
        if not len(forecasts):
            return []
        found: list[tuple[int, GradeOrCondition]] = []
        for sensor in [sensor for sensor in tracks if sensor not in forecasts.sensors]:
            del tracks[sensor]
            found.append((0, _no_longer_forecast(sensor, int(forecasts.times_ms[0]))))
        for row, sensor in enumerate(forecasts.sensors):
            found += self._grade_target(tracks.setdefault(sensor, ForecastTrack()), forecasts, row, live)
        return [finding for _, finding in sorted(found, key=lambda pair: pair[0])]

    def expire(self, tracks: dict[str, ForecastTrack], wall_ms: int) -> Iterator[ForecastGrade]:
        """Forecasts that stop are unknown. The latches are left alone, so that a delay changes no alarm."""
        for sensor, track in tracks.items():
            track.quiet_since_ms = min(track.quiet_since_ms or wall_ms, wall_ms)
            stale = wall_ms - track.quiet_since_ms >= self.stale_after_ms
            if stale and track.grade != UNKNOWN and track.last_ms is not None:
                track.grade = UNKNOWN
                yield self._graded(sensor, track.last_ms + STEP_MS, UNKNOWN)

    def _grade_target(
        self, track: ForecastTrack, forecasts: Forecasts, row: int, live: bool
    ) -> Iterator[tuple[int, GradeOrCondition]]:
        sensor, times_ms = forecasts.sensors[row], forecasts.times_ms
        limit = forecasts.limits[row]  # not the site's: a change of limits reaches us at no fixed place among them
        before_ms = np.append(times_ms[0] if track.last_ms is None else track.last_ms, times_ms[:-1])
        grades = _grades(track, forecasts, row, limit, times_ms - before_ms == STEP_MS)

        previous = np.append(-1 if track.grade is None else track.grade, grades[:-1])
        lapsed = (times_ms - before_ms > self.stale_after_ms) & (previous != UNKNOWN)
        for minute in np.flatnonzero(lapsed).tolist():
            yield minute, self._graded(sensor, int(before_ms[minute]) + STEP_MS, UNKNOWN)
        for minute in np.flatnonzero(grades != np.where(lapsed, UNKNOWN, previous)).tolist():
            yield minute, self._graded(sensor, int(times_ms[minute]), int(grades[minute]), limit)
        track.grade, track.last_ms, track.quiet_since_ms = int(grades[-1]), int(times_ms[-1]), None

        level_before = track.orange.on + track.red.on
        levels = self._alarm_levels(track, times_ms, grades, live)
        for minute in np.flatnonzero(np.diff(levels, prepend=level_before)).tolist():
            yield minute, self._condition(forecasts, row, minute, int(levels[minute]), limit)

    def _alarm_levels(self, track: ForecastTrack, times_ms: Ints, grades: Codes, live: bool) -> Codes:
        """A level comes on at once, and goes only after a spell of known, better grades."""
        levels = np.zeros(len(grades), np.int8)
        for latch, grade in ((track.orange, ORANGE), (track.red, RED)):
            reached = grades >= grade
            calm = ~reached & (grades != UNKNOWN)
            levels += latch.update(times_ms, reached & live, calm, self.off_delay_ms, self.stale_after_ms)
        return levels

    def _graded(self, sensor: str, at_ms: int, rank: int, limit: float | None = None) -> ForecastGrade:
        grade, reason = GRADES_BEST_FIRST[rank], Code.FORECAST_UNKNOWN(sensor=sensor)
        if rank != UNKNOWN:
            reason = _CODES[grade](sensor=sensor, limit=quantity(limit, self.site.sensors.get(sensor)), minutes=STEPS)
        return ForecastGrade(
            sensor=sensor, at_ms=at_ms, grade=grade, **worded(reason=reason), **response(self.site, grade)
        )

    def _condition(self, forecasts: Forecasts, row: int, minute: int, level: int, limit: float) -> Condition:
        sensor, mean = forecasts.sensors[row], forecasts.mean[row, :, minute]
        graded = self._graded(sensor, int(forecasts.times_ms[minute]), (GREEN, ORANGE, RED)[level], limit)
        peak = quantity(float(mean.max()), self.site.sensors.get(sensor))
        return Condition(
            kind="forecast",
            sensor=sensor,
            at_ms=graded.at_ms,
            severity=_SEVERITIES[level],
            situation=graded.grade,
            what=graded.reason,
            what_code=graded.reason_code,
            **worded(why=[Code.FORECAST_PEAK(value=peak, minute=mean.argmax() + 1)]),
        )


def _no_longer_forecast(sensor: str, at_ms: int) -> Condition:
    return Condition(kind="forecast", sensor=sensor, at_ms=at_ms, severity=None, situation="unknown", retired=True)


def _grades(track: ForecastTrack, forecasts: Forecasts, row: int, limit: float, consecutive: Flags) -> Codes:
    """The grade of the worst step, minute by minute. Orange needs two cycles in a row, and is blue meanwhile."""
    worst = np.array([bound[row].max(axis=0) for bound in (forecasts.lower, forecasts.mean, forecasts.upper)])
    known = np.isfinite(worst).all(axis=0)
    lower, mean, upper = (worst >= limit - _ROUNDING) & known
    confirmed = mean & np.append(track.mean_reached, mean[:-1]) & consecutive
    track.mean_reached = bool(mean[-1])
    return np.select([~known, lower, confirmed, mean | upper], [UNKNOWN, RED, ORANGE, BLUE], GREEN).astype(np.int8)
