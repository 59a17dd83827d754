"""The pages of findings: those that are open, those that are signed, and one exceedance's."""

from typing import Literal

from fastapi.responses import HTMLResponse

from firedamp.clock import MINUTE_MS
from firedamp.findings import FINDING_CAUSES, NOT_GAS, SETTLED
from firedamp.site import Site
from firedamp.store.tables import exceedances, findings
from firedamp_reporting_api.console.page import TheScreen, page_router
from firedamp_reporting_api.findings.agreement import agreement_of
from firedamp_reporting_api.findings.suggestion import suggest_cause
from firedamp_reporting_api.paging import Paging
from firedamp_reporting_api.parameters import OpenPeriod, TheSite
from firedamp_reporting_api.site_history import SiteHistory
from firedamp_reporting_api.store import findings as store

router = page_router()

_ALL_TIME = OpenPeriod(None, None).span()
_AROUND_MS = 20 * MINUTE_MS
_NEIGHBOURS_CHARTED = 2


@router.get("/sites/{site}/findings")
def finding_list(
    screen: TheScreen, site: TheSite, paging: Paging, show: Literal["open", "signed"] = "open"
) -> HTMLResponse:
    with screen.connect() as connection:
        if show == "open":
            query = store.select_register(site.site, *_ALL_TIME).where(store.IS_OPEN)
            keys = [exceedances.c.start_ms, exceedances.c.exceedance_id]
        else:
            query = store.select_findings(site.site, *_ALL_TIME).where(store.STATUS.in_(SETTLED))
            keys = [findings.c.start_ms, findings.c.entry_id]
        page = paging.fetch(connection, query, keys, lambda row: row if show == "open" else store.finding_of(row), True)
        agreement = agreement_of(store.findings_between(connection, site.site, *_ALL_TIME).values())
        open_count = store.count_open(connection, site.site)
    return screen.show("findings.html", site, show=show, page=page, agreement=agreement, open_count=open_count)


@router.get("/sites/{site}/findings/{exceedance_id:path}")
def one_finding(screen: TheScreen, site: TheSite, exceedance_id: str) -> HTMLResponse:
    with screen.connect() as connection:
        row = store.exceedance_of(connection, site.site, exceedance_id)
        end_ms = max(row.end_ms + 1, min(row.end_ms + _AROUND_MS, screen.now_ms))
        window = SiteHistory.read(connection, site.site, row.start_ms - _AROUND_MS, end_ms)
        drawn = window.reading_charts(connection, _with_neighbours(window.site, row.sensor), height=70)
        suggestion = suggest_cause(connection, site.site, row)
        entries = store.entries_of(connection, site.site, exceedance_id)
        others = [it for it in store.newest_open(connection, site.site, 2) if it.exceedance_id != exceedance_id]
    offered = NOT_GAS if suggestion.cause == "meter" else [it for it in FINDING_CAUSES if it == suggestion.cause]
    return screen.show(
        "finding.html",
        window.site,
        row=row,
        drawn=drawn,
        suggestion=suggestion,
        offered=offered,
        other_causes=[cause for cause in FINDING_CAUSES if cause not in offered],
        entries=entries,
        next_open=next(iter(others), None),
    )


def _with_neighbours(site: Site, name: str) -> list[str]:
    """Real gas travels with the air, so the meters beside it show whether this was any."""
    if name not in site.sensors:
        return []
    downstream = [other for other in site.names if name in site.upstream_of(other)]
    beside = [*downstream[:1], *site.upstream_of(name), *downstream[1:]]
    alike = [other for other in beside if site.sensors[other].subsystem == site.sensors[name].subsystem]
    return list(dict.fromkeys([name, *alike[:_NEIGHBOURS_CHARTED]]))
