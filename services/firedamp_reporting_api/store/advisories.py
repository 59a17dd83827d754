"""Advisories, also those of history that was loaded afterwards and so raised no alarm."""

from typing import Any

from sqlalchemy import Connection, Row, Select, select

from firedamp.schemas.advisories import Advisory
from firedamp.schemas.codec import decode
from firedamp.store.tables import advisories


def select_advisories(site: str, start_ms: int, end_ms: int) -> Select[*tuple[Any, ...]]:
    """All that overlap the span."""
    column = advisories.c
    reaching = column.end_ms.is_(None) | (column.end_ms >= start_ms)
    return select(advisories).where(column.site == site, column.start_ms < end_ms, reaching)


def advisory_of(row: Row[*tuple[Any, ...]]) -> Advisory:
    return decode(row.body, Advisory)


def advisories_between(connection: Connection, site: str, start_ms: int, end_ms: int) -> list[Advisory]:
    """Earliest first."""
    query = select_advisories(site, start_ms, end_ms).order_by(advisories.c.start_ms, advisories.c.subject)
    return list(map(advisory_of, connection.execute(query).all()))
