"""Queries of the outbox that several parts of the sender use."""

from sqlalchemy import Connection, Select, select

from firedamp.encryption import SecretKey
from firedamp.store.tables import deliveries, encrypted_credentials, recipients

REPLACED = "Replaced by a later notice"


def undecryptable(connection: Connection, key: SecretKey | None) -> set[str]:
    """The ids of the destinations that must be entered again, unless their key comes back."""
    rows = connection.execute(select(encrypted_credentials))
    return {row.destination_id for row in rows if not (key and key.decrypt(row.token))}


def select_pending() -> Select[int]:
    """For a subquery: what waits for the recipient of the enclosing query."""
    of_recipient = {"destination_id": recipients.c.destination_id, "recipient": recipients.c.recipient}
    return select(deliveries.c.number).filter_by(**of_recipient, status="pending").correlate(recipients)
