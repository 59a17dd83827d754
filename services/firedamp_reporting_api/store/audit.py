"""The audit log: who did what, when and why. The database refuses to change or remove an entry."""

from typing import Any

from sqlalchemy import Connection

from firedamp.access import Caller
from firedamp.clock import now_ms
from firedamp.store.tables import audit_log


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
