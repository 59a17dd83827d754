"""Shifts and days on the site's clock, for handovers and reports. Either can be an hour short or long."""

from datetime import date, datetime, time, timedelta
from itertools import pairwise
from typing import Annotated, NamedTuple
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field, field_validator

from firedamp.site.section import Section

_DAY = timedelta(days=1)


def _without_zone(clock: time) -> time:
    if clock.tzinfo:
        raise ValueError("give the time on the site's clock, such as 06:00, without a zone.")
    return clock


ClockTime = Annotated[time, AfterValidator(_without_zone)]


class Period(NamedTuple):
    """From `start_ms` up to, but not including, `end_ms`."""

    name: str
    start_ms: int
    end_ms: int


def epoch_ms(day: date, clock: time, zone: ZoneInfo) -> int:
    """A time that autumn repeats is its first pass; one that spring skips is an hour later."""
    return round(datetime.combine(day, clock, zone).timestamp() * 1000)


class ReportSettings(Section):
    # Each shift's name and start. It lasts until the next one starts.
    shifts: Annotated[dict[str, ClockTime], Field(min_length=1, max_length=24)] = {  # noqa: RUF012
        "Morning": time(6),
        "Afternoon": time(14),
        "Night": time(22),
    }
    day_starts: ClockTime = time(0)

    @field_validator("shifts")
    @classmethod
    def _sort_by_start(cls, shifts: dict[str, time]) -> dict[str, time]:
        if len(set(shifts.values())) < len(shifts):
            raise ValueError("two shifts start at the same time.")
        return dict(sorted(shifts.items(), key=lambda shift: shift[1]))

    def shift_at(self, at_ms: int, zone: ZoneInfo) -> Period:
        starts = sorted(
            (epoch_ms(day, clock, zone), name)
            for day in _days_around(at_ms, zone)
            for name, clock in self.shifts.items()
        )
        return next(Period(f"{name} shift", start, end) for (start, name), (end, _) in pairwise(starts) if at_ms < end)

    def day_at(self, at_ms: int, zone: ZoneInfo) -> Period:
        starts = [epoch_ms(day, self.day_starts, zone) for day in _days_around(at_ms, zone)]
        return next(Period("Day", start, end) for start, end in pairwise(starts) if at_ms < end)


def _days_around(at_ms: int, zone: ZoneInfo) -> list[date]:
    today = datetime.fromtimestamp(at_ms / 1000, zone).date()
    return [today - _DAY, today, today + _DAY]
