"""The page on which an engineer uploads the plan and places things on it."""

from typing import Any

from fastapi.responses import HTMLResponse

from firedamp.store.tables import plans
from firedamp_reporting_api.console.page import TheScreen, page_router
from firedamp_reporting_api.dependencies import MayEngineer
from firedamp_reporting_api.paging import Paging
from firedamp_reporting_api.parameters import TheSite
from firedamp_reporting_api.plan import store
from firedamp_reporting_api.plan.layout import MAX_ARROWS
from firedamp_reporting_api.plan.picture import MAX_PICTURE_BYTES, too_many_bytes

router = page_router()


@router.get("/sites/{site}/plan")
def edit_plan(screen: TheScreen, _: MayEngineer, site: TheSite, paging: Paging) -> HTMLResponse:
    with screen.connect() as connection:
        saved = store.plan_in_force(connection, site.site)
        plan = store.true_at(connection, saved, site, screen.now_ms)
        query, keys = store.select_plans(site.site), [plans.c.version]
        history = paging.fetch(connection, query, keys, store.plan_of, descending=True)
    moved = [name for name in site.names if name in saved.layout.sensors and name not in plan.layout.sensors]
    limits: dict[str, Any] = {
        "max_bytes": MAX_PICTURE_BYTES,
        "too_many_bytes": too_many_bytes(),
        "max_arrows": MAX_ARROWS,
    }
    return screen.show("plan.html", site, plan=plan, moved=moved, history=history, **limits)
