"""Events with their networks, what recurs across them, the register, and the time that went unobserved."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Response
from sqlalchemy import Select, Table

from firedamp.errors import NotFound
from firedamp.runtime.backend import Backend
from firedamp.schemas.base import Severity
from firedamp.schemas.detections import Unobserved
from firedamp.schemas.networks import Network
from firedamp.store.tables import events, exceedances
from firedamp_presentation.recurrence import Recurrence
from firedamp_reporting_api.bodies.exports import CsvResponse, ItemT, attachment, download_list
from firedamp_reporting_api.bodies.results import EventItem, ExceedanceItem, UnobservedItem, api_model_of
from firedamp_reporting_api.dependencies import TheBackend
from firedamp_reporting_api.graphml import to_graphml
from firedamp_reporting_api.paging import Page, Pager, Paging
from firedamp_reporting_api.parameters import AnyPeriod, TheSite
from firedamp_reporting_api.site_history import SiteHistory
from firedamp_reporting_api.store.events import event_row, select_spans
from firedamp_reporting_api.store.findings import select_register
from firedamp_reporting_api.store.networks import get_network, recurrence_between
from firedamp_reporting_api.store.readings import first_reading_ms

router = APIRouter(prefix="/v1/sites/{site}", tags=["Events"])

Order = Literal["oldest", "newest"]


def _pages_of(
    backend: Backend, table: Table, query: Select[*tuple[Any, ...]], item: type[ItemT], order: Order, **wanted: Any
) -> Callable[[Pager], Page[ItemT]]:
    _, own_id = table.primary_key
    query = query.where(*(table.c[name] == value for name, value in wanted.items() if value is not None))

    def fetch(paging: Pager) -> Page[ItemT]:
        with backend.engine.connect() as connection:
            return paging.fetch(connection, query, [table.c.start_ms, own_id], item.model_validate, order == "newest")

    return fetch


async def _events(
    site: TheSite, backend: TheBackend, period: AnyPeriod, severity: Severity | None = None, order: Order = "oldest"
) -> Callable[[Pager], Page[EventItem]]:
    query = select_spans(events, site.site, *period.span())
    return _pages_of(backend, events, query, EventItem, order, severity=severity)


async def _exceedances(
    site: TheSite,
    backend: TheBackend,
    period: AnyPeriod,
    sensor: str | None = None,
    severity: Severity | None = None,
    order: Order = "oldest",
) -> Callable[[Pager], Page[ExceedanceItem]]:
    query = select_register(site.site, *period.span())
    return _pages_of(backend, exceedances, query, ExceedanceItem, order, sensor=sensor, severity=severity)


Events = Annotated[Callable[[Pager], Page[EventItem]], Depends(_events)]
Exceedances = Annotated[Callable[[Pager], Page[ExceedanceItem]], Depends(_exceedances)]


@router.get("/events")
def list_events(fetch: Events, paging: Paging) -> Page[EventItem]:
    """Those that overlap the period. An event is listed from its first reading, and changes while it is ongoing."""
    return fetch(paging)


@router.get("/events.csv", response_class=CsvResponse)
def export_events(site: TheSite, fetch: Events) -> CsvResponse:
    return download_list(f"{site.site}-events", "event_id start end severity peak sensor ongoing", fetch)


@router.get("/events/{event_id}")
def get_event(site: TheSite, backend: TheBackend, event_id: str) -> EventItem:
    with backend.engine.connect() as connection:
        return EventItem.model_validate(event_row(connection, site.site, event_id))


@router.get("/events/{event_id}/network", response_model=api_model_of(Network))
def get_event_network(site: TheSite, backend: TheBackend, event_id: str) -> Network:
    """Its causes, edges, paths and build-up. Edges and paths are associations in time, not proof of cause."""
    with backend.engine.connect() as connection:
        event_row(connection, site.site, event_id)  # an unknown id is told apart from a network that is not made yet
        network = get_network(connection, site.site, event_id)
    if network is None:
        raise NotFound("This event has no network yet. It is made once the event and the window after it have ended.")
    return network


class GraphmlResponse(Response):
    media_type = "application/graphml+xml"


@router.get("/events/{event_id}/network.graphml", response_class=GraphmlResponse)
def export_event_network(site: TheSite, backend: TheBackend, event_id: str) -> GraphmlResponse:
    """Its sensors and edges, for a graph tool."""
    network = get_event_network(site, backend, event_id)
    return GraphmlResponse(to_graphml(network), headers=attachment(f"{event_id}.graphml"))


@router.get("/recurrence", response_model=api_model_of(Recurrence))
def get_recurrence(site: TheSite, backend: TheBackend, period: AnyPeriod) -> Recurrence:
    """Critical variables, and recurrent paths and edges, over the events that start in the period."""
    with backend.engine.connect() as connection:
        return recurrence_between(connection, site, *period.span())


@router.get("/exceedances")
def list_exceedances(fetch: Exceedances, paging: Paging) -> Page[ExceedanceItem]:
    """The register: rows that overlap the period. Read an empty one beside `unobserved`."""
    return fetch(paging)


@router.get("/exceedances.csv", response_class=CsvResponse)
def export_exceedances(site: TheSite, fetch: Exceedances) -> CsvResponse:
    columns = "sensor start end severity peak direction limit label late calibration ongoing at_warning_s at_alarm_s"
    return download_list(f"{site.site}-exceedances", f"{columns} finding finding_status", fetch)


@router.get("/unobserved")
def list_unobserved(site: TheSite, backend: TheBackend, period: AnyPeriod, paging: Paging) -> Page[UnobservedItem]:
    """When each sensor gave no usable reading, was out of service or being calibrated, or its face was closed.

    Oldest first. Without `start`, from the site's first reading.
    """
    start_ms, end_ms = period.span()
    with backend.engine.connect() as connection:
        if period.start_ms is None:
            start_ms = first_reading_ms(connection, site.site) or 0
        gaps = SiteHistory.read(connection, site.site, start_ms, end_ms).unobserved if start_ms < end_ms else []
    gaps.sort(key=_gap_key)
    after = paging.after(int, str)
    page = paging.page([gap for gap in gaps if not after or _gap_key(gap) > after], _gap_key)
    return Page(items=list(map(UnobservedItem.model_validate, page.items)), next=page.next)


def _gap_key(gap: Unobserved) -> tuple[int, str]:
    return gap.start_ms, gap.sensor
