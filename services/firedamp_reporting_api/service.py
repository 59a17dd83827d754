"""The reporting API, as the runners see it."""

from fastapi import APIRouter, FastAPI

from firedamp.runtime.backend import Backend
from firedamp.runtime.service import Service
from firedamp.web.app import configure_app
from firedamp_reporting_api.calibration_results.store import settle_results
from firedamp_reporting_api.console import mount_console
from firedamp_reporting_api.findings.announcer import restate_exclusions
from firedamp_reporting_api.outlook.stored_history import hand_over_history
from firedamp_reporting_api.retention import apply_retention
from firedamp_reporting_api.review.mail import mail_reviews
from firedamp_reporting_api.routes import (
    advisories,
    alarms,
    calibrations,
    destinations,
    events,
    findings,
    forecasts,
    meters,
    models,
    outlooks,
    people,
    plan,
    readings,
    records,
    risk,
    session,
    setup,
    status,
    stream,
)
from firedamp_reporting_api.sign_in.first_start import create_first_admin
from firedamp_reporting_api.sql_views import keep_views_filled

ROUTERS: tuple[APIRouter, ...] = (
    status.router,
    alarms.router,
    readings.router,
    risk.router,
    events.router,
    findings.router,
    advisories.router,
    forecasts.router,
    outlooks.router,
    calibrations.router,
    meters.router,
    setup.router,
    plan.router,
    models.router,
    destinations.router,
    records.router,
    stream.router,
    session.router,
    people.router,
)


def mount(app: FastAPI, backend: Backend) -> None:
    configure_app(app, backend)
    create_first_admin(backend.engine)
    for router in ROUTERS:
        app.include_router(router)
    mount_console(app)


SERVICE = Service(
    name="reporting-api",
    mount=mount,
    tasks=(apply_retention, keep_views_filled, settle_results, mail_reviews, restate_exclusions, hand_over_history),
)
