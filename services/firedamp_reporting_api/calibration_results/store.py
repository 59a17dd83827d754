"""Results are only ever added. Until one is stored, it is worked out from the readings whenever it is asked for."""

import asyncio
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from sqlalchemy import Connection, Engine, select

from firedamp.clock import HOUR_MS, now_ms
from firedamp.runtime.backend import Backend
from firedamp.schemas.frames import Quality
from firedamp.site import Sensor
from firedamp.store.history.reading import SeriesReader
from firedamp.store.setups import site_versions, stored_site
from firedamp.store.tables import READINGS, calibration_results
from firedamp.store.upsert import upsert
from firedamp_reporting_api.calibration_results.figures import Figures, Result, figures_from, judge, tolerance_of
from firedamp_reporting_api.store.meters import CalibrationRecord, calibration_outcomes, calibrations_between

_SETTLED_AFTER_MS = HOUR_MS  # readings that are delayed for less than this still count
_SETTLE_EVERY_S = 600
_FROM_READINGS = 0  # in place of an entry of the audit log


class CalibrationResult(NamedTuple):
    result: Result
    figures: Figures = Figures()
    tolerance: float | None = None
    entered: tuple[str, ...] = ()  # the figures that a person gave
    completed_by: str | None = None
    comment: str = ""


class Calibration(NamedTuple):
    record: CalibrationRecord
    outcome: CalibrationResult


def with_results(connection: Connection, records: Iterable[CalibrationRecord], at_ms: int) -> list[Calibration]:
    records, column = list(records), calibration_results.c
    ids = [record.entry_id for record in records] or [0]
    rows = select(calibration_results).where(column.calibration_id.between(min(ids), max(ids)))
    stored = {row.calibration_id: row for row in connection.execute(rows.order_by(column.entry_id))}

    def outcome(record: CalibrationRecord) -> CalibrationResult:
        if (row := stored.get(record.entry_id)) is None:
            return _from_readings(connection, record, at_ms)
        figures = Figures(*(getattr(row, name) for name in Figures._fields))
        return CalibrationResult(row.result, figures, row.tolerance, tuple(row.entered), row.who, row.comment)

    return [Calibration(record, outcome(record)) for record in records]


def latest_results(connection: Connection, site: str, at_ms: int) -> tuple[dict[str, int], dict[str, Result]]:
    """By sensor: the start of its last calibration that passed, and the result of its last that has ended."""
    records = [record for record in calibrations_between(connection, site, 0, at_ms + 1) if not record.cancelled]
    ended = [it for it in with_results(connection, records, at_ms) if it.outcome.result != "pending"]
    passed_ms = {record.sensor: record.start_ms for record, outcome in ended if outcome.result == "passed"}
    return passed_ms, {record.sensor: outcome.result for record, outcome in ended}


def completed(
    connection: Connection, known: Calibration, figures: Mapping[str, float], who: str, comment: str
) -> CalibrationResult:
    """A person's figures replace those before them."""
    record, before = known
    sensor, merged = _sensor_then(connection, record), before.figures._replace(**figures)
    entered = tuple(name for name in Figures._fields if name in figures or name in before.entered)
    result = judge(merged, entered, sensor, record.test_gas)
    return CalibrationResult(result, merged, tolerance_of(sensor, record.test_gas), entered, who, comment)


def add_entry(connection: Connection, known: Calibration, entry_id: int, outcome: CalibrationResult) -> None:
    """What the readings showed is stored first, if it is not yet."""
    _store(connection, known.record, _FROM_READINGS, known.outcome)
    _store(connection, known.record, entry_id, outcome)


async def settle_results(backend: Backend) -> None:
    while True:
        await asyncio.to_thread(settle, backend.engine, now_ms())
        await asyncio.sleep(_SETTLE_EVERY_S)


def settle(engine: Engine, at_ms: int) -> None:
    """Stores what the readings showed, which then outlives them."""
    column = calibration_outcomes.c
    unsettled = select(*column).where(
        column.end_ms < at_ms - _SETTLED_AFTER_MS, column.entry_id.not_in(select(calibration_results.c.calibration_id))
    )
    with engine.connect() as connection:
        found = with_results(connection, (CalibrationRecord(*row) for row in connection.execute(unsettled)), at_ms)
    if found:
        with engine.begin() as connection:
            for record, outcome in found:
                _store(connection, record, _FROM_READINGS, outcome)


def _store(connection: Connection, record: CalibrationRecord, entry_id: int, outcome: CalibrationResult) -> None:
    row: dict[str, object] = {"calibration_id": record.entry_id, "entry_id": entry_id, "result": outcome.result}
    row |= {"tolerance": outcome.tolerance, "entered": list(outcome.entered)}
    row |= {"who": outcome.completed_by, "comment": outcome.comment}
    upsert(connection, calibration_results, [row | outcome.figures._asdict()], replace=False)


def _from_readings(connection: Connection, record: CalibrationRecord, at_ms: int) -> CalibrationResult:
    if record.cancelled:
        return CalibrationResult("not_done")
    if record.ended_by is None and record.end_ms > at_ms:
        return CalibrationResult("pending")
    reader = SeriesReader(connection, READINGS, record.site, (record.sensor,))
    stored, sensor = reader.frames(record.start_ms, record.end_ms + 1), _sensor_then(connection, record)
    values, quality = stored.cells[:, 0]
    measured = quality < Quality.BAD.value
    figures = figures_from(stored.times_ms[measured], values[measured], sensor, record.test_gas)
    result = judge(figures, (), sensor, record.test_gas)
    if record.site_version is None and not measured.any():
        result = "not_recorded"  # its readings may have been removed with age
    return CalibrationResult(result, figures, tolerance_of(sensor, record.test_gas))


def _sensor_then(connection: Connection, record: CalibrationRecord) -> Sensor:
    """As it was when the calibration was declared. Releases up to 0.2.0 did not note the version."""
    versions = site_versions(connection, record.site)
    earlier = [version for version, since_ms in versions.items() if since_ms <= record.start_ms]
    candidates = [record.site_version] if record.site_version else [*earlier[::-1], *versions]
    sites = (stored_site(connection, record.site, version) for version in candidates)
    return next(site.sensors[record.sensor] for site in sites if record.sensor in site.sensors)
