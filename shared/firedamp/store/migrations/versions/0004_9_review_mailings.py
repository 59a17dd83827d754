"""Destinations can be mailed reviews."""

import sqlalchemy as sa
from alembic import op

revision = "0004.9"
down_revision = "0004.8"


def upgrade() -> None:
    op.create_table(
        "review_mailings",
        sa.Column("destination_id", sa.Text, nullable=False),
        sa.Column("period", sa.Text, nullable=False),
        sa.Column("queued_until_ms", sa.BigInteger),
        sa.PrimaryKeyConstraint("destination_id", "period", name="pk_review_mailings"),
    )
