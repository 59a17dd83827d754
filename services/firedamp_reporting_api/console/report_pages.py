"""The list of reports, and the report or review of one period."""

from collections.abc import Callable, Sequence
from typing import Annotated, Literal

from fastapi import Query, Response
from fastapi.responses import HTMLResponse

from firedamp_presentation.sheets import XLSX_TYPE, Sheet, to_xlsx
from firedamp_presentation.wording import local
from firedamp_reporting_api.bodies.exports import attachment
from firedamp_reporting_api.console.page import TheScreen, page_router
from firedamp_reporting_api.console.requested_period import PERIODS, PeriodKind, RequestedPeriod
from firedamp_reporting_api.parameters import TheSite
from firedamp_reporting_api.period_report.gather import gather_report
from firedamp_reporting_api.period_report.page import as_html
from firedamp_reporting_api.period_report.tables import as_csv, report_sheets
from firedamp_reporting_api.review.page import review_html
from firedamp_reporting_api.review.sheets import review_sheets
from firedamp_reporting_api.review.stored import REVIEW_PERIODS, read_review
from firedamp_reporting_api.shifts import latest_periods

router = page_router()

_LISTED = 7
_DOWNLOADS: dict[str, tuple[Callable[[Sequence[Sheet]], bytes], str]] = {
    "xlsx": (to_xlsx, XLSX_TYPE),
    "csv": (as_csv, "text/csv"),
}


@router.get("/sites/{site}/reports")
def report_list(screen: TheScreen, site: TheSite) -> HTMLResponse:
    periods = {kind: latest_periods(period_at, site, screen.now_ms, _LISTED) for kind, period_at in PERIODS.items()}
    return screen.show("reports.html", site, periods=periods)


@router.get("/sites/{site}/report")
def one_report(
    screen: TheScreen,
    site: TheSite,
    span: RequestedPeriod,
    period: PeriodKind | None = None,
    format: Literal["html", "xlsx", "csv"] = "html",
    page: Annotated[int | None, Query(ge=1)] = None,
) -> Response:
    with screen.connect() as connection:
        report = gather_report(connection, site.site, span, screen.now_ms)
        review = read_review(connection, report, period, screen.now_ms) if period in REVIEW_PERIODS else None
        if format == "html":
            return HTMLResponse(review_html(review) if review else as_html(connection, report, page))
        sheets = report_sheets(connection, report, review_sheets(review) if review else ())
    write, media_type = _DOWNLOADS[format]
    name = f"{site.site}-{local(span.start_ms, site.timezone):%Y-%m-%d-%H%M}.{format}"
    return Response(write(sheets), media_type=media_type, headers=attachment(name))
