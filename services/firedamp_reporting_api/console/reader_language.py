"""The language of a request. A page is in its user's language, else in its site's. The API is English, unless the
console's script names the language of the page from which it calls."""

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from sqlalchemy import Engine
from starlette.types import ASGIApp, Receive, Scope, Send

from firedamp.access import Caller
from firedamp.site.languages import Language, find_language
from firedamp.store.setups import current_site
from firedamp.web.callers import authenticator
from firedamp_presentation.language import use_language
from firedamp_reporting_api.status.views import readable_sites
from firedamp_reporting_api.store.alarms import find_alarm

# Not Accept-Language, which some programs send without being asked.
_HEADER = b"x-console-language"


def _named_by_script(scope: Scope) -> Language | None:
    return next((find_language(value.decode("latin-1")) for name, value in scope["headers"] if name == _HEADER), None)


class ConsoleLanguageMiddleware:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not (language := _named_by_script(scope)):
            return await self.app(scope, receive, send)
        with use_language(language):
            return await self.app(scope, receive, send)


async def page_language(request: Request) -> Language:
    if language := _named_by_script(request.scope):
        return language
    caller = await authenticator(request).identify(request)
    if caller is None:
        wanted = (entry.partition(";")[0] for entry in request.headers.get("accept-language", "").split(","))
        return next(filter(None, map(find_language, wanted)), "en")
    if caller.via != "session":
        return "en"
    engine = request.app.state.backend.engine
    return find_language(caller.language) or await run_in_threadpool(_of_site, engine, caller, request.path_params)


def _of_site(engine: Engine, caller: Caller, path: dict[str, str]) -> Language:
    """A page about no site, or about one that the user may not see, follows the first of the user's sites."""
    with engine.connect() as connection:
        name = path.get("site")
        if "alarm_id" in path and (found := find_alarm(connection, path["alarm_id"])):
            name = found[0]
        site = current_site(connection, name) if name and caller.may("read", name) else None
        if site is None and (names := readable_sites(connection, caller)):
            site = current_site(connection, min(names))
    return site.language if site else "en"
