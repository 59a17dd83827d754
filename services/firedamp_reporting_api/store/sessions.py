"""Signed-in browsers, and the recent attempts to sign in. Both are shared by all replicas."""

import secrets
from collections.abc import Mapping

from sqlalchemy import Connection, select

from firedamp.clock import now_ms
from firedamp.store.callers import digest
from firedamp.store.tables import sessions, sign_in_attempts
from firedamp_reporting_api.store.people import UserRecord

SESSION_MS = 24 * 3_600_000  # longer than any shift, so nobody is signed out during one
ATTEMPT_WINDOW_MS = 5 * 60_000


def start_session(connection: Connection, user: UserRecord) -> str:
    now = now_ms()
    secret = secrets.token_urlsafe(32)
    expires_ms = None if user.wall_display else now + SESSION_MS
    connection.execute(sessions.delete().where(sessions.c.expires_ms <= now))
    connection.execute(
        sessions.insert().values(digest=digest(secret), user_name=user.name, started_ms=now, expires_ms=expires_ms)
    )
    return secret


def end_session(connection: Connection, secret: str) -> None:
    connection.execute(sessions.delete().where(sessions.c.digest == digest(secret)))


def seconds_until_attempt(connection: Connection, allowances: Mapping[str, int]) -> float:
    """How long until each of the named allowances, with its number of attempts, has room for another."""
    now, wait_ms = now_ms(), 0
    for name, attempts in allowances.items():
        times = select(sign_in_attempts.c.at_ms).where(sign_in_attempts.c.allowance == digest(name))
        oldest_ms = connection.scalar(times.order_by(sign_in_attempts.c.at_ms.desc()).offset(attempts - 1).limit(1))
        if oldest_ms is not None:
            wait_ms = max(wait_ms, oldest_ms + ATTEMPT_WINDOW_MS - now)
    return wait_ms / 1000


def count_attempt(connection: Connection, allowances: Mapping[str, int]) -> str:
    now, attempt_id = now_ms(), secrets.token_hex(8)
    connection.execute(sign_in_attempts.delete().where(sign_in_attempts.c.at_ms <= now - ATTEMPT_WINDOW_MS))
    rows = [{"allowance": digest(name), "attempt_id": attempt_id, "at_ms": now} for name in allowances]
    connection.execute(sign_in_attempts.insert(), rows)
    return attempt_id


def forgive_attempt(connection: Connection, attempt_id: str) -> None:
    connection.execute(sign_in_attempts.delete().where(sign_in_attempts.c.attempt_id == attempt_id))
