"""A review as one page that opens offline and prints on A4."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from firedamp.schemas.grades import Grade
from firedamp.site import Site
from firedamp_presentation.charts import Line, limit_rules, time_chart
from firedamp_presentation.explanations import sensor_title
from firedamp_presentation.language import _
from firedamp_presentation.templating import environment
from firedamp_presentation.wording import day, separated
from firedamp_reporting_api.review.cutting import RESTART_MINUTES
from firedamp_reporting_api.review.meters import MeterFigures
from firedamp_reporting_api.review.records import Records
from firedamp_reporting_api.review.review import Review
from firedamp_reporting_api.review.totals import cutting_text, minutes_text
from firedamp_reporting_api.shifts import shift_at

MOST_ROWS = 500  # of the register. The worst are kept, and the sheets have every row
_MOST_CHARTS = 4


class ShiftCell(NamedTuple):
    """One shift of one day, over all meters with limits."""

    target: str | None  # the one that read highest
    highest: float | None
    exceedances: int | None
    unobserved_min: float  # at the least observed
    tone: Grade


def review_html(review: Review) -> str:
    records, meters = review.records, review.meters
    marked = {finding.exceedance_id for finding in records.excluded}  # what left the counts must be there to see
    worst_first = sorted(
        records.register,
        key=lambda it: (it.exceedance_id not in marked, it.severity != "alarm", it.start_ms - it.end_ms),
    )
    return (
        environment(__package__)
        .get_template("review.html")
        .render(
            review=review,
            records=records,
            site=records.site,
            by_shift={name: meters.in_shifts_named(name) for name in meters.shift_names},
            whole=meters.over(),
            before=review.previous_meters.over() if review.previous_meters else {},
            limits=_limits_in_force(records),
            title=review_title(records),
            calendar=_calendar(review),
            drawn=list(_charts(review)),
            register=sorted(worst_first[:MOST_ROWS], key=lambda row: row.start_ms),
            nothing=MeterFigures(),
            minutes=minutes_text,
            cutting=cutting_text,
            restart_minutes=RESTART_MINUTES,
        )
    )


def review_title(records: Records) -> str:
    site, period = records.site, records.period
    days = {"start": day(period.start_ms, site.timezone), "end": day(period.end_ms - 1, site.timezone)}
    return _("%(site)s: %(start)s to %(end)s") % {"site": site.site, **days}


def _limits_in_force(records: Records) -> dict[str, list[tuple[int, str]]]:
    """For each sensor that had any limit in the period: its limits in words, each with the time when they began."""
    found = {}
    for name in (name for name, sensor in records.site.sensors.items() if sensor.limits):
        each = [
            (start_ms, separated(rule.label for rule in limit_rules(site.sensors[name])) or _("no limits"))
            for site, start_ms, _end_ms in records.versions
            if name in site.sensors
        ]
        found[name] = [next(same) for _words, same in groupby(each, lambda pair: pair[1])]
    return found


def _calendar(review: Review) -> dict[str, dict[str, ShiftCell]]:
    """By the day on which each shift began, even if that is before the period, and by the shift's name."""
    site = review.records.site
    places = defaultdict[tuple[str, str], list[int]](list)
    for place, shift in enumerate(review.meters.shifts):
        if not shift.name:
            continue
        whole = shift_at(review.records.site_at(shift.start_ms), shift.start_ms)
        places[day(whole.start_ms, site.timezone), shift.name].append(place)
    with_limits = {name for name, sensor in site.sensors.items() if sensor.limits}
    calendar = defaultdict[str, dict[str, ShiftCell]](dict)
    for (date, name), own in places.items():
        calendar[date][name] = _cell(site, review.meters.over(own, with_limits))
    return calendar


def _cell(site: Site, found: Mapping[str, MeterFigures]) -> ShiftCell:
    watched = found.values()
    highs = {name: high for name in site.targets if name in found and (high := found[name].maximum) is not None}
    target = max(highs, key=lambda name: site.sensors[name].to_percent(highs[name]), default=None)
    counts = [it.exceedances for it in watched if it.exceedances is not None]
    tone: Grade = "green"
    if any(it.at_alarm_min for it in watched):
        tone = "red"
    elif any(it.at_warning_min or it.exceedances for it in watched):
        tone = "orange"
    unobserved_min = max((it.unobserved_min or 0 for it in watched), default=0)
    return ShiftCell(target, highs[target] if target else None, sum(counts) if counts else None, unobserved_min, tone)


def _charts(review: Review) -> Iterator[Markup]:
    records, site = review.records, review.records.site
    times_ms = np.array([shift[1:] for shift in review.meters.shifts]).ravel()
    for name in site.targets[:_MOST_CHARTS]:
        highs, means = (values.repeat(2) for values in review.meters.highs_and_means(name))
        lines = [Line(_("shift’s maximum"), times_ms, highs), Line(_("shift’s mean"), times_ms, means, "second")]
        rules = [
            rule
            for version, start_ms, end_ms in records.versions
            if name in version.sensors
            for rule in limit_rules(version.sensors[name], start_ms, end_ms)
        ]
        span = records.period.start_ms, records.until_ms
        yield time_chart(sensor_title(site, name), *span, site.timezone, lines, rules=rules, height=70, from_zero=True)
