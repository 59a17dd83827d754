"""The register's time at each limit. The event detector fills it in for the rows that are already stored."""

import sqlalchemy as sa
from alembic import op

revision = "0004.2"
down_revision = "0004.1"


def upgrade() -> None:
    op.add_column("exceedances", sa.Column("at_warning_s", sa.Double))
    op.add_column("exceedances", sa.Column("at_alarm_s", sa.Double))
