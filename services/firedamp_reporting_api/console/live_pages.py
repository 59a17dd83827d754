"""The pages that show the present: all sites, one site, and alarms."""

from fastapi import Response
from fastapi.responses import HTMLResponse

from firedamp.clock import DAY_MS
from firedamp.store.alarms import alarm_of
from firedamp.store.tables import alarms
from firedamp_presentation.templating import stylesheet
from firedamp_reporting_api.console.alarm_history import read_history
from firedamp_reporting_api.console.live_view import read_live_view
from firedamp_reporting_api.console.page import TEMPLATES, TheScreen, page_router
from firedamp_reporting_api.console.plan_view import current_drawing
from firedamp_reporting_api.console.scores import current_scores
from firedamp_reporting_api.findings.verdict import events_without_gas
from firedamp_reporting_api.outlook.views import read_outlook_panel, standing_outlooks
from firedamp_reporting_api.paging import Paging
from firedamp_reporting_api.parameters import ReadableAlarm, TheSite, current_site
from firedamp_reporting_api.site_history import SiteHistory
from firedamp_reporting_api.status.views import readable_sites
from firedamp_reporting_api.store import alarms as store
from firedamp_reporting_api.store.events import events_between
from firedamp_reporting_api.store.setups import current_sites

router = page_router()

_AROUND_ALARM_MS = 20 * 60_000


@router.get("/style.css")
def shared_style() -> Response:
    return Response(stylesheet(), media_type="text/css")


@router.get("/sign-in")
def sign_in() -> HTMLResponse:
    return HTMLResponse(TEMPLATES.get_template("sign_in.html").render(user=None))


# A screen that stays open through an upgrade goes on asking for this address, and for the element of the same name.
@router.get("/pulse")
def alarm_banner(screen: TheScreen) -> HTMLResponse:
    return screen.show("alarm_banner.html")


@router.get("/")
def all_sites(screen: TheScreen) -> HTMLResponse:
    with screen.connect() as connection:
        sites = current_sites(connection, readable_sites(connection, screen.caller))
        outlooks = standing_outlooks(connection, (site for site in sites if site.targets), screen.now_ms)
    return screen.show("overview.html", outlooks=outlooks)


@router.get("/sites/{site}")
def one_site(screen: TheScreen, site: TheSite) -> HTMLResponse:
    with screen.connect() as connection:
        view = read_live_view(connection, site, screen.now_ms)
        events = events_between(connection, site.site, screen.now_ms - DAY_MS, screen.now_ms)
        not_gas = events_without_gas(connection, site.site, events)
        drawing = current_drawing(connection, site)
        outlook = read_outlook_panel(connection, site, screen.now_ms)
        scores = current_scores(connection, site.site)
    return screen.show(
        "site.html",
        site,
        view=view,
        not_gas=not_gas,
        drawing=drawing,
        outlook=outlook,
        stale=scores.stale,
        least_probability=scores.least_probability,
        events=events[::-1],
    )


@router.get("/alarms")
def all_alarms(screen: TheScreen) -> HTMLResponse:
    with screen.connect() as connection:
        names = [name for name in store.current_alarms_by_site(connection) if screen.caller.may("read", name)]
        sites = {site.site: site for site in current_sites(connection, names)}
    return screen.show("all_alarms.html", sites=sites)


@router.get("/sites/{site}/alarms")
def site_alarms(screen: TheScreen, site: TheSite, paging: Paging) -> HTMLResponse:
    column = alarms.c
    over = store.select_alarms(site.site).filter_by(state="normal")
    with screen.connect() as connection:
        past = paging.fetch(connection, over, [column.since_ms, column.alarm_id], alarm_of, descending=True)
    return screen.show("alarms.html", site, past=past)


@router.get("/alarms/{alarm_id}")
def one_alarm(screen: TheScreen, found: ReadableAlarm) -> HTMLResponse:
    alarm = found.alarm
    since_ms = min(alarm.since_ms, screen.now_ms)
    until_ms = max(since_ms, alarm.ended_ms or screen.now_ms)
    span = since_ms - _AROUND_ALARM_MS, min(until_ms + _AROUND_ALARM_MS, screen.now_ms)
    with screen.connect() as connection:
        site, history = current_site(connection, found.site), SiteHistory.read(connection, found.site, *span)
        sensors = [name for name in history.site.names if name == alarm.sensor]
        readings = history.reading_charts(connection, sensors)
        changes = read_history(connection, site.site, alarm.alarm_id)
        events = events_between(connection, site.site, since_ms, until_ms + 1)
    own = [event for event in events if alarm.sensor in event.sensors]
    return screen.show("alarm.html", site, alarm=alarm, readings=readings, history=changes, events=own)
