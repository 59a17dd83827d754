"""The pages for meters, the setup and people. Each shows what an API route lists, and asks for the same right."""

from fastapi.responses import HTMLResponse

from firedamp.alarms.out_of_service import WHOLE_FACE
from firedamp.channels import CHANNELS
from firedamp.store.meters import out_of_service
from firedamp_presentation.sources import TITLES, device_problems, sensor_rows
from firedamp_reporting_api.actions.calibration import MAX_MINUTES, MAX_NOTICE_MS, highest_test_gas
from firedamp_reporting_api.calibration_results.store import with_results
from firedamp_reporting_api.calibration_results.words import FIGURE_WORDS, describe_result
from firedamp_reporting_api.console.page import TheScreen, page_router
from firedamp_reporting_api.console.scores import current_scores
from firedamp_reporting_api.dependencies import MayAdminister, MayAdministerAll, MayEngineer
from firedamp_reporting_api.outlook.scores import score_outlooks
from firedamp_reporting_api.paging import Pager, Paging
from firedamp_reporting_api.parameters import TheSite, sensor_of
from firedamp_reporting_api.routes import destinations, models, people, setup
from firedamp_reporting_api.routes.destinations import DestinationItem, TheDestination
from firedamp_reporting_api.status.meters import meter_states
from firedamp_reporting_api.store.meters import calibrations_between, meter_changes_between, unfinished_calibrations
from firedamp_reporting_api.store.outlooks import recent_record
from firedamp_reporting_api.store.setups import change_for_reader, last_site_with, zone_of
from firedamp_reporting_api.store.sources import device_statuses

router = page_router()


@router.get("/sites/{site}/meters")
def meter_list(screen: TheScreen, site: TheSite) -> HTMLResponse:
    now_ms = screen.now_ms
    with screen.connect() as connection:
        meters = meter_states(connection, site, now_ms)
        declared = unfinished_calibrations(connection, site.site, now_ms)
        closed = out_of_service(connection, [site.site])[site.site].get(WHOLE_FACE)
    return screen.show("meters.html", site, meters=meters, declared=declared, closed=closed)


@router.get("/sites/{site}/meters/{name:path}")
def one_meter(screen: TheScreen, site: TheSite, name: str) -> HTMLResponse:
    if retired := name not in site.sensors:
        with screen.connect() as connection:
            site = last_site_with(connection, site.site, name) or site
    sensor, ever = sensor_of(site, name), (0, screen.now_ms + MAX_NOTICE_MS)
    with screen.connect() as connection:
        meter = meter_states(connection, site, screen.now_ms)[site.rows[name]]
        calibrations = [it for it in calibrations_between(connection, site.site, *ever) if it.sensor == name]
        results = with_results(connection, calibrations, screen.now_ms)
        changes = [it for it in meter_changes_between(connection, site.site, *ever) if it.sensor == name]
        declared = unfinished_calibrations(connection, site.site, screen.now_ms).get(name)
        closed = WHOLE_FACE in out_of_service(connection, [site.site])[site.site]
    return screen.show(
        "meter.html",
        site,
        sensor=sensor,
        retired=retired,
        meter=meter,
        calibrations=calibrations,
        outcomes={record.entry_id: outcome for record, outcome in results},
        last_calibration=next((it for it in results[::-1] if not it.record.cancelled), None),
        describe_result=describe_result,
        figure_words=FIGURE_WORDS,
        changes=changes,
        closed=closed,
        declared=declared,
        most_minutes=MAX_MINUTES,
        most_gas=highest_test_gas(sensor),
    )


@router.get("/sites/{site}/setup")
def site_file(screen: TheScreen, caller: MayEngineer, site: TheSite, paging: Paging) -> HTMLResponse:
    file = setup.get_site_file(caller, site.site, screen.backend)
    history = setup.list_setup_history(site, screen.backend, paging)
    with screen.connect() as connection:
        for item in history.items:
            item.change = change_for_reader(connection, site.site, item.change)
    return screen.show("setup.html", site, file=file, history=history)


@router.get("/sites/{site}/sources")
def source_list(screen: TheScreen, _: MayEngineer, site: TheSite) -> HTMLResponse:
    with screen.connect() as connection:
        statuses = device_statuses(connection, site.site)
    devices = [
        {
            "name": it.device,
            "problems": device_problems(it, screen.now_ms),
            "rows": sensor_rows(site, it, screen.now_ms),
        }
        for it in statuses
    ]
    return screen.show("sources.html", site, devices=devices, titles=TITLES)


@router.get("/sites/{site}/models")
def model_list(screen: TheScreen, site: TheSite) -> HTMLResponse:
    with screen.connect() as connection:
        scores = current_scores(connection, site.site)
        outlook_scores = score_outlooks(*recent_record(connection, site.site))
    return screen.show(
        "models.html",
        site,
        scores=scores,
        outlook_scores=outlook_scores,
        stored=models.list_models(site, screen.backend, Pager()).items,
    )


@router.get("/sites/{site}/destinations")
def destination_list(screen: TheScreen, caller: MayAdminister, site: TheSite) -> HTMLResponse:
    found = destinations.list_destinations(caller, site, screen.backend, Pager()).items
    return screen.show("destinations.html", site, destinations=found, channels=CHANNELS)


@router.get("/sites/{site}/destinations/{destination_id}")
def delivery_log(screen: TheScreen, site: TheSite, destination: TheDestination, paging: Paging) -> HTMLResponse:
    page = destinations.list_deliveries(destination, screen.backend, paging)
    with screen.connect() as connection:
        shown = destinations.describe(connection, screen.backend.secret_key, destination)
    return screen.show("deliveries.html", site, destination=DestinationItem.model_validate(shown), page=page)


@router.get("/admin/users")
def user_list(screen: TheScreen, caller: MayAdministerAll, paging: Paging) -> HTMLResponse:
    return screen.show("users.html", page=people.list_users(caller, screen.backend, paging))


@router.get("/admin/tokens")
def token_list(screen: TheScreen, caller: MayAdministerAll, paging: Paging) -> HTMLResponse:
    with screen.connect() as connection:
        zone = zone_of(connection, None)
    page = people.list_tokens(caller, screen.backend, paging)
    return screen.show("tokens.html", page=page, zone=zone)


@router.get("/admin/new-site")
def new_site(screen: TheScreen, _: MayAdministerAll) -> HTMLResponse:
    return screen.show("new_site.html")


@router.get("/account")
def account(screen: TheScreen) -> HTMLResponse:
    return screen.show("account.html")
