"""Periods that start at given times on the site's clock. One can be an hour short or long."""

from collections.abc import Mapping
from datetime import date, datetime, time, timedelta
from itertools import pairwise
from typing import NamedTuple

from firedamp.site.model import Site


class Period(NamedTuple):
    """From `start_ms` up to, but not including, `end_ms`."""

    name: str
    start_ms: int
    end_ms: int


def period_at(site: Site, at_ms: int, start_times: Mapping[str, time]) -> Period:
    today = datetime.fromtimestamp(at_ms / 1000, site.timezone).date()
    days = [today + timedelta(days=offset) for offset in (-1, 0, 1)]
    starts = sorted((clock_ms(site, day, clock), name) for day in days for name, clock in start_times.items())
    return next(Period(name, start, end) for (start, name), (end, _) in pairwise(starts) if at_ms < end)


def clock_ms(site: Site, day: date, clock: time) -> int:
    """A time that autumn repeats is its first pass; one that spring skips is an hour later."""
    return round(datetime.combine(day, clock, site.timezone).timestamp() * 1000)
