"""The register of exceedances. The event detector alone writes it, and nothing is ever removed."""

from collections.abc import Sequence

from sqlalchemy import Boolean, Column, Connection, Double, Index, Table, Text

from firedamp.schemas.base import Message
from firedamp.schemas.detections import Exceedance
from firedamp.schemas.envelope import Envelope
from firedamp.store.metadata import metadata
from firedamp.store.spans import read_spans, record_spans, select_spans, span_columns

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


def exceedances_between(connection: Connection, site: str, start_ms: int, end_ms: int) -> list[Exceedance]:
    """All that overlap the span, earliest first."""
    return read_spans(connection, select_spans(exceedances, site, start_ms, end_ms), Exceedance)
