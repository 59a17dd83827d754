"""API tokens. A token is 256 random bits, so a fast hash keeps it as safe as a slow one would."""

import hashlib
import secrets
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import JSON, BigInteger, Column, ColumnElement, Connection, Table, Text, func, select

from firedamp.access import Caller, Scope
from firedamp.clock import now_ms
from firedamp.errors import NotFound
from firedamp.store import audit
from firedamp.store.metadata import metadata
from firedamp.store.people import check_name

tokens = Table(
    "tokens",
    metadata,
    Column("token_id", Text, primary_key=True),
    Column("digest", Text, nullable=False, unique=True),
    Column("name", Text, nullable=False),
    Column("sites", JSON, nullable=False),
    Column("scopes", JSON, nullable=False),
    Column("issued_ms", BigInteger, nullable=False),
    Column("revoked_ms", BigInteger),
)


class Token(NamedTuple):
    token_id: str
    name: str
    sites: list[str]
    scopes: list[Scope]
    issued_ms: int
    revoked_ms: int | None = None


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def issue_token(
    connection: Connection, by: Caller, name: str, sites: Sequence[str], scopes: Sequence[Scope], reason: str = ""
) -> tuple[Token, str]:
    """The token's record, and its secret, which is not kept."""
    check_name(name)
    token = Token(secrets.token_hex(6), name, sorted(set(sites)), sorted(set(scopes)), now_ms())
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
        raise NotFound("No token with this id is in force.")
    audit.record(connection, by, "token.revoke", name, reason, token_id=token_id)


def list_tokens(connection: Connection) -> list[Token]:
    query = select(*(tokens.c[name] for name in Token._fields)).order_by(tokens.c.issued_ms)
    return [Token(*row) for row in connection.execute(query)]


def holder(connection: Connection, secret: str) -> Caller | None:
    hashed = digest(secret)
    return _holders(connection, tokens.c.digest == hashed).get(hashed)


class Holders:
    """The holders of all tokens in force, by digest. They are read again only when one was issued or revoked."""

    _STAMP = select(func.count(), func.count(tokens.c.revoked_ms), func.max(tokens.c.issued_ms))

    def __init__(self) -> None:
        self._last: tuple[object, dict[str, Caller]] = None, {}

    @property
    def last(self) -> dict[str, Caller]:
        return self._last[1]

    def read(self, connection: Connection) -> dict[str, Caller]:
        last_stamp, holders = self._last
        if (stamp := connection.execute(self._STAMP).one()) != last_stamp:
            holders = _holders(connection)
            self._last = stamp, holders
        return holders


def _holders(connection: Connection, *conditions: ColumnElement[bool]) -> dict[str, Caller]:
    column = tokens.c
    query = select(column.digest, column.name, column.sites, column.scopes).filter_by(revoked_ms=None)
    return {
        hashed: Caller(name, "token", dict.fromkeys(sites, scopes))
        for hashed, name, sites, scopes in connection.execute(query.where(*conditions))
    }
