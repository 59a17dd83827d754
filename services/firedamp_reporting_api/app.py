"""The routes of the reporting API."""

from fastapi import APIRouter, FastAPI

from firedamp import web
from firedamp.runtime.service import Backend

ROUTERS: tuple[APIRouter, ...] = (
    # one line each
)


def mount(app: FastAPI, backend: Backend) -> None:
    web.install(app, backend)
    for router in ROUTERS:
        app.include_router(router)
