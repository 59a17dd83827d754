"""The lease, position and status of each device that readings are fetched from."""

import sqlalchemy as sa
from alembic import op

revision = "0004.1"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "source_devices",
        sa.Column("site", sa.Text),
        sa.Column("device", sa.Text),
        sa.Column("holder", sa.Text, nullable=False),
        sa.Column("held_until_ms", sa.BigInteger, nullable=False),
        sa.Column("position", sa.JSON),
        sa.Column("status", sa.Text),
        sa.PrimaryKeyConstraint("site", "device", name="pk_source_devices"),
    )
