"""Spells out of service get an end, and a calibration can be ended early."""

import sqlalchemy as sa
from alembic import op

from firedamp.clock import now_ms
from firedamp.store.ddl import make_append_only

revision = "0001.1"
down_revision = "0001"

_DAY_MS = 86_400_000
_OPEN_SPELLS = """
SELECT site, sensor, who, reason FROM meter_changes
WHERE action = 'take_out_of_service' AND sensor <> '' AND entry_id IN (
    SELECT max(entry_id) FROM meter_changes
    WHERE action IN ('take_out_of_service', 'return_to_service', 'retire') GROUP BY site, sensor
) ORDER BY entry_id
"""


def upgrade() -> None:
    op.add_column("meter_changes", sa.Column("until_ms", sa.BigInteger))
    op.create_table(
        "calibration_ends",
        sa.Column("calibration_id", sa.Integer, nullable=False, autoincrement=False),
        sa.Column("at_ms", sa.BigInteger, nullable=False),
        sa.Column("done", sa.Boolean, nullable=False),
        sa.Column("who", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("calibration_id"),
    )
    make_append_only(op.get_bind(), "calibration_ends")
    _end_open_spells_in_a_day(op.get_bind())


def _end_open_spells_in_a_day(connection: sa.Connection) -> None:
    """The history cannot be changed, so each is renewed as an engineer would renew it."""
    tables, at_ms = sa.MetaData(), now_ms()
    log, changes = (sa.Table(name, tables, autoload_with=connection) for name in ("audit_log", "meter_changes"))
    for site, sensor, who, reason in connection.execute(sa.text(_OPEN_SPELLS)).all():
        both = {"site": site, "at_ms": at_ms, "who": "upgrade", "reason": f"Taken out by {who} with no end: {reason}"}
        entry = log.insert().values(via="command", action="meter.take_out_of_service", subject=sensor, details={})
        entry_id = connection.scalar(entry.values(both).returning(log.c.entry_id))
        spell = {"entry_id": entry_id, "sensor": sensor, "action": "take_out_of_service", "until_ms": at_ms + _DAY_MS}
        connection.execute(changes.insert(), both | spell)
