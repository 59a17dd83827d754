"""A period's report as a page: whole, or for the screen with its long lists a part at a time."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from markupsafe import Markup
from sqlalchemy import Connection

from firedamp.store.meters import MeterChange
from firedamp_presentation.changes import describe_action
from firedamp_presentation.sentences import for_reader
from firedamp_presentation.templating import environment
from firedamp_reporting_api.calibration_results.words import describe_result
from firedamp_reporting_api.period_report.figures import load_figures
from firedamp_reporting_api.period_report.gather import PeriodReport, answered, read_sensors

ROWS_A_PAGE = 100
_MOST_CHARTS = 8


class ListPage(NamedTuple):
    """The rows of a list that a page shows."""

    rows: Sequence[Any]
    total: int
    page: int = 1
    pages: int = 1
    skipped: int = 0


def _draw_charts(connection: Connection, report: PeriodReport) -> list[Markup]:
    """Of the targets, then of the other sensors that reached a limit."""
    history, site = report.history, report.history.site
    charted = dict.fromkeys([*site.targets, *(row.sensor for row in history.register if row.sensor in site.sensors)])
    return history.reading_charts(connection, list(charted)[:_MOST_CHARTS], height=90)


def as_html(connection: Connection, report: PeriodReport, page: int | None) -> str:
    """Without `page` it is whole. Either way, the conclusion and every figure are of the whole period."""
    template = environment(__package__).get_template("period.html")
    register, alarms = _list_page(report.history.register, page), _list_page(report.alarms, page)
    return template.render(
        report=report,
        site=report.history.site,
        drawn=_draw_charts(connection, report),
        sensors=read_sensors(connection, report),
        register=register,
        alarms=alarms,
        load=load_figures(report.load),
        answered=answered,
        for_reader=for_reader,
        describe_change=_describe_change,
        describe_result=describe_result,
    )


def _describe_change(change: MeterChange) -> str:
    if change.sensor:
        return describe_action(f"meter.{change.action}", change.sensor)
    return describe_action("face.close" if change.action == "take_out_of_service" else "face.reopen", "")


def _list_page(rows: Sequence[Any], page: int | None) -> ListPage:
    if page is None or len(rows) <= ROWS_A_PAGE:
        return ListPage(rows, len(rows))
    pages = math.ceil(len(rows) / ROWS_A_PAGE)
    page = min(page, pages)  # the other list can be longer
    skipped = (page - 1) * ROWS_A_PAGE
    return ListPage(rows[skipped : skipped + ROWS_A_PAGE], len(rows), page, pages, skipped)
