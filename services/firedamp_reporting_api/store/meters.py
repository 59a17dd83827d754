"""What people did with meters: declared calibrations, and moves, replacements and spells out of service."""

from typing import NamedTuple

from sqlalchemy import Connection, case, func, select

from firedamp.store.meters import MeterChange
from firedamp.store.tables import calibration_ends, calibrations, meter_changes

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
        _declared.site_version,
    )
    .outerjoin_from(calibrations, calibration_ends, _ended.calibration_id == _declared.entry_id)
    .subquery()
)


class CalibrationRecord(NamedTuple):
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
    site_version: int | None = None  # none if a release up to 0.2.0 declared it


def calibrations_between(connection: Connection, site: str, start_ms: int, end_ms: int) -> list[CalibrationRecord]:
    column = calibration_outcomes.c
    overlapping = select(*column).where(column.site == site, column.start_ms < end_ms, column.end_ms > start_ms)
    return [CalibrationRecord(*row) for row in connection.execute(overlapping.order_by(column.start_ms))]


def find_calibration(connection: Connection, site: str, calibration_id: int) -> CalibrationRecord | None:
    row = connection.execute(select(calibration_outcomes).filter_by(site=site, entry_id=calibration_id)).first()
    return CalibrationRecord(*row) if row else None


def unfinished_calibrations(connection: Connection, site: str, at_ms: int) -> dict[str, CalibrationRecord]:
    """By sensor, the one that is under way or still to begin."""
    column = calibration_outcomes.c
    unfinished = select(*column).where(column.site == site, column.end_ms > at_ms, column.ended_by.is_(None))
    return {row.sensor: CalibrationRecord(*row) for row in connection.execute(unfinished)}


def meter_changes_between(connection: Connection, site: str, start_ms: int, end_ms: int) -> list[MeterChange]:
    within = select(meter_changes).where(
        meter_changes.c.site == site, meter_changes.c.at_ms >= start_ms, meter_changes.c.at_ms < end_ms
    )
    return [MeterChange(*row) for row in connection.execute(within.order_by(meter_changes.c.entry_id))]


def last_replaced_ms(connection: Connection, site: str) -> dict[str, int]:
    latest = select(meter_changes.c.sensor, func.max(meter_changes.c.at_ms)).filter_by(site=site, action="replace")
    return dict(connection.execute(latest.group_by(meter_changes.c.sensor)).all())
