"""Whether day or month comes first, settled once for a whole export: one daily file can rarely tell."""

from collections.abc import Sequence

from firedamp.errors import InputError
from firedamp.ingest_report import IngestReport
from firedamp.site.files import DateOrder
from firedamp_ingest.files.reader import Reader
from firedamp_ingest.files.times import date_order_votes

_OUTVOTES = 10  # a mistyped date decides nothing
_ENOUGH_VOTES = 1000


def find_date_order(readers: Sequence[Reader], report: IngestReport) -> DateOrder | None:
    day_first = month_first = 0
    open_date = None
    for name, text in ((each.table.name, text) for each in readers if each.year_last for text in each.time_texts()):
        days, months, example = date_order_votes(text)
        day_first, month_first = day_first + days, month_first + months
        if example and not open_date:
            open_date = name, example
        if max(day_first, month_first) > _ENOUGH_VOTES:
            break
    if day_first > _OUTVOTES * month_first or month_first > _OUTVOTES * day_first:
        order: DateOrder = "day-first" if day_first > month_first else "month-first"
        report.note(f"Dates were read {order.replace('-', ' ')}, as the days after the 12th show.")
        return order
    if not open_date:
        return None
    name, example = open_date
    if "." in example.strip()[:3] and not month_first:
        report.note("Dates with points were read as day.month.year.")
        return "day-first"
    raise InputError(
        f"{name}: the date in '{example}' can be read in more than one way. Say which with --date-order day-first, "
        "month-first or year-first, or with files.date_order in the site file."
    )
