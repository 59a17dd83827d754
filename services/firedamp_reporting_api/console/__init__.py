"""The console. Pages are drawn here, from the API's own queries; every change goes through the API's JSON routes.

The alarm banner is fetched every second and a live page every two. Polling needs nothing of a proxy, and each answer
proves that the server and its database work. Links replace the page in place, so the horn may go on sounding.

FIREDAMP_TEST_CONSOLE=services runs the browser tests on the seven services, in place of `firedamp run`.
"""

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from firedamp.translation import install_translator
from firedamp_presentation.language import _
from firedamp_presentation.wording import with_local_marks
from firedamp_reporting_api.console import (
    administration,
    audit_page,
    finding_pages,
    history_pages,
    live_pages,
    plan_page,
    report_pages,
)
from firedamp_reporting_api.console.alarm_banner import GradeCache
from firedamp_reporting_api.console.reader_language import ConsoleLanguageMiddleware


def mount_console(app: FastAPI) -> None:
    install_translator(_, with_local_marks)
    app.add_middleware(ConsoleLanguageMiddleware)
    app.state.grades = GradeCache()
    for router in (
        live_pages.router,
        history_pages.router,
        report_pages.router,
        finding_pages.router,
        plan_page.router,
        administration.router,
        audit_page.router,
    ):
        app.include_router(router)
    app.mount("/static", StaticFiles(packages=[(__name__, "static")]))
