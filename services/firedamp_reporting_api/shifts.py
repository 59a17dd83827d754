"""Shifts, days, weeks and months on the site's clock, for handovers and reports. Each can be an hour short or long."""

from collections.abc import Callable
from datetime import date, datetime, time, timedelta

from firedamp.site import Site
from firedamp.site.periods import Period, clock_ms, period_at
from firedamp.site.reports import WEEKDAYS
from firedamp_presentation.language import _


def shift_at(site: Site, at_ms: int) -> Period:
    return period_at(site, at_ms, {shift_title(name): clock for name, clock in site.reports.shifts.items()})


def day_at(site: Site, at_ms: int) -> Period:
    return period_at(site, at_ms, {_("Day"): site.reports.day_starts})


def week_at(site: Site, at_ms: int) -> Period:
    day = _date_at(site, at_ms)
    first = day - timedelta(days=(day.weekday() - WEEKDAYS.index(site.reports.week_starts)) % 7)
    return _whole_days(site, _("Week"), first, first + timedelta(days=7))


def month_at(site: Site, at_ms: int) -> Period:
    first = _date_at(site, at_ms).replace(day=1)
    return _whole_days(site, _("Month"), first, (first + timedelta(days=31)).replace(day=1))


def next_time_ms(site: Site, clock: time, after_ms: int) -> int:
    """When the site's clock next shows this time."""
    return period_at(site, after_ms, {"": clock}).end_ms


def latest_periods(find_period: Callable[[Site, int], Period], site: Site, now_ms: int, count: int) -> list[Period]:
    """The present one first."""
    periods = [find_period(site, now_ms)]
    while len(periods) < count:
        periods.append(find_period(site, periods[-1].start_ms - 1))
    return periods


def shift_title(name: str) -> str:
    usual = {"Morning": _("Morning shift"), "Afternoon": _("Afternoon shift"), "Night": _("Night shift")}
    return usual.get(name) or _("%(name)s shift") % {"name": name}


def _date_at(site: Site, at_ms: int) -> date:
    """Until `day_starts`, it is still the day before."""
    today = datetime.fromtimestamp(at_ms / 1000, site.timezone).date()
    return today - timedelta(days=at_ms < clock_ms(site, today, site.reports.day_starts))


def _whole_days(site: Site, name: str, first: date, end: date) -> Period:
    return Period(name, *(clock_ms(site, day, site.reports.day_starts) for day in (first, end)))
