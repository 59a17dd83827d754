"""Dependencies of routes: the backend, and a caller who has the right that the route needs."""

from collections.abc import Awaitable, Callable
from typing import Annotated

from fastapi import Depends, Path, Request

from firedamp.access import ALL_SITES, Caller, Scope
from firedamp.runtime.backend import Backend
from firedamp.web.callers import SECURITY_SCHEMES, authenticated_caller, authenticator, require


async def _backend(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


async def _maybe_caller(request: Request) -> Caller | None:
    return await authenticator(request).identify(request)


async def _caller(
    request: Request, _token: Annotated[object, SECURITY_SCHEMES[0]], _session: Annotated[object, SECURITY_SCHEMES[1]]
) -> Caller:
    return await authenticated_caller(request)


TheBackend = Annotated[Backend, Depends(_backend)]
MaybeCaller = Annotated[Caller | None, Depends(_maybe_caller)]  # for pages, which send a stranger to sign in
AnyCaller = Annotated[Caller, Depends(_caller)]


def _may(scope: Scope) -> Callable[..., Awaitable[Caller]]:
    async def check(caller: AnyCaller, site: Annotated[str, Path(examples=["longwall"])]) -> Caller:
        return require(caller, scope, site)

    return check


async def _administers_all(caller: AnyCaller) -> Caller:
    return require(caller, "administer", ALL_SITES)


# Each is about the site in the route's path.
MayRead = Annotated[Caller, Depends(_may("read"))]
MayOperate = Annotated[Caller, Depends(_may("operate"))]
MayEngineer = Annotated[Caller, Depends(_may("engineer"))]
MayAdminister = Annotated[Caller, Depends(_may("administer"))]
MayAdministerAll = Annotated[Caller, Depends(_administers_all)]
