"""Findings. None is ever changed: a correction is a new entry, and the newest of an exceedance holds."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, case, exists, func, select

from firedamp.errors import NotFound
from firedamp.findings import NOT_GAS, SETTLED, Finding
from firedamp.schemas.base import LONG_AGO_MS
from firedamp.schemas.detections import Event, Exceedance
from firedamp.store.tables import exceedances, findings
from firedamp_presentation.language import _
from firedamp_reporting_api.store.events import read_spans, select_spans

_row, _signed, _later = exceedances.c, findings.c, findings.alias("later").c
_OF_ROW = (_signed.site == _row.site) & (_signed.exceedance_id == _row.exceedance_id)
_IS_NEWEST = ~exists().where(
    _later.site == _signed.site, _later.exceedance_id == _signed.exceedance_id, _later.entry_id > _signed.entry_id
)
# Late readings and backfills can extend a row. Nobody has said that those readings were no gas.
STATUS = case(
    (_row.peak != _signed.peak, "outdated"),
    (_signed.cause.not_in(NOT_GAS), "signed"),
    (_row.ongoing | (_row.end_ms != _signed.end_ms), "outdated"),
    (_signed.by_engineer, "confirmed"),
    else_="unconfirmed",
)
_COLUMNS = (*_signed[Finding._fields[:-1]], STATUS.label("status"))
# A declared calibration needs no finding.
IS_OPEN: ColumnElement[bool] = ~_row.calibration & ~exists().where(_OF_ROW, _IS_NEWEST, STATUS.in_(SETTLED))


def select_findings(site: str, start_ms: int, end_ms: int, *, corrected: bool = False) -> Select[*tuple[Any, ...]]:
    """Of the rows that overlap the span, earliest first. `corrected` adds the entries that a later one replaced."""
    rows = select_spans(exceedances, site, start_ms, end_ms).join(findings, _OF_ROW).with_only_columns(*_COLUMNS)
    return rows if corrected else rows.where(_IS_NEWEST)


def finding_of(row: Row[*tuple[Any, ...]]) -> Finding:
    return Finding._make(row)


def findings_between(connection: Connection, site: str, start_ms: int, end_ms: int) -> dict[str, Finding]:
    """By exceedance id, the current finding of each row that overlaps the span and has one. See `Finding.excluded`."""
    found = map(finding_of, connection.execute(select_findings(site, start_ms, end_ms)).all())
    return {finding.exceedance_id: finding for finding in found}


def entries_of(connection: Connection, site: str, exceedance_id: str) -> list[Finding]:
    """Newest first."""
    own = select(*_COLUMNS).join_from(exceedances, findings, _OF_ROW)
    own = own.where(_row.site == site, _row.exceedance_id == exceedance_id).order_by(_signed.entry_id.desc())
    return list(map(finding_of, connection.execute(own).all()))


def count_open(connection: Connection, site: str) -> int:
    return connection.scalar(select(func.count()).select_from(exceedances).where(_row.site == site, IS_OPEN)) or 0


def select_register(site: str, start_ms: int, end_ms: int) -> Select[*tuple[Any, ...]]:
    """The rows that overlap the span, each with its finding's cause and status, which are null if it has none."""
    own = {"finding": _signed.cause, "finding_status": STATUS}
    of_row = (select(it).select_from(findings).where(_OF_ROW, _IS_NEWEST).correlate(exceedances) for it in own.values())
    labelled = (it.scalar_subquery().label(name) for name, it in zip(own, of_row, strict=True))
    return select_spans(exceedances, site, start_ms, end_ms).add_columns(*labelled)


def newest_open(connection: Connection, site: str, count: int) -> Sequence[Row[*tuple[Any, ...]]]:
    query = select_register(site, LONG_AGO_MS, -LONG_AGO_MS).where(IS_OPEN).order_by(None)
    return connection.execute(query.order_by(_row.start_ms.desc(), _row.exceedance_id.desc()).limit(count)).all()


def rows_of_event(connection: Connection, site: str, event: Event) -> Sequence[Row[*tuple[Any, ...]]]:
    during = select_register(site, event.start_ms, -LONG_AGO_MS if event.ongoing else event.end_ms + 1)
    return connection.execute(during.where(_row.sensor.in_(event.sensors), ~_row.calibration)).all()


def exceedance_of(connection: Connection, site: str, exceedance_id: str) -> Exceedance:
    query = select(exceedances).filter_by(site=site, exceedance_id=exceedance_id)
    for row in read_spans(connection, query, Exceedance):
        return row
    raise NotFound(_("The site %(site)s has no exceedance with this id.") % {"site": site})
