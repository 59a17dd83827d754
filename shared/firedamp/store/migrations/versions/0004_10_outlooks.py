"""Outlooks for shifts, their outcomes and their plans. Destinations that are already stored get no outlook."""

import sqlalchemy as sa
from alembic import op

revision = "0004.10"
down_revision = "0004.9"


def upgrade() -> None:
    op.add_column("destinations", sa.Column("outlooks", sa.Boolean, nullable=False, server_default=sa.false()))
    _create_by_shift(
        "outlooks",
        sa.Column("ahead", sa.Boolean, nullable=False),
        sa.Column("known", sa.Boolean, nullable=False),
        sa.Column("body", sa.Text, nullable=False),
        more_key=("ahead",),
    )
    _create_by_shift(
        "shift_outcomes", sa.Column("known", sa.Boolean, nullable=False), sa.Column("body", sa.Text, nullable=False)
    )
    _create_by_shift(
        "shift_plans",
        sa.Column("cutting_hours", sa.Double),
        sa.Column("pressure_change_hpa", sa.Double),
        sa.Column("who", sa.Text, nullable=False),
    )


def _create_by_shift(name: str, *columns: sa.schema.SchemaItem, more_key: tuple[str, ...] = ()) -> None:
    op.create_table(
        name,
        sa.Column("site", sa.Text, nullable=False),
        sa.Column("start_ms", sa.BigInteger, nullable=False),
        *columns,
        sa.PrimaryKeyConstraint("site", "start_ms", *more_key, name=f"pk_{name}"),
    )
