"""When the site's shifts, days and weeks start, and when its reviews are mailed."""

from datetime import time
from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, Field, field_validator

from firedamp.site.section import Section


def _without_zone(clock: time) -> time:
    if clock.tzinfo:
        raise ValueError("give the time on the site's clock, such as 06:00, without a zone.")
    return clock


ClockTime = Annotated[time, AfterValidator(_without_zone)]
Weekday = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
WEEKDAYS: tuple[Weekday, ...] = get_args(Weekday)


class ReportSettings(Section):
    # Each shift's name and start. It lasts until the next one starts.
    shifts: Annotated[dict[str, ClockTime], Field(min_length=1, max_length=24)] = {  # noqa: RUF012
        "Morning": time(6),
        "Afternoon": time(14),
        "Night": time(22),
    }
    day_starts: ClockTime = time(0)
    week_starts: Weekday = "monday"
    mail_at: ClockTime = time(7)  # a review is mailed at the first such time after its period

    @field_validator("shifts")
    @classmethod
    def _sort_by_start(cls, shifts: dict[str, time]) -> dict[str, time]:
        if len(set(shifts.values())) < len(shifts):
            raise ValueError("two shifts start at the same time.")
        return dict(sorted(shifts.items(), key=lambda shift: shift[1]))
