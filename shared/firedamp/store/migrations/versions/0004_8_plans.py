"""Sites get plans."""

import sqlalchemy as sa
from alembic import op

from firedamp.store.ddl import make_append_only

revision = "0004.8"
down_revision = "0004.7"


def upgrade() -> None:
    op.create_table(
        "plan_pictures",
        *(sa.Column(name, sa.Text, nullable=False) for name in ("site", "picture_id")),
        *(sa.Column(name, sa.Integer, nullable=False) for name in ("width_px", "height_px")),
        sa.Column("content", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("site", "picture_id", name="pk_plan_pictures"),
    )
    op.create_table(
        "plans",
        sa.Column("site", sa.Text, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("changed_ms", sa.BigInteger, nullable=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("action", "who", "reason")),
        sa.Column("picture_id", sa.Text),
        sa.Column("layout", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("site", "version", name="pk_plans"),
    )
    for table in ("plan_pictures", "plans"):
        make_append_only(op.get_bind(), table)
