"""Users and tokens, for administrators of all sites."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field

from firedamp.access import Role, Scope
from firedamp.web.callers import authenticator
from firedamp_reporting_api.actions.versions import GIVES_VERSION, IfMatch
from firedamp_reporting_api.bodies.base import Comment, Name, RequestBody, example
from firedamp_reporting_api.dependencies import MayAdministerAll, TheBackend
from firedamp_reporting_api.paging import Page, Paging
from firedamp_reporting_api.routes.session import Password
from firedamp_reporting_api.store import people, tokens
from firedamp_reporting_api.times import TimeOut

router = APIRouter(prefix="/v1", tags=["Users and tokens"])

MAX_SITES = 1000
Roles = Annotated[dict[Name, Role], Field(max_length=MAX_SITES, description="By site; `*` is every site.")]


class User(BaseModel, from_attributes=True):
    model_config = example(name="dispatcher", roles={"longwall": "dispatcher"}, wall_display=False, disabled=False)

    name: str
    roles: dict[str, Role]
    wall_display: bool
    disabled: bool


class NewUser(RequestBody):
    model_config = example(name="dispatcher", password="a long passphrase", roles={"longwall": "dispatcher"})

    name: Name
    password: Password
    roles: Roles
    wall_display: bool = Field(False, description="A viewer whose sessions never expire.")
    reason: Comment = ""


class UserChange(RequestBody):
    model_config = example(roles={"longwall": "engineer"}, reason="Now the ventilation officer")

    password: Password | None = None
    roles: Roles | None = None
    disabled: bool | None = None
    reason: Comment = ""


class NewToken(RequestBody):
    model_config = example(name="gateway", sites=["longwall"], scopes=["write"])

    name: Name
    sites: Annotated[list[Name], Field(min_length=1, max_length=MAX_SITES, description="`*` is every site.")]
    scopes: Annotated[list[Scope], Field(min_length=1, max_length=5)]
    reason: Comment = ""


class Token(BaseModel):
    token_id: str
    name: str
    sites: list[str]
    scopes: list[Scope]
    issued: TimeOut
    revoked: TimeOut | None


class IssuedToken(Token):
    token: str = Field(description="Shown this once.")


def _token(token: tokens.TokenRecord) -> Token:
    return Token(issued=token.issued_ms, revoked=token.revoked_ms, **token._asdict())


@router.get("/users", dependencies=GIVES_VERSION)
def list_users(_: MayAdministerAll, backend: TheBackend, paging: Paging) -> Page[User]:
    with backend.engine.connect() as connection:
        return paging.cut(map(User.model_validate, people.list_users(connection)), lambda user: user.name)


@router.post("/users", status_code=201)
def add_user(body: NewUser, caller: MayAdministerAll, backend: TheBackend) -> User:
    password_hash = people.hash_password(body.password)
    with backend.engine.begin() as connection:
        user = people.add_user(connection, caller, body.name, password_hash, body.roles, body.wall_display, body.reason)
    return User.model_validate(user)


@router.patch("/users/{name}")
def change_user(
    name: str, body: UserChange, caller: MayAdministerAll, backend: TheBackend, request: Request, seen: IfMatch
) -> User:
    """Keys that are left out stay as they are. `roles` replaces all of the user's roles."""
    changes = body.model_dump(include={"roles", "disabled"}, exclude_none=True)
    if body.password is not None:
        changes["password_hash"] = people.hash_password(body.password)
    with backend.engine.begin() as connection:
        seen.check_user(connection, name)
        user = people.change_user(connection, caller, name, body.reason, **changes)
    authenticator(request).forget()
    return User.model_validate(user)


@router.get("/tokens")
def list_tokens(_: MayAdministerAll, backend: TheBackend, paging: Paging) -> Page[Token]:
    with backend.engine.connect() as connection:
        return paging.cut(map(_token, tokens.list_tokens(connection)), lambda token: f"{token.name} {token.token_id}")


@router.post("/tokens", status_code=201)
def issue_token(body: NewToken, caller: MayAdministerAll, backend: TheBackend) -> IssuedToken:
    with backend.engine.begin() as connection:
        token, secret = tokens.issue_token(connection, caller, body.name, body.sites, body.scopes, body.reason)
    return IssuedToken(token=secret, **dict(_token(token)))


@router.delete("/tokens/{token_id}", status_code=204)
def revoke_token(
    token_id: str,
    caller: MayAdministerAll,
    backend: TheBackend,
    request: Request,
    reason: Annotated[Comment, Query()] = "",
) -> None:
    with backend.engine.begin() as connection:
        tokens.revoke_token(connection, caller, token_id, reason)
    authenticator(request).forget()
