"""The pages about the past: events, trends and the handover."""

from typing import Annotated

from fastapi import Query
from fastapi.responses import HTMLResponse
from markupsafe import Markup
from sqlalchemy import Connection

from firedamp.clock import DAY_MS
from firedamp.schemas.detections import Event
from firedamp.store.tables import events
from firedamp_reporting_api.console.page import TheScreen, page_router
from firedamp_reporting_api.console.plan_view import read_replay_view
from firedamp_reporting_api.console.requested_period import RequestedPeriod
from firedamp_reporting_api.findings.verdict import events_without_gas
from firedamp_reporting_api.outlook.views import read_outlook_panel
from firedamp_reporting_api.paging import Paging
from firedamp_reporting_api.parameters import TheSite
from firedamp_reporting_api.period_report.gather import gather_report
from firedamp_reporting_api.shifts import latest_periods, shift_at
from firedamp_reporting_api.site_history import SiteHistory
from firedamp_reporting_api.status.meters import meter_states
from firedamp_reporting_api.status.snapshot import CONDITION_WORDS
from firedamp_reporting_api.store.events import event_of, event_row, select_events
from firedamp_reporting_api.store.findings import count_open, newest_open, rows_of_event
from firedamp_reporting_api.store.handovers import notes_between
from firedamp_reporting_api.store.networks import get_network, recurrence_between

router = page_router()

MOST_TRENDS = 40
_RECURRENCE_DAYS = 30
_OPEN_FINDINGS_SHOWN = 8


@router.get("/sites/{site}/events")
def event_list(screen: TheScreen, site: TheSite, paging: Paging) -> HTMLResponse:
    keys = [events.c.start_ms, events.c.event_id]
    with screen.connect() as connection:
        page = paging.fetch(connection, select_events(site.site), keys, event_of, descending=True)
        recurrence = recurrence_between(connection, site, screen.now_ms - _RECURRENCE_DAYS * DAY_MS, screen.now_ms)
        not_gas = events_without_gas(connection, site.site, page.items)
    return screen.show("events.html", site, page=page, not_gas=not_gas, recurrence=recurrence, days=_RECURRENCE_DAYS)


@router.get("/sites/{site}/events/{event_id}")
def one_event(screen: TheScreen, site: TheSite, event_id: str, todays_plan: bool = False) -> HTMLResponse:
    with screen.connect() as connection:
        event = event_of(event_row(connection, site.site, event_id))
        window = SiteHistory.around(connection, site, event)
        replay = read_replay_view(connection, window, event, todays_plan)
        network = get_network(connection, site.site, event_id)
        so_far = [] if network else _charts_so_far(connection, window, event)
        rows = rows_of_event(connection, site.site, event)
    then = window.site_at(event.start_ms)
    return screen.show(
        "event.html", then, event=event, network=network, window=window, replay=replay, so_far=so_far, rows=rows
    )


def _charts_so_far(connection: Connection, window: SiteHistory, event: Event) -> list[Markup]:
    involved = dict.fromkeys([*event.sensors, *window.site.upstream_of(event.sensors[0])[:2]])
    sensors = [name for name in involved if name in window.site.sensors]
    return [*window.reading_charts(connection, sensors, height=90), window.risk_chart(connection)]


@router.get("/sites/{site}/trends")
def trends(
    screen: TheScreen,
    site: TheSite,
    period: RequestedPeriod,
    sensor: Annotated[list[str] | None, Query(max_length=MOST_TRENDS)] = None,
) -> HTMLResponse:
    with screen.connect() as connection:
        history = SiteHistory.read(connection, site.site, period.start_ms, period.end_ms)
        known = history.site
        chosen = [name for name in known.names if name in sensor] if sensor else (known.targets or known.names[:3])
        drawn = [*history.reading_charts(connection, chosen[:MOST_TRENDS]), history.risk_chart(connection)]
    return screen.show("trends.html", known, period=period, chosen=chosen, drawn=drawn)


@router.get("/sites/{site}/handover")
def handover(screen: TheScreen, site: TheSite) -> HTMLResponse:
    now_ms = screen.now_ms
    shifts = latest_periods(shift_at, site, now_ms, 2)
    with screen.connect() as connection:
        reports = [gather_report(connection, site.site, shift, now_ms + 1) for shift in shifts]
        notes = notes_between(connection, site.site, now_ms - 3 * DAY_MS, now_ms + 1)
        meters = meter_states(connection, site, now_ms)
        outlook = read_outlook_panel(connection, site, now_ms)
        open_findings = newest_open(connection, site.site, _OPEN_FINDINGS_SHOWN), count_open(connection, site.site)
    blind = {name: CONDITION_WORDS[condition] for name, condition in reports[0].history.snapshot.blind.items()}
    return screen.show(
        "handover.html",
        site,
        reports=reports,
        notes=notes[::-1],
        meters=meters,
        blind=blind,
        open_findings=open_findings,
        outlook=outlook,
    )
