"""Dependencies that say who is calling, and refuse those who may not."""

import asyncio
import hmac
import os
import time
from collections.abc import Callable
from typing import TypeVar

from fastapi import Depends, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.security import APIKeyCookie, HTTPBearer
from sqlalchemy import Connection, Engine

from firedamp.access import ADMIN, ALL_SITES, SCOPE_WORDS, Caller, Scope
from firedamp.store.callers import TokenCache, digest, session_holder, token_holder
from firedamp.translation import _

ADMIN_TOKEN_VARIABLE = "FIREDAMP_ADMIN_TOKEN"
SESSION_COOKIE = "firedamp_session"
CSRF_HEADER = "X-CSRF-Token"
CACHE_S = 1.0  # how long another process may still accept what was revoked
TOKEN_CACHE_MAX_IDLE_S = 120.0  # without a request, after which the last list of tokens says nothing even in an outage

T = TypeVar("T")
_Lookup = Callable[[Connection, str], Caller | None]
_bearer = HTTPBearer(auto_error=False, scheme_name="token")
_cookie = APIKeyCookie(name=SESSION_COOKIE, auto_error=False, scheme_name="session")
# These refuse nobody. They only put the ways of signing in into the OpenAPI document.
SECURITY_SCHEMES = (Depends(_bearer), Depends(_cookie))


class Authenticator:
    """Knows callers by their secrets, and asks the database about each at most once a second."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._admin_digest = digest(admin) if (admin := os.environ.get(ADMIN_TOKEN_VARIABLE, "").strip()) else ""
        self._tokens, self._listed_at_s = TokenCache(), time.monotonic()
        self.forget()

    def forget(self) -> None:
        self._known: dict[tuple[_Lookup, str], Caller] = {}
        self._listing: asyncio.Task[dict[str, Caller]] | None = None
        self._forget_at = time.monotonic() + CACHE_S

    async def identify(self, request: Request) -> Caller | None:
        if time.monotonic() >= self._forget_at:
            self.forget()
        if bearer := await _bearer(request):
            if hmac.compare_digest(hashed := digest(bearer.credentials), self._admin_digest):
                return Caller(ADMIN, "token", {ALL_SITES: ["administer"]})
            return (await self._token_holders()).get(hashed) or await self._cached_lookup(
                token_holder, bearer.credentials
            )
        secret = request.cookies.get(SESSION_COOKIE)
        return await self._cached_lookup(session_holder, secret) if secret else None

    async def cached_token_holder(self, request: Request) -> Caller | None:
        """For use while the database is down: who held the request's token when it last answered."""
        bearer = await _bearer(request)
        return self._tokens.last.get(digest(bearer.credentials)) if bearer else None

    async def _token_holders(self) -> dict[str, Caller]:
        """All requests share one query. With one each, hundreds of sites would swamp the database and never recover."""
        if (listing := self._listing) is None:
            if time.monotonic() - self._listed_at_s > TOKEN_CACHE_MAX_IDLE_S:
                self._tokens = TokenCache()
            self._listed_at_s = time.monotonic()
            listing = self._listing = asyncio.create_task(run_in_threadpool(self._ask, self._tokens.read))
        return await asyncio.shield(listing)

    async def _cached_lookup(self, lookup: _Lookup, secret: str) -> Caller | None:
        known = self._known  # An answer that arrives after `forget` must not be kept.
        caller = known.get((lookup, secret)) or await run_in_threadpool(self._ask, lookup, secret)
        if caller:
            known[lookup, secret] = caller
        return caller

    def _ask(self, query: Callable[..., T], *arguments: str) -> T:
        with self._engine.connect() as connection:
            return query(connection, *arguments)


def authenticator(request: Request) -> Authenticator:
    found: Authenticator = request.app.state.authenticator
    return found


async def authenticated_caller(request: Request) -> Caller:
    caller = await authenticator(request).identify(request)
    if caller is None:
        raise HTTPException(401, _("Send a valid token, or sign in."), {"WWW-Authenticate": "Bearer"})
    if caller.csrf_token and request.method not in ("GET", "HEAD"):
        sent = request.headers.get(CSRF_HEADER, "")
        if not hmac.compare_digest(sent.encode(), caller.csrf_token.encode()):
            needed = f"A change made with a session needs its {CSRF_HEADER} header."
            outdated = _("%(user)s has signed in with this browser since this page was shown.") % {"user": caller.name}
            raise HTTPException(403, outdated if sent else needed)
    return caller


def require(caller: Caller, scope: Scope, site: str) -> Caller:
    if not caller.may(scope, site):
        if site == ALL_SITES:
            problem = _("This needs the right to %(scope)s at all sites, which %(user)s lacks.")
        else:
            problem = _("This needs the right to %(scope)s at this site, which %(user)s lacks.")
        raise HTTPException(403, problem % {"scope": _(SCOPE_WORDS[scope]), "user": caller.name})
    return caller
