"""What every page of the console has: a signed-in caller, the alarm banner, and errors that a person can read."""

from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import quote, urlencode

from fastapi import APIRouter, Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, RedirectResponse
from fastapi.routing import APIRoute
from sqlalchemy import Connection
from starlette.exceptions import HTTPException

from firedamp.access import Caller
from firedamp.alarms.lifecycle import possible_actions
from firedamp.clock import now_ms
from firedamp.errors import InputError, NotFound
from firedamp.runtime.backend import Backend
from firedamp.site import Site
from firedamp.validation import plain_problem
from firedamp.web.callers import authenticator
from firedamp_presentation import changes, outlook
from firedamp_presentation.language import N_, TranslatedTable, _, use_language
from firedamp_presentation.sentences import for_reader, paragraph
from firedamp_presentation.templating import environment
from firedamp_reporting_api.console import terms
from firedamp_reporting_api.console.alarm_banner import read_alarm_banner
from firedamp_reporting_api.console.reader_language import page_language
from firedamp_reporting_api.dependencies import AnyCaller, TheBackend
from firedamp_reporting_api.outlook import scores as outlook_scores
from firedamp_reporting_api.store import audit

TEMPLATES = environment("firedamp_reporting_api.console")
TEMPLATES.globals |= {"possible_actions": possible_actions, "changes_in_words": changes, "terms": terms}
TEMPLATES.globals |= {"for_reader": for_reader, "paragraph": paragraph}
TEMPLATES.globals |= {"outlook_words": outlook, "outlook_scoring": outlook_scores}
TEMPLATES.filters |= {"segment": lambda name: quote(name, safe="")}
_FIELD_WORDS = TranslatedTable(
    {"start": N_("From"), "end": N_("To"), "at": N_("The time"), "hours": N_("Hours"), "sensor": N_("Sensors")}
)


@dataclass(frozen=True)
class Screen:
    request: Request
    caller: Caller
    backend: Backend
    now_ms: int
    version: int = 0  # for its forms. It is read first, so it is never newer than what the page shows

    def connect(self) -> Connection:
        return self.backend.engine.connect()

    def show(self, template: str, site: Site | None = None, status: int = 200, **values: Any) -> HTMLResponse:
        with self.connect() as connection:
            alarm_banner = read_alarm_banner(connection, self.request.app.state.grades, self.caller, self.now_ms)
        # Jinja keeps `caller` for itself.
        shared = {
            "user": self.caller,
            "now_ms": self.now_ms,
            "version": self.version,
            "path": self.request.url.path,
            "query": self.request.query_params,
        }
        return HTMLResponse(
            TEMPLATES.get_template(template).render(site=site, alarm_banner=alarm_banner, **shared, **values), status
        )


def _screen(request: Request, caller: AnyCaller, backend: TheBackend) -> Screen:
    with backend.engine.connect() as connection:
        return Screen(request, caller, backend, now_ms(), audit.newest_entry_id(connection))


TheScreen = Annotated[Screen, Depends(_screen)]


class _PageRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_as_page(request: Request) -> Response:
            try:
                return await handle(request)
            except HTTPException as error:
                return await _refuse(request, error.status_code, error.detail)
            except InputError as error:
                return await _refuse(request, 404 if isinstance(error, NotFound) else 422, str(error))
            except RequestValidationError as error:
                fault = error.errors()[0]
                field = _FIELD_WORDS.get(fault["loc"][1], _("The address"))
                return await _refuse(request, 422, paragraph(f"{field}: {plain_problem(fault)}"))

        async def handle_in_language(request: Request) -> Response:
            with use_language(await page_language(request)):
                return await handle_as_page(request)

        return handle_in_language


async def _refuse(request: Request, status: int, why: str) -> Response:
    caller = await authenticator(request).identify(request)
    if caller is None:
        wanted = f"{quote(request.scope['path'])}?{request.url.query}".removesuffix("?")
        return RedirectResponse(f"/sign-in?{urlencode({'next': wanted})}", 303)
    screen = Screen(request, caller, request.app.state.backend, now_ms())
    return await run_in_threadpool(screen.show, "refused.html", status=status, why=why)


def page_router() -> APIRouter:
    return APIRouter(route_class=_PageRoute, include_in_schema=False)
