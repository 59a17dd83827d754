"""A review as sheets. An empty cell is not known."""

from collections.abc import Iterator

from firedamp_presentation.sheets import Cell, Sheet, to_xlsx
from firedamp_presentation.wording import local
from firedamp_reporting_api.period_report.common_sheets import register_sheet, summary_sheet
from firedamp_reporting_api.review.meters import MeterFigures, MeterTable
from firedamp_reporting_api.review.review import Review

_MOST_SHIFT_ROWS = 50_000  # more would take minutes to write


def review_sheets(review: Review) -> list[Sheet]:
    columns = MeterFigures._fields
    return [
        Sheet("Review", ["section", "figure", "of", "name", "value", "previous"], list(_totals(review))),
        Sheet(
            "Meters",
            ["sensor", "description", "unit", "shift", *columns, *(f"previous_{name}" for name in columns)],
            list(_by_shift_name(review)),
        ),
        Sheet("Shifts", ["start", "end", "shift", "sensor", *columns], list(_each_shift(review))),
    ]


def file_xlsx(review: Review) -> bytes:
    """A file has no alarms, calibrations or notes, so it lacks the other sheets of a period's report."""
    records = review.records
    summary = summary_sheet(records.site, records.period, records.until_ms, records.conclusion)
    return to_xlsx([summary, *review_sheets(review), register_sheet(records.site, records.register, {}, records.marks)])


def _totals(review: Review) -> Iterator[list[Cell]]:
    for section, rows in review.sections.items():
        for key, name, now, before in rows:
            figure, _, subject = key.partition("/")
            yield [section, figure, subject, name, *(it.value if it else None for it in (now, before))]
        if not rows:
            yield [section, "not_known", "", "", None, None]


def _by_shift_name(review: Review) -> Iterator[list[Cell]]:
    def tables(meters: MeterTable) -> dict[str, dict[str, MeterFigures]]:
        return {**{name: meters.in_shifts_named(name) for name in meters.shift_names}, "all": meters.over()}

    now, before = tables(review.meters), tables(review.previous_meters) if review.previous_meters else {}
    for name, sensor in review.records.site.sensors.items():
        for shift, found in now.items():
            figures = (table.get(name, MeterFigures()) for table in (found, before.get(shift, {})))
            yield [name, sensor.description, sensor.unit, shift, *(cell for each in figures for cell in each)]


def _each_shift(review: Review) -> Iterator[list[Cell]]:
    site, shifts = review.records.site, review.meters.shifts
    targets_first = sorted(site.sensors, key=lambda name: (name not in site.targets, not site.sensors[name].limits))
    chosen = set(targets_first[: max(1, _MOST_SHIFT_ROWS // len(shifts))])
    for place, shift in enumerate(shifts):
        start, end = local(shift.start_ms, site.timezone), local(shift.end_ms, site.timezone)
        yield from ([start, end, shift.name, name, *it] for name, it in review.meters.over([place], chosen).items())
