"""Whether day or month comes first, settled once for a whole export: one daily file can rarely tell.

All its dates are read in each order. The order that fits is then checked against each file, and against the calendar.
"""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache

import polars as pl

from firedamp.errors import InputError
from firedamp.ingest_report import IngestReport
from firedamp.site.files import DateOrder
from firedamp.translation import N_
from firedamp_ingest.files.find_tables import FoundTable
from firedamp_ingest.files.table import AS_TEXT
from firedamp_ingest.files.times import time_text

_AMBIGUOUS_DATE = r"^(?:[[:alpha:]]+,? +)?([0-9]{1,2}[-./ 年] ?[0-9]{1,2}[-./, 月] ?(?:[0-9]{4}|[0-9]{2}))(?:[^0-9]|$)"
_AS_THE_DAYS_SHOW = {
    "day-first": N_("Dates were read day first, as the days after the 12th show."),
    "month-first": N_("Dates were read month first, as the days after the 12th show."),
    "year-first": N_("Dates were read year first, as the days after the 12th show."),
}
_FORMATS: dict[DateOrder, tuple[str, ...]] = {
    "day-first": ("%d %m %Y", "%d %m %y"),
    "month-first": ("%m %d %Y", "%m %d %y"),
    "year-first": ("%y %m %d",),
}
_MISTYPED_SHARE = 0.01  # of the rows
_CLEARLY = 10  # times fewer rows lost than in any other order

_Dates = Counter[str]  # rows, by their date as it is written


def find_date_order(tables: Sequence[FoundTable], stated: DateOrder | None, report: IngestReport) -> DateOrder | None:
    by_table = [(found, dates) for found in tables if (dates := _ambiguous_dates(found))]
    if not by_table:
        return stated
    all_dates = _Dates()
    for _, dates in by_table:
        all_dates.update(dates)
    order = stated or _evident_order(all_dates, report)
    if order is None:
        first = by_table[0][0]
        times = time_text(first.sample, first.layout.time)
        example = times.filter(times.str.contains(_AMBIGUOUS_DATE))[0]
        raise InputError(
            f"{first.table.name}: the date in '{example}' can be read in more than one way. Say which with "
            "--date-order day-first, month-first or year-first, or with files.date_order in the site file."
        )
    for found, dates in by_table:
        _refuse_contradiction(found.table.name, dates, order)
    return order


def _ambiguous_dates(found: FoundTable) -> _Dates:
    """Those that start with two small numbers, and are dates in some order."""
    table, sample, layout = found
    dates = _Dates()
    if layout.time.kind == "spelled" and time_text(sample, layout.time).str.contains(_AMBIGUOUS_DATE).any():
        for cells in table.chunks(layout.time.all_keys, AS_TEXT, quick=True):
            # Rows share few hours, so only the text before the minutes is searched, and each one once.
            hours = time_text(cells, layout.time).str.splitn(":", 2).struct[0].alias("hour").value_counts()
            counts = hours.group_by(date=pl.col("hour").str.extract(_AMBIGUOUS_DATE)).agg(pl.sum("count")).drop_nulls()
            dates.update({date: count for date, count in counts.sort("date").rows() if _is_date(date)})
    return dates


def _evident_order(dates: _Dates, report: IngestReport) -> DateOrder | None:
    lost = {order: _rows_lost(dates, order) for order in _FORMATS}
    fitting = [order for order in _FORMATS if lost[order] <= _CLEARLY * min(lost.values())]
    if len(fitting) == 1:
        order, why = fitting[0], _AS_THE_DAYS_SHOW[fitting[0]]
    elif not lost["day-first"] and all("." in date for date in dates):
        order, why = "day-first", N_("Dates with points were read as day.month.year.")
    else:
        return None
    # 01.06, 01.07 and 01.08 are more likely three days in a row than the first days of three months.
    rivals = [other for other in _FORMATS if lost[other] <= lost[order] + _MISTYPED_SHARE * dates.total()]
    if any(2 * _days_per_date(dates, other) < _days_per_date(dates, order) for other in rivals):
        return None
    report.note(why)
    return order


def _refuse_contradiction(name: str, dates: _Dates, order: DateOrder) -> None:
    """Where the days after the 12th do not fit, the others would be read as wrong days."""
    if _rows_lost(dates, order) > 1 + _MISTYPED_SHARE * dates.total():
        misfit = next(date for date in dates if not _day(date, order))
        raise InputError(
            f"{name}: '{misfit}' is no date when read {order.replace('-', ' ')}, so its other dates could "
            "be misread. Give the right --date-order, and keep files that differ in it apart."
        )


def _rows_lost(dates: _Dates, order: DateOrder) -> int:
    return sum(rows for date, rows in dates.items() if not _day(date, order))


def _days_per_date(dates: _Dates, order: DateOrder) -> float:
    """1 where the dates follow each other without a gap."""
    days = {day for date in dates if (day := _day(date, order))}
    return (max(days) - min(days) + 1) / len(days)


def _is_date(date: str) -> bool:
    return any(_day(date, order) for order in _FORMATS)


@lru_cache(maxsize=2**16)
def _day(date: str, order: DateOrder) -> int | None:
    """Its number in the calendar."""
    for pattern in _FORMATS[order]:
        with suppress(ValueError):
            return datetime.strptime(" ".join(re.findall(r"\d+", date)), pattern).toordinal()  # noqa: DTZ007
    return None
