"""Exceedances get findings."""

import sqlalchemy as sa
from alembic import op

from firedamp.store.ddl import make_append_only

revision = "0004.5"
down_revision = "0004.4"


def upgrade() -> None:
    op.create_table(
        "findings",
        sa.Column("entry_id", sa.Integer, nullable=False, autoincrement=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("site", "exceedance_id", "sensor")),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("start_ms", "end_ms")),
        sa.Column("peak", sa.Double, nullable=False),
        sa.Column("cause", sa.Text, nullable=False),
        sa.Column("suggested", sa.Text),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("who", sa.Text, nullable=False),
        sa.Column("by_engineer", sa.Boolean, nullable=False),
        sa.Column("at_ms", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("entry_id", name="pk_findings"),
    )
    op.create_index("ix_findings_site_exceedance_id_entry_id", "findings", ["site", "exceedance_id", "entry_id"])
    make_append_only(op.get_bind(), "findings")
