"""Signing in and out."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from firedamp.access import Caller, Scope, Via
from firedamp.site.languages import Language
from firedamp.store.callers import session_holder
from firedamp.web.callers import SESSION_COOKIE, authenticator
from firedamp_reporting_api.bodies.base import Name, RequestBody, example
from firedamp_reporting_api.dependencies import AnyCaller, TheBackend
from firedamp_reporting_api.sign_in.passwords import browser_token, sign_in
from firedamp_reporting_api.store import audit, people, sessions
from firedamp_reporting_api.store.people import UserRecord

router = APIRouter(prefix="/v1/session", tags=["SessionItem"])

BROWSER_COOKIE = "firedamp_browser"
_COOKIE_LIFE_S = 400 * 86_400  # the most that browsers allow; the server decides when a session ends

Password = Annotated[str, Field(max_length=people.MAX_PASSWORD_LENGTH)]


class SignInRequest(RequestBody):
    model_config = example(name="dispatcher", password="a long passphrase")

    name: Name
    password: Password


class NewPassword(RequestBody):
    model_config = example(password="a long passphrase", new_password="another long passphrase")

    password: Password
    new_password: Annotated[Password, Field(min_length=people.MIN_PASSWORD_LENGTH)]


class LanguageChoice(RequestBody):
    model_config = example(language="pl")

    language: Language | None = Field(description="Null for the language of each site.")


class SessionItem(BaseModel):
    model_config = example(name="dispatcher", via="session", scopes={"longwall": ["operate"]}, csrf_token="9f2c")

    name: str
    via: Via
    scopes: dict[str, list[Scope]]
    csrf_token: str | None
    language: str | None = Field(None, description="Of the console, if the user has chosen one.")


@router.post("")
async def start_session(body: SignInRequest, request: Request, response: Response, backend: TheBackend) -> SessionItem:
    """Sign in. Send `csrf_token` as the header `X-CSRF-Token` with every change."""
    user, secret = await _sign_in(request, backend, body.name, body.password)
    return await run_in_threadpool(_set_session_cookies, request, response, backend, user, secret)


@router.get("")
async def get_session(caller: AnyCaller, request: Request, response: Response) -> SessionItem:
    """Who is calling, and what they may do. It also renews the cookie, which a wall display needs once a year."""
    if caller.via == "session":
        _set_cookie(request, response, SESSION_COOKIE, request.cookies[SESSION_COOKIE])
    return SessionItem.model_validate(caller, from_attributes=True)


@router.delete("", status_code=204)
def end_session(caller: AnyCaller, request: Request, response: Response, backend: TheBackend) -> None:
    _require_session(caller)
    with backend.engine.begin() as connection:
        sessions.end_session(connection, request.cookies[SESSION_COOKIE])
        audit.record(connection, caller, "session.end", caller.name)
    authenticator(request).forget()
    response.delete_cookie(SESSION_COOKIE)


@router.put("/password")
async def change_own_password(
    body: NewPassword, caller: AnyCaller, request: Request, response: Response, backend: TheBackend
) -> SessionItem:
    """It ends all of the user's sessions, and starts a new one here."""
    _require_session(caller)
    user, _ = await _sign_in(request, backend, caller.name, body.password)

    def change() -> SessionItem:
        password_hash = people.hash_password(body.new_password)
        with backend.engine.begin() as connection:
            changed = people.change_user(connection, caller, user.name, password_hash=password_hash)
            secret = sessions.start_session(connection, changed)
        authenticator(request).forget()
        return _set_session_cookies(request, response, backend, changed, secret)

    return await run_in_threadpool(change)


@router.put("/language", status_code=204)
def choose_language(body: LanguageChoice, caller: AnyCaller, request: Request, backend: TheBackend) -> None:
    """The language of the console for this user. The API stays English."""
    _require_session(caller)
    with backend.engine.begin() as connection:
        people.change_user(connection, caller, caller.name, language=body.language)
    authenticator(request).forget()


async def _sign_in(request: Request, backend: TheBackend, name: str, password: str) -> tuple[UserRecord, str]:
    address = request.client.host if request.client else ""
    return await sign_in(backend.engine, name, password, address, request.cookies.get(BROWSER_COOKIE, ""))


def _set_session_cookies(
    request: Request, response: Response, backend: TheBackend, user: UserRecord, secret: str
) -> SessionItem:
    _set_cookie(request, response, SESSION_COOKIE, secret)
    _set_cookie(request, response, BROWSER_COOKIE, browser_token(user))
    with backend.engine.connect() as connection:
        return SessionItem.model_validate(session_holder(connection, secret), from_attributes=True)


def _set_cookie(request: Request, response: Response, name: str, value: str) -> None:
    # Believing a proxy that is not trusted otherwise can only make the cookie safer.
    secure = "https" in (request.url.scheme, request.headers.get("x-forwarded-proto"))
    response.set_cookie(name, value, _COOKIE_LIFE_S, secure=secure, httponly=True, samesite="lax")


def _require_session(caller: Caller) -> None:
    if caller.via != "session":
        raise HTTPException(409, "This is for a signed-in user, and the caller sent a token.")
