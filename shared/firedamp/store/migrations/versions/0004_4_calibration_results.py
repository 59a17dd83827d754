"""Calibrations get results."""

import sqlalchemy as sa
from alembic import op

from firedamp.store.ddl import make_append_only

revision = "0004.4"
down_revision = "0004.3"


def upgrade() -> None:
    op.add_column("calibrations", sa.Column("site_version", sa.Integer))
    figures = ("zero_found", "zero_left", "span_found", "span_left", "response_s", "tolerance")
    op.create_table(
        "calibration_results",
        sa.Column("calibration_id", sa.Integer, nullable=False),
        sa.Column("entry_id", sa.Integer, nullable=False),
        sa.Column("result", sa.Text, nullable=False),
        *(sa.Column(name, sa.Double) for name in figures),
        sa.Column("entered", sa.JSON, nullable=False),
        sa.Column("who", sa.Text),
        sa.Column("comment", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("calibration_id", "entry_id", name="pk_calibration_results"),
    )
    make_append_only(op.get_bind(), "calibration_results")
