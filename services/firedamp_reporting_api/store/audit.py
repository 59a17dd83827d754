"""The audit log: who did what, when and why. The database refuses to change or remove an entry."""

from typing import Any

from sqlalchemy import Connection, false, func, select

from firedamp.access import Caller
from firedamp.clock import now_ms
from firedamp.store.tables import audit_log, users

_LOCK_KEY = 0x61756474


def lock(connection: Connection) -> None:
    """No other transaction can add an entry until this one ends, so entries are committed in order of number."""
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(_LOCK_KEY)))
    else:  # SQLite takes its write lock for any change, even of no row
        connection.execute(users.delete().where(false()))


def newest_entry_id(connection: Connection) -> int:
    return connection.scalar(select(func.max(audit_log.c.entry_id))) or 0


def record(
    connection: Connection,
    by: Caller,
    action: str,
    subject: str,
    reason: str = "",
    site: str | None = None,
    **details: Any,
) -> int:
    """Call it in the transaction that makes the change, or commit it first. Details must hold no secret."""
    lock(connection)
    entry = audit_log.insert().values(
        at_ms=now_ms(),
        who=by.name,
        via=by.via,
        site=site,
        action=action,
        subject=subject,
        reason=reason,
        details=details,
    )
    entry_id: int = connection.execute(entry.returning(audit_log.c.entry_id)).scalar_one()
    return entry_id
