"""Finds who holds a token or a session. Only digests of their secrets are stored."""

import hashlib

from sqlalchemy import ColumnElement, Connection, func, or_, select

from firedamp.access import SCOPE_OF_ROLE, Caller
from firedamp.clock import now_ms
from firedamp.store.tables import sessions, tokens, users


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def token_holder(connection: Connection, secret: str) -> Caller | None:
    hashed = digest(secret)
    return _token_holders(connection, tokens.c.digest == hashed).get(hashed)


class TokenCache:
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
            holders = _token_holders(connection)
            self._last = stamp, holders
        return holders


def _token_holders(connection: Connection, *conditions: ColumnElement[bool]) -> dict[str, Caller]:
    column = tokens.c
    query = select(column.digest, column.name, column.sites, column.scopes).filter_by(revoked_ms=None)
    return {
        hashed: Caller(name, "token", dict.fromkeys(sites, scopes))
        for hashed, name, sites, scopes in connection.execute(query.where(*conditions))
    }


def session_holder(connection: Connection, secret: str) -> Caller | None:
    unexpired = or_(sessions.c.expires_ms.is_(None), sessions.c.expires_ms > now_ms())
    query = select(users).join(sessions).where(sessions.c.digest == digest(secret), unexpired, ~users.c.disabled)
    row = connection.execute(query).first()
    if row is None:
        return None
    scopes = {site: [SCOPE_OF_ROLE[role]] for site, role in row.roles.items()}
    return Caller(row.name, "session", scopes, csrf_token=digest(f"csrf {secret}"), language=row.language)
