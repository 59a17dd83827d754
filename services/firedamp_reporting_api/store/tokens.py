"""API tokens. A token is 256 random bits, so a fast hash keeps it as safe as a slow one would."""

import secrets
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, select

from firedamp.access import Caller, Scope
from firedamp.clock import now_ms
from firedamp.errors import NotFound
from firedamp.store.callers import digest
from firedamp.store.tables import tokens
from firedamp_presentation.language import _
from firedamp_reporting_api.store import audit
from firedamp_reporting_api.store.people import check_name


class TokenRecord(NamedTuple):
    token_id: str
    name: str
    sites: list[str]
    scopes: list[Scope]
    issued_ms: int
    revoked_ms: int | None = None


def issue_token(
    connection: Connection, by: Caller, name: str, sites: Sequence[str], scopes: Sequence[Scope], reason: str = ""
) -> tuple[TokenRecord, str]:
    """The token's record, and its secret, which is not kept."""
    check_name(name)
    token = TokenRecord(secrets.token_hex(6), name, sorted(set(sites)), sorted(set(scopes)), now_ms())
    secret = f"fd_{secrets.token_urlsafe(32)}"
    connection.execute(tokens.insert().values(digest=digest(secret), **token._asdict()))
    audit.record(
        connection, by, "token.issue", name, reason, token_id=token.token_id, sites=token.sites, scopes=token.scopes
    )
    return token, secret


def revoke_token(connection: Connection, by: Caller, token_id: str, reason: str = "") -> None:
    revoke = tokens.update().where(tokens.c.token_id == token_id, tokens.c.revoked_ms.is_(None))
    name = connection.scalar(revoke.values(revoked_ms=now_ms()).returning(tokens.c.name))
    if name is None:
        raise NotFound(_("No token with this id is in force."))
    audit.record(connection, by, "token.revoke", name, reason, token_id=token_id)


def list_tokens(connection: Connection) -> list[TokenRecord]:
    query = select(*(tokens.c[name] for name in TokenRecord._fields)).order_by(tokens.c.issued_ms)
    return [TokenRecord(*row) for row in connection.execute(query)]
