"""Named users, their passwords and their roles. A user is disabled, never removed, so a name means one person."""

import re
import unicodedata
from collections.abc import Mapping
from typing import Any, NamedTuple

from argon2 import PasswordHasher
from sqlalchemy import Connection, select

from firedamp.access import ALL_SITES, Caller, Role
from firedamp.errors import Conflict, InputError, NotFound
from firedamp.store.tables import sessions, users
from firedamp_presentation.language import _
from firedamp_reporting_api.store import audit

MIN_PASSWORD_LENGTH = 10
MAX_PASSWORD_LENGTH = 200
MAX_NAME_LENGTH = 64

hasher = PasswordHasher()


class UserRecord(NamedTuple):
    name: str
    password_hash: str
    roles: dict[str, Role]  # by site, or for ALL_SITES
    wall_display: bool
    disabled: bool
    language: str | None = None  # of the console; without it, each site's


def check_name(name: str) -> None:
    if len(name) > MAX_NAME_LENGTH or not re.fullmatch(r"\w([\w .@'-]*[\w.])?", name):
        problem = _("A name is up to %(most)s letters and digits, with spaces or . @ ' - between them.")
        raise InputError(problem % {"most": MAX_NAME_LENGTH})


def hash_password(password: str) -> str:
    """Slow on purpose, so do it before opening a transaction."""
    if not MIN_PASSWORD_LENGTH <= len(password) <= MAX_PASSWORD_LENGTH:
        length = {"least": MIN_PASSWORD_LENGTH, "most": MAX_PASSWORD_LENGTH}
        raise InputError(_("A password needs %(least)s to %(most)s characters.") % length)
    return hasher.hash(password)


def list_users(connection: Connection) -> list[UserRecord]:
    return [UserRecord(*row) for row in connection.execute(select(users).order_by(users.c.name))]


def find_user(connection: Connection, name: str) -> UserRecord | None:
    row = connection.execute(select(users).where(users.c.name == name)).first()
    return UserRecord(*row) if row else None


def add_user(
    connection: Connection,
    by: Caller,
    name: str,
    password_hash: str,
    roles: Mapping[str, Role],
    wall_display: bool = False,
    reason: str = "",
) -> UserRecord:
    check_name(name)
    audit.lock(connection)
    for other in list_users(connection):
        if _folded(other.name) == _folded(name):
            raise Conflict(_("There is already a user named %(user)s.") % {"user": other.name})
    user = UserRecord(name, password_hash, dict(roles), wall_display, disabled=False)
    _check_roles(user)
    connection.execute(users.insert().values(user._asdict()))
    audit.record(connection, by, "user.add", name, reason, roles=user.roles, wall_display=wall_display)
    return user


def change_user(connection: Connection, by: Caller, name: str, reason: str = "", **changes: Any) -> UserRecord:
    """A new password, or being disabled, ends the user's sessions."""
    audit.lock(connection)
    before = find_user(connection, name)
    if before is None:
        raise NotFound(_("There is no user named %(user)s.") % {"user": name})
    after = before._replace(**changes)
    _check_roles(after)
    if not _administers_all(after) and list(filter(_administers_all, list_users(connection))) == [before]:
        problem = _("%(user)s is the last administrator of every site. Give another user that role first.")
        raise Conflict(problem % {"user": name})
    changed = {key: value for key, value in changes.items() if value != getattr(before, key)}
    if changed:
        connection.execute(users.update().where(users.c.name == name).values(changed))
    if new_password := changed.pop("password_hash", None):
        audit.record(connection, by, "user.password", name, reason)
    if new_password or after.disabled:
        connection.execute(sessions.delete().where(sessions.c.user_name == name))
    if changed:
        was = {key: getattr(before, key) for key in changed}
        audit.record(connection, by, "user.change", name, reason, before=was, after=changed)
    return after


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


def _administers_all(user: UserRecord) -> bool:
    return user.roles.get(ALL_SITES) == "administrator" and not user.disabled


def _check_roles(user: UserRecord) -> None:
    if user.wall_display and set(user.roles.values()) - {"viewer"}:
        raise InputError(_("A wall display never signs out, so it can only be a viewer."))
