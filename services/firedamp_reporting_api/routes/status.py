"""How sites stand now."""

from fastapi import APIRouter

from firedamp.clock import now_ms
from firedamp.web import AnyCaller, Page, Paging, TheBackend
from firedamp_reporting_api.parameters import TheSite
from firedamp_reporting_api.status import SiteStatus, SiteSummary, overview, site_status

router = APIRouter(prefix="/v1", tags=["Status"])


@router.get("/sites")
def list_sites(caller: AnyCaller, backend: TheBackend, paging: Paging) -> Page[SiteSummary]:
    """Every site that the caller may read, with its grade. By name, so that no site falls between two pages."""
    with backend.engine.connect() as connection:
        return paging.cut(overview(connection, caller, now_ms()), lambda line: line.site)


@router.get("/sites/{site}/status")
def get_status(site: TheSite, backend: TheBackend) -> SiteStatus:
    """The grade is the worst that applies, in the order red, orange, unknown, blue, green."""
    with backend.engine.connect() as connection:
        return site_status(connection, site, now_ms())
