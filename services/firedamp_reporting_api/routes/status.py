"""How sites stand now, and the forecast grades that they have had."""

from fastapi import APIRouter

from firedamp.clock import now_ms
from firedamp.schemas.codec import decode
from firedamp.schemas.grades import ForecastGrade
from firedamp.store.tables import forecast_grades
from firedamp_reporting_api.bodies.alarms import GradeItem
from firedamp_reporting_api.dependencies import AnyCaller, TheBackend
from firedamp_reporting_api.paging import Page, Paging
from firedamp_reporting_api.parameters import AnyPeriod, TheSite
from firedamp_reporting_api.status.views import SiteStatus, SiteSummary, readable_sites, site_status, summarise

router = APIRouter(prefix="/v1", tags=["Status"])


@router.get("/sites")
def list_sites(caller: AnyCaller, backend: TheBackend, paging: Paging) -> Page[SiteSummary]:
    """Every site that the caller may read, with its grade. By name, so that no site falls between two pages."""
    with backend.engine.connect() as connection:
        names = paging.cut(readable_sites(connection, caller), lambda name: name)
        return Page(items=summarise(connection, names.items, now_ms()), next=names.next)


@router.get("/sites/{site}/status")
def get_status(site: TheSite, backend: TheBackend) -> SiteStatus:
    """The grade is the worst that applies, in the order red, orange, unknown, blue, green."""
    with backend.engine.connect() as connection:
        return site_status(connection, site, now_ms())


@router.get("/sites/{site}/grades")
def list_forecast_grades(site: TheSite, backend: TheBackend, paging: Paging, period: AnyPeriod) -> Page[GradeItem]:
    """Each change of a target's forecast grade, newest first. The site's status has those in force."""
    column = forecast_grades.c
    query = forecast_grades.select().where(column.site == site.site, *period.of(column.at_ms))
    with backend.engine.connect() as connection:
        return paging.fetch(
            connection,
            query,
            [column.at_ms, column.sensor],
            lambda row: GradeItem.of(decode(row.body, ForecastGrade)),
            descending=True,
        )
