"""The register of exceedances. The event detector alone writes it, and nothing is ever removed."""

from collections.abc import Sequence
from typing import Any

import msgspec
from sqlalchemy import Boolean, Column, Connection, Double, Index, Row, Select, Table, Text, select

from firedamp.schemas.base import Message
from firedamp.schemas.detections import Exceedance
from firedamp.schemas.envelope import Envelope
from firedamp.store.metadata import metadata
from firedamp.store.spans import overlapping, record_spans, span_columns

exceedances = Table(
    "exceedances",
    metadata,
    Column("site", Text, primary_key=True),
    Column("exceedance_id", Text, primary_key=True),
    Column("sensor", Text, nullable=False),
    Column("direction", Text, nullable=False),
    *span_columns(),
    Column("limit", Double, nullable=False),
    Column("late", Boolean, nullable=False),
    Column("calibration", Boolean, nullable=False),
    Column("label", Text),
    Index(None, "site", "start_ms", "exceedance_id"),
)


def record_exceedances(connection: Connection, envelopes: Sequence[Envelope[Message]]) -> None:
    record_spans(connection, exceedances, envelopes, Exceedance, subject=("sensor", "direction"))


def select_exceedances(site: str, start_ms: int, end_ms: int) -> Select[*tuple[Any, ...]]:
    return select(exceedances).where(exceedances.c.site == site, overlapping(exceedances, start_ms, end_ms))


def exceedance_of(row: Row[*tuple[Any, ...]]) -> Exceedance:
    return msgspec.convert(row._mapping, Exceedance)


def exceedances_between(connection: Connection, site: str, start_ms: int, end_ms: int) -> list[Exceedance]:
    """All that overlap the span, earliest first."""
    query = select_exceedances(site, start_ms, end_ms).order_by(exceedances.c.start_ms, exceedances.c.exceedance_id)
    return list(map(exceedance_of, connection.execute(query).all()))
