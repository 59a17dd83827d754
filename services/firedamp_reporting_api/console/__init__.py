"""The console. Pages are drawn here, from the API's own queries; every change goes through the API's JSON routes."""

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from firedamp_reporting_api.console import administration, audit_page, history_pages, live_pages
from firedamp_reporting_api.console.alarm_banner import GradeCache


def mount_console(app: FastAPI) -> None:
    app.state.grades = GradeCache()
    for router in (live_pages.router, history_pages.router, administration.router, audit_page.router):
        app.include_router(router)
    app.mount("/static", StaticFiles(packages=[(__name__, "static")]))
