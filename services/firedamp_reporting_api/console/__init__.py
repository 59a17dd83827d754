"""The console. Pages are drawn here, from the API's own queries; every change goes through the API's JSON routes."""

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from firedamp_reporting_api.console import administration, looking_back, watching
from firedamp_reporting_api.console.pulse import SharedGrades


def mount_console(app: FastAPI) -> None:
    app.state.grades = SharedGrades()
    for router in (watching.router, looking_back.router, administration.router):
        app.include_router(router)
    app.mount("/static", StaticFiles(packages=[(__name__, "static")]))
