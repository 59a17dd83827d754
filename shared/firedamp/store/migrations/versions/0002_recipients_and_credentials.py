"""Delivery is tracked for each recipient, and credentials leave the table of destinations."""

from typing import Any

import sqlalchemy as sa
from alembic import op

from firedamp.channels import channel_named

revision = "0002"
down_revision = "0001.1"

_SHOWN = ("destination_id", "site", "name", "channel", "shown_address", "wants", "lowest_severity")


def upgrade() -> None:
    connection = op.get_bind()
    old = connection.execute(sa.text("SELECT * FROM destinations")).mappings().all()
    # A new table, since PostgreSQL keeps the values of a dropped column in the table's file.
    op.drop_table("destinations")
    destinations = op.create_table(
        "destinations",
        *(sa.Column(name, sa.Text, nullable=False) for name in _SHOWN),
        sa.Column("gone", sa.Boolean, nullable=False),
        sa.Column("removed", sa.Boolean, nullable=False),
        sa.PrimaryKeyConstraint("destination_id"),
    )
    op.create_index("ix_destinations_site", "destinations", ["site"])
    recipients = op.create_table(
        "recipients",
        sa.Column("destination_id", sa.Text, nullable=False),
        sa.Column("recipient", sa.Text, nullable=False),
        sa.Column("failing_since_ms", sa.BigInteger),
        sa.Column("last_failure", sa.Text),
        sa.Column("holder", sa.Text),
        sa.Column("busy_until_ms", sa.BigInteger, nullable=False, server_default="0"),
        sa.Column("throttled_until_ms", sa.BigInteger, nullable=False, server_default="0"),
        sa.Column("paused_until_ms", sa.BigInteger, nullable=False, server_default="0"),
        sa.Column("seen_number", sa.BigInteger, nullable=False, server_default="0"),
        sa.PrimaryKeyConstraint("destination_id", "recipient"),
    )
    op.create_table(
        "encrypted_credentials",
        sa.Column("destination_id", sa.Text, nullable=False),
        sa.Column("token", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("destination_id"),
    )
    plain_credentials = op.create_table(
        "plain_credentials",
        *(sa.Column(name, sa.Text, nullable=False) for name in ("destination_id", "address", "secret")),
        sa.PrimaryKeyConstraint("destination_id"),
    )
    op.add_column("deliveries", sa.Column("recipient", sa.Text, nullable=False, server_default=""))

    for row in old:
        identity = {"destination_id": row["destination_id"]}
        shown = {name: row[name] for name in _SHOWN}
        connection.execute(destinations.insert(), shown | {"gone": False, "removed": bool(row["removed"])})
        connection.execute(plain_credentials.insert(), identity | {"address": row["address"], "secret": row["secret"]})
        if not row["removed"]:
            names = _recipients_of(row["channel"], row["address"])
            connection.execute(recipients.insert(), [identity | {"recipient": name} for name in names])
            _share_out_pending(connection, identity, names)


def _recipients_of(channel: str, address: str) -> list[str]:
    try:
        return channel_named(channel).recipients(address)
    except Exception:  # a channel that is gone or faulty makes its destination dead, and stops nothing else
        return [""]


def _share_out_pending(connection: sa.Connection, identity: dict[str, Any], names: list[str]) -> None:
    """It is not known who has had a notice that still waits, so everyone gets it."""
    columns = "destination_id, message_id, type, alarm_id, created_ms, status, attempts, last_attempt_ms, last_result"
    waiting = "destination_id = :destination_id AND status = 'pending' AND recipient = ''"
    copy = f"INSERT INTO deliveries ({columns}, notice, recipient) SELECT {columns}, notice, :name FROM deliveries"
    for name in names[1:]:
        connection.execute(sa.text(f"{copy} WHERE {waiting} ORDER BY number"), identity | {"name": name})
    connection.execute(
        sa.text(f"UPDATE deliveries SET recipient = :name WHERE {waiting}"), identity | {"name": names[0]}
    )
