"""A user may choose a language."""

import sqlalchemy as sa
from alembic import op

revision = "0004.7"
down_revision = "0004.6"


def upgrade() -> None:
    op.add_column("users", sa.Column("language", sa.Text))
