"""Checking a password, at a rate that stops guessing and yet lets no outsider lock the control room out.

A browser that has signed in carries a pass, and its failures count against an allowance of its own. Strangers can use
up only the strangers' allowances.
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
from firedamp_reporting_api.store import audit, people, sessions
from firedamp_reporting_api.store.people import User

# Failures in five minutes.
KNOWN_BROWSER_FAILURES = 10
FAILURES_BY_NAME_AND_ADDRESS = 5
FAILURES_BY_ADDRESS = 20
FAILURES_BY_NAME = 30

_counting = Lock()
# A hash takes 64 MB, so they are done in turn. Known browsers do not queue behind strangers.
_known_queue, _stranger_queue = ThreadPoolExecutor(1), ThreadPoolExecutor(1)


def browser_pass(user: User) -> str:
    """Made from the password's salted hash, so it cannot be forged, and lapses with the password."""
    return urlsafe_b64encode(hmac.digest(user.password_hash.encode(), b"browser pass", "sha256")).decode().rstrip("=")


async def sign_in(engine: Engine, name: str, password: str, address: str, shown_pass: str) -> tuple[User, str]:
    """The user, and the secret of their new session."""
    attempt_id, known = await run_in_threadpool(_admit, engine, name, address, shown_pass)
    queue = _known_queue if known else _stranger_queue
    return await asyncio.wrap_future(queue.submit(_verify, engine, name, password, address, attempt_id))


def _admit(engine: Engine, name: str, address: str, shown_pass: str) -> tuple[str, bool]:
    with _counting:
        with engine.connect() as connection:
            sponsor = _sponsor(connection, shown_pass)
            allowances = _allowances(name, address, sponsor)
            wait_s = math.ceil(sessions.seconds_until_attempt(connection, allowances))
        if wait_s > 0:
            raise HTTPException(429, f"Too many failures. Try again in {wait_s} s.", {"Retry-After": str(wait_s)})
        # Counted before it is judged, or attempts sent together would all be let in.
        with engine.begin() as connection:
            return sessions.count_attempt(connection, allowances), sponsor is not None


def _sponsor(connection: Connection, shown_pass: str) -> str | None:
    """Who last signed in on this browser. Any user will do: the shifts share a console."""
    for user in people.list_users(connection) if shown_pass else ():
        if not user.disabled and hmac.compare_digest(browser_pass(user).encode(), shown_pass.encode()):
            return user.name
    return None


def _allowances(name: str, address: str, sponsor: str | None) -> dict[str, int]:
    if sponsor is not None:
        return {f"browser/{sponsor}/{name}": KNOWN_BROWSER_FAILURES, f"browser/{sponsor}": FAILURES_BY_NAME}
    return {
        f"both/{address}/{name}": FAILURES_BY_NAME_AND_ADDRESS,
        f"address/{address}": FAILURES_BY_ADDRESS,
        f"name/{name}": FAILURES_BY_NAME,
    }


def _verify(engine: Engine, name: str, password: str, address: str, attempt_id: str) -> tuple[User, str]:
    with engine.connect() as connection:
        user = people.find_user(connection, name)
    right = _matches(user.password_hash if user else _nobodys_hash(), password)
    if user:
        by = Caller(user.name, "session")
        with engine.begin() as connection:
            if right and not user.disabled:
                sessions.forgive_attempt(connection, attempt_id)
                audit.record(connection, by, "session.start", user.name, address=address)
                return user, sessions.start_session(connection, user)
            audit.record(connection, by, "session.refused", user.name, address=address)
    raise HTTPException(401, "The name or the password is wrong.", {"WWW-Authenticate": "Bearer"})


def _matches(password_hash: str, password: str) -> bool:
    try:
        return people.hasher.verify(password_hash, password)
    except VerificationError:
        return False


@cache
def _nobodys_hash() -> str:
    """So that an unknown name takes as long as a wrong password."""
    return people.hasher.hash("")
