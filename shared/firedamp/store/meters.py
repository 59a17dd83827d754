"""What people did with meters: declared calibrations, and moves, replacements and spells out of service."""

from collections.abc import Collection
from typing import Literal, NamedTuple

from sqlalchemy import BigInteger, Boolean, Column, Connection, Double, Index, Integer, Table, Text, case, func, select

from firedamp.alarms.service import USUAL_OUTAGE_MS
from firedamp.alarms.service import WHOLE_FACE as WHOLE_FACE
from firedamp.clock import now_ms
from firedamp.store.metadata import metadata

MeterAction = Literal["move", "replace", "retire", "take_out_of_service", "return_to_service"]
SERVICE_ACTIONS = ("take_out_of_service", "return_to_service", "retire")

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
calibration_ends = Table(
    "calibration_ends",
    metadata,
    Column("calibration_id", Integer, primary_key=True, autoincrement=False),
    Column("at_ms", BigInteger, nullable=False),
    Column("done", Boolean, nullable=False),
    Column("who", Text, nullable=False),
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
    Column("until_ms", BigInteger),  # of a meter that is taken out of service
    Index(None, "site", "sensor"),
    info={"append_only": True},
)

_declared, _ended = calibrations.c, calibration_ends.c
# Each calibration as it turned out, in the order of `Calibration`'s fields.
calibration_outcomes = (
    select(
        *_declared["entry_id", "site", "sensor", "start_ms"],
        case(
            (_ended.at_ms < _declared.start_ms, _declared.start_ms),
            else_=func.coalesce(_ended.at_ms, _declared.end_ms),
        ).label("end_ms"),
        *_declared["test_gas", "who", "comment"],
        _ended.who.label("ended_by"),
        _ended.done.is_(False).label("cancelled"),
    )
    .outerjoin_from(calibrations, calibration_ends, _ended.calibration_id == _declared.entry_id)
    .subquery()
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
    ended_by: str | None = None  # who ended it early
    cancelled: bool = False  # it was ended without having been done


class MeterChange(NamedTuple):
    entry_id: int
    site: str
    sensor: str
    at_ms: int
    action: MeterAction
    who: str
    reason: str
    until_ms: int | None = None


def calibrations_between(connection: Connection, site: str, start_ms: int, end_ms: int) -> list[Calibration]:
    column = calibration_outcomes.c
    overlapping = select(*column).where(column.site == site, column.start_ms < end_ms, column.end_ms > start_ms)
    return [Calibration(*row) for row in connection.execute(overlapping.order_by(column.start_ms))]


def find_calibration(connection: Connection, site: str, calibration_id: int) -> Calibration | None:
    row = connection.execute(select(calibration_outcomes).filter_by(site=site, entry_id=calibration_id)).first()
    return Calibration(*row) if row else None


def unfinished_calibrations(connection: Connection, site: str, at_ms: int) -> dict[str, Calibration]:
    """By sensor, the one that is under way or still to begin."""
    column = calibration_outcomes.c
    unfinished = select(*column).where(column.site == site, column.end_ms > at_ms, column.ended_by.is_(None))
    return {row.sensor: Calibration(*row) for row in connection.execute(unfinished)}


def last_calibrated_ms(connection: Connection, site: str, at_ms: int) -> dict[str, int]:
    column = calibration_outcomes.c
    latest = (
        select(column.sensor, func.max(column.start_ms))
        .where(column.site == site, column.start_ms <= at_ms, ~column.cancelled)
        .group_by(column.sensor)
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
    """By site and sensor, the change that keeps each meter, or WHOLE_FACE, out now. Only a face has no `until_ms`."""
    column = meter_changes.c
    latest = (
        select(func.max(column.entry_id))
        .where(column.site.in_(sites), column.action.in_(SERVICE_ACTIONS))
        .group_by(column.site, column.sensor)
    )
    taken_out = select(meter_changes).where(column.entry_id.in_(latest), column.action == "take_out_of_service")
    found: dict[str, dict[str, MeterChange]] = {site: {} for site in sites}
    for row in connection.execute(taken_out):
        change = MeterChange(*row)
        if change.sensor != WHOLE_FACE and change.until_ms is None:  # by a replica of 0.2.0, after the migration
            change = change._replace(until_ms=change.at_ms + USUAL_OUTAGE_MS)
        if change.until_ms is None or change.until_ms > now_ms():
            found[change.site][change.sensor] = change
    return found
