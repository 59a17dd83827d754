"""The period that a page's address asks for. A time without a zone is on the site's clock."""

from datetime import datetime
from typing import Annotated, Literal

from fastapi import Depends, Query

from firedamp.clock import DAY_MS, HOUR_MS
from firedamp.errors import InputError
from firedamp.site import Site
from firedamp.site.periods import Period
from firedamp_presentation.language import _
from firedamp_presentation.wording import integer
from firedamp_reporting_api.console.page import TheScreen
from firedamp_reporting_api.parameters import TheSite
from firedamp_reporting_api.shifts import day_at, month_at, shift_at, week_at

MOST_DAYS = 1100
PeriodKind = Literal["shift", "day", "week", "month"]
PERIODS = {"shift": shift_at, "day": day_at, "week": week_at, "month": month_at}


def _epoch_ms(time: datetime, site: Site) -> int:
    if not 1971 <= time.year < 9000:
        raise InputError(_("Give a year from 1971 on, with four digits."))
    return round(time.replace(tzinfo=time.tzinfo or site.timezone).timestamp() * 1000)


def _requested_period(
    screen: TheScreen,
    site: TheSite,
    period: PeriodKind | None = None,
    at: datetime | None = None,
    start: datetime | None = None,
    end: datetime | None = None,
    hours: Annotated[float | None, Query(ge=0.01, le=MOST_DAYS * 24)] = None,
) -> Period:
    """The `period` that holds `at`; else the last `hours`; else from `start` to `end`, by default the last day."""
    if period:
        return PERIODS[period](site, _epoch_ms(at, site) if at else screen.now_ms)
    end_ms = _epoch_ms(end, site) if end and not hours else screen.now_ms
    start_ms = _epoch_ms(start, site) if start and not hours else end_ms - round((hours or 24) * HOUR_MS)
    if not 0 < end_ms - start_ms <= MOST_DAYS * DAY_MS:
        problem = _("The period must end after it starts, and last at most %(days)s days.")
        raise InputError(problem % {"days": integer(MOST_DAYS)})
    return Period(_("Period"), start_ms, end_ms)


RequestedPeriod = Annotated[Period, Depends(_requested_period)]
