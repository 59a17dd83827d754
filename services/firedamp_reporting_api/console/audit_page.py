"""The audit log's pages, on the site's clock."""

from datetime import date, datetime, time, timedelta
from typing import Annotated
from zoneinfo import ZoneInfo

from fastapi import Depends
from fastapi.responses import HTMLResponse
from sqlalchemy import ColumnElement

from firedamp.clock import YEARS, epoch_ms
from firedamp.errors import InputError
from firedamp_presentation.language import _
from firedamp_reporting_api.console.page import TheScreen, page_router
from firedamp_reporting_api.dependencies import MayAdministerAll, MayEngineer
from firedamp_reporting_api.paging import Paging
from firedamp_reporting_api.parameters import OpenPeriod, TheSite
from firedamp_reporting_api.routes import records
from firedamp_reporting_api.store.setups import current_sites, zone_of

router = page_router()


def _zone(screen: TheScreen) -> ZoneInfo:
    with screen.connect() as connection:
        return zone_of(connection, screen.request.path_params.get("site"))


_Zone = Annotated[ZoneInfo, Depends(_zone)]


async def _filters(
    zone: _Zone, start: date | None = None, end: date | None = None, who: str = "", action: str = ""
) -> list[ColumnElement[bool]]:
    """Both days are included."""
    if any(day and day.year not in YEARS for day in (start, end)):
        raise InputError(_("Give a year from 1900 to 8999."))
    if start and end and end < start:
        raise InputError(_("The last day is before the first."))
    days = start, end and end + timedelta(days=1)
    period = OpenPeriod(*(epoch_ms(datetime.combine(day, time(), zone)) if day else None for day in days))
    return await records.audit_filters(period, who, action)


_Filters = Annotated[list[ColumnElement[bool]], Depends(_filters)]


@router.get("/sites/{site}/audit")
def site_audit_log(
    screen: TheScreen, caller: MayEngineer, site: TheSite, filters: _Filters, paging: Paging
) -> HTMLResponse:
    page = records.list_site_audit_log(caller, site, filters, screen.backend, paging)
    return screen.show("audit.html", site, page=page, zone=site.timezone, zones={})


@router.get("/admin/audit")
def audit_log(
    screen: TheScreen, caller: MayAdministerAll, zone: _Zone, filters: _Filters, paging: Paging
) -> HTMLResponse:
    page = records.list_audit_log(caller, filters, screen.backend, paging)
    with screen.connect() as connection:
        sites = current_sites(connection, {entry.site for entry in page.items if entry.site})
    return screen.show("audit.html", page=page, zone=zone, zones={site.site: site.timezone for site in sites})
