"""Checking a password, at a rate that stops guessing and yet lets no outsider lock the control room out.

A browser that has signed in before has a token in a cookie, and its failures count against a limit of its own. Failures
from unknown browsers therefore never lock it out.
"""

import asyncio
import hmac
import math
from base64 import urlsafe_b64encode
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from threading import Lock

from argon2.exceptions import VerificationError
from fastapi import HTTPException
from fastapi.concurrency import run_in_threadpool
from sqlalchemy import Connection, Engine

from firedamp.access import Caller
from firedamp_presentation.language import _
from firedamp_reporting_api.store import audit, people, sessions
from firedamp_reporting_api.store.people import UserRecord

# Failures in five minutes.
KNOWN_BROWSER_FAILURES = 10
FAILURES_BY_NAME_AND_ADDRESS = 5
FAILURES_BY_ADDRESS = 20
FAILURES_BY_NAME = 30

_attempts_lock = Lock()
# A hash takes 64 MB, so they are done in turn. Known browsers do not queue behind strangers.
_known_queue, _stranger_queue = ThreadPoolExecutor(1), ThreadPoolExecutor(1)


def browser_token(user: UserRecord) -> str:
    """Made from the password's salted hash, so it cannot be forged, and lapses with the password."""
    return urlsafe_b64encode(hmac.digest(user.password_hash.encode(), b"browser pass", "sha256")).decode().rstrip("=")


async def sign_in(engine: Engine, name: str, password: str, address: str, sent_token: str) -> tuple[UserRecord, str]:
    """The user, and the secret of their new session."""
    attempt_id, known = await run_in_threadpool(_count_attempt, engine, name, address, sent_token)
    queue = _known_queue if known else _stranger_queue
    if signed_in := await asyncio.wrap_future(queue.submit(_verify, engine, name, password, address, attempt_id)):
        return signed_in
    raise HTTPException(401, _("The name or the password is wrong."), {"WWW-Authenticate": "Bearer"})


def _count_attempt(engine: Engine, name: str, address: str, sent_token: str) -> tuple[str, bool]:
    with _attempts_lock:
        with engine.connect() as connection:
            last_user = _last_user_of_browser(connection, sent_token)
            allowances = _failure_limits(name, address, last_user)
            wait_s = math.ceil(sessions.seconds_until_attempt(connection, allowances))
        if wait_s > 0:
            problem = _("Too many failures. Try again in %(seconds)s s.") % {"seconds": wait_s}
            raise HTTPException(429, problem, {"Retry-After": str(wait_s)})
        # Counted before it is judged, or attempts sent together would all be let in.
        with engine.begin() as connection:
            return sessions.count_attempt(connection, allowances), last_user is not None


def _last_user_of_browser(connection: Connection, sent_token: str) -> str | None:
    """Who last signed in on this browser. Any user will do: the shifts share a console."""
    for user in people.list_users(connection) if sent_token else ():
        if not user.disabled and hmac.compare_digest(browser_token(user).encode(), sent_token.encode()):
            return user.name
    return None


def _failure_limits(name: str, address: str, last_user: str | None) -> dict[str, int]:
    if last_user is not None:
        return {f"browser/{last_user}/{name}": KNOWN_BROWSER_FAILURES, f"browser/{last_user}": FAILURES_BY_NAME}
    return {
        f"both/{address}/{name}": FAILURES_BY_NAME_AND_ADDRESS,
        f"address/{address}": FAILURES_BY_ADDRESS,
        f"name/{name}": FAILURES_BY_NAME,
    }


def _verify(engine: Engine, name: str, password: str, address: str, attempt_id: str) -> tuple[UserRecord, str] | None:
    with engine.connect() as connection:
        user = people.find_user(connection, name)
    right = _matches(user.password_hash if user else _dummy_hash(), password)
    if user:
        by = Caller(user.name, "session")
        with engine.begin() as connection:
            if right and not user.disabled:
                sessions.forgive_attempt(connection, attempt_id)
                audit.record(connection, by, "session.start", user.name, address=address)
                return user, sessions.start_session(connection, user)
            audit.record(connection, by, "session.refused", user.name, address=address)
    return None


def _matches(password_hash: str, password: str) -> bool:
    try:
        return people.hasher.verify(password_hash, password)
    except VerificationError:
        return False


@cache
def _dummy_hash() -> str:
    """So that an unknown name takes as long as a wrong password."""
    return people.hasher.hash("")
