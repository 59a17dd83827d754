"""The audit log: who did what, when and why. The database refuses to change or remove an entry."""

from typing import Any

from sqlalchemy import JSON, BigInteger, Column, Connection, Index, Integer, Table, Text

from firedamp.access import Caller
from firedamp.clock import now_ms
from firedamp.store.metadata import metadata

audit_log = Table(
    "audit_log",
    metadata,
    Column("entry_id", Integer, primary_key=True),
    Column("at_ms", BigInteger, nullable=False),
    Column("who", Text, nullable=False),
    Column("via", Text, nullable=False),
    Column("site", Text),
    Column("action", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("details", JSON, nullable=False),
    Index(None, "site", "entry_id"),
    info={"append_only": True},
)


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
