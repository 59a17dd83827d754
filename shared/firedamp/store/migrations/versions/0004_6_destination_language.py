"""The language of a destination's notices. Those that are already stored follow their site's."""

import sqlalchemy as sa
from alembic import op

revision = "0004.6"
down_revision = "0004.5"


def upgrade() -> None:
    op.add_column("destinations", sa.Column("language", sa.Text))
