"""Creates the first administrator of a new installation, and writes the password to a file, never to the log."""

import os
import secrets
from pathlib import Path

import structlog
from sqlalchemy import Engine

from firedamp.access import ADMIN, ALL_SITES, Caller
from firedamp.web.callers import ADMIN_TOKEN_VARIABLE
from firedamp_presentation.language import N_
from firedamp_reporting_api.store import people, tokens

FIRST_SIGN_IN = "first-sign-in.txt"
_GUESSABLE_LENGTH = 16

log = structlog.get_logger()


def create_first_admin(engine: Engine) -> None:
    admin_token = os.environ.get(ADMIN_TOKEN_VARIABLE, "").strip()
    if 0 < len(admin_token) < _GUESSABLE_LENGTH:
        log.warning(f"{ADMIN_TOKEN_VARIABLE} is short enough to guess. Make one with 'openssl rand -hex 32'.")
    if engine.dialect.name != "sqlite":
        return  # Replicas have no folder that their operator reads. 'firedamp users' and 'tokens' do it there.
    path = Path(engine.url.database or "").with_name(FIRST_SIGN_IN)
    by, reason = Caller("firedamp", "command"), N_("First start")
    with engine.begin() as connection:
        if people.list_users(connection):
            return
        password = secrets.token_urlsafe(15)
        people.add_user(
            connection, by, ADMIN, people.hash_password(password), {ALL_SITES: "administrator"}, False, reason
        )
        lines = [f"name: {ADMIN}", f"password: {password}"]
        if not admin_token and not tokens.list_tokens(connection):
            lines.append(f"token: {tokens.issue_token(connection, by, ADMIN, [ALL_SITES], ['administer'], reason)[1]}")
        # Written before the commit: if the process dies here, the next start does it all again.
        path.unlink(missing_ok=True)
        path.touch(0o600, exist_ok=False)
        path.write_text("\n".join([*lines, "# Keep these somewhere safe, then delete this file.", ""]))
    log.warning("The first sign-in is in a file that only this account can read.", file=str(path))
