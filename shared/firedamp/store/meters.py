"""What people did with meters: declared calibrations, and moves, replacements and spells out of service."""

from collections.abc import Collection
from typing import Literal, NamedTuple

from sqlalchemy import BigInteger, Column, Connection, Double, Index, Integer, Table, Text, func, select

from firedamp.store.metadata import metadata

MeterAction = Literal["move", "replace", "retire", "take_out_of_service", "return_to_service"]
WHOLE_FACE = ""

# Each row's id is that of its entry in the audit log.
calibrations = Table(
    "calibrations",
    metadata,
    Column("entry_id", Integer, primary_key=True, autoincrement=False),
    Column("site", Text, nullable=False),
    Column("sensor", Text, nullable=False),
    Column("start_ms", BigInteger, nullable=False),
    Column("end_ms", BigInteger, nullable=False),
    Column("test_gas", Double, nullable=False),
    Column("who", Text, nullable=False),
    Column("comment", Text, nullable=False),
    Index(None, "site", "sensor", "start_ms"),
    info={"append_only": True},
)
meter_changes = Table(
    "meter_changes",
    metadata,
    Column("entry_id", Integer, primary_key=True, autoincrement=False),
    Column("site", Text, nullable=False),
    Column("sensor", Text, nullable=False),  # or WHOLE_FACE
    Column("at_ms", BigInteger, nullable=False),
    Column("action", Text, nullable=False),
    Column("who", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Index(None, "site", "sensor"),
    info={"append_only": True},
)


class Calibration(NamedTuple):
    entry_id: int
    site: str
    sensor: str
    start_ms: int
    end_ms: int
    test_gas: float
    who: str
    comment: str


class MeterChange(NamedTuple):
    entry_id: int
    site: str
    sensor: str
    at_ms: int
    action: MeterAction
    who: str
    reason: str


def calibrations_between(connection: Connection, site: str, start_ms: int, end_ms: int) -> list[Calibration]:
    overlapping = select(calibrations).where(
        calibrations.c.site == site, calibrations.c.start_ms < end_ms, calibrations.c.end_ms > start_ms
    )
    return [Calibration(*row) for row in connection.execute(overlapping.order_by(calibrations.c.start_ms))]


def last_calibrated_ms(connection: Connection, site: str, now_ms: int) -> dict[str, int]:
    latest = (
        select(calibrations.c.sensor, func.max(calibrations.c.start_ms))
        .where(calibrations.c.site == site, calibrations.c.start_ms <= now_ms)
        .group_by(calibrations.c.sensor)
    )
    return dict(connection.execute(latest).all())


def meter_changes_between(connection: Connection, site: str, start_ms: int, end_ms: int) -> list[MeterChange]:
    within = select(meter_changes).where(
        meter_changes.c.site == site, meter_changes.c.at_ms >= start_ms, meter_changes.c.at_ms < end_ms
    )
    return [MeterChange(*row) for row in connection.execute(within.order_by(meter_changes.c.entry_id))]


def last_replaced_ms(connection: Connection, site: str) -> dict[str, int]:
    latest = select(meter_changes.c.sensor, func.max(meter_changes.c.at_ms)).filter_by(site=site, action="replace")
    return dict(connection.execute(latest.group_by(meter_changes.c.sensor)).all())


def out_of_service(connection: Connection, sites: Collection[str]) -> dict[str, dict[str, MeterChange]]:
    """By site and sensor, the change that took out each meter, or WHOLE_FACE, that has not come back."""
    column = meter_changes.c
    latest = (
        select(func.max(column.entry_id))
        .where(column.site.in_(sites), column.action.in_(("take_out_of_service", "return_to_service")))
        .group_by(column.site, column.sensor)
    )
    still_out = select(meter_changes).where(column.entry_id.in_(latest), column.action == "take_out_of_service")
    found: dict[str, dict[str, MeterChange]] = {site: {} for site in sites}
    for row in connection.execute(still_out):
        found[row.site][row.sensor] = MeterChange(*row)
    return found
