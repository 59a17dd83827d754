"""The report of a shift, a day or any period, as a page, a workbook or CSV."""

from firedamp.pages.sheets import Cell, to_csv, to_xlsx
from firedamp.pages.templating import environment
from firedamp_reporting_api.period_report.gather import PeriodReport, gather_report
from firedamp_reporting_api.period_report.tables import sheets_of

__all__ = ["PeriodReport", "as_csv", "as_html", "as_xlsx", "gather_report"]


def as_html(report: PeriodReport) -> str:
    return environment(__name__).get_template("period.html").render(report=report, site=report.site)


def as_xlsx(report: PeriodReport) -> bytes:
    return to_xlsx(sheets_of(report))


def as_csv(report: PeriodReport) -> bytes:
    """The sheets one under another. The byte order mark tells Excel that it is UTF-8."""
    rows: list[list[Cell]] = []
    for sheet in sheets_of(report):
        rows += [[sheet.name], list(sheet.columns), *map(list, sheet.rows), []]
    return to_csv(rows).encode("utf-8-sig")
