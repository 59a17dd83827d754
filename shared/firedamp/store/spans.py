"""Tables of results that last from a start to an end, and are sent again as they develop."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any, TypeVar

import msgspec
from sqlalchemy import BigInteger, Boolean, Column, Connection, Double, Integer, Select, Table, Text, select

from firedamp.schemas.base import Message
from firedamp.schemas.envelope import Envelope
from firedamp.store.upsert import upsert

MessageT = TypeVar("MessageT", bound=Message)

_NEIGHBOURS = 10  # how many earlier rows are searched for one that covers a new one


def span_columns() -> list[Column[Any]]:
    return [
        Column("start_ms", BigInteger, nullable=False),
        Column("end_ms", BigInteger, nullable=False),
        Column("ongoing", Boolean, nullable=False),
        Column("severity", Text, nullable=False),
        Column("peak", Double, nullable=False),
        Column("lane", Text, nullable=False),
        Column("site_version", Integer),  # whose limits were in force
    ]


def select_spans(table: Table, site: str, start_ms: int, end_ms: int) -> Select[*tuple[Any, ...]]:
    """All that overlap the span, earliest first. One that is ongoing overlaps every later span."""
    _, own_id = table.primary_key
    overlapping = (table.c.start_ms < end_ms) & ((table.c.end_ms >= start_ms) | table.c.ongoing)
    return select(table).where(table.c.site == site, overlapping).order_by(table.c.start_ms, own_id)


def read_spans(connection: Connection, query: Select[*tuple[Any, ...]], kind: type[MessageT]) -> list[MessageT]:
    names = kind.__struct_fields__
    rows = connection.execute(query.with_only_columns(*query.selected_columns[names])).all()
    return [msgspec.convert(dict(zip(names, row, strict=True)), kind) for row in rows]


def record_spans(
    connection: Connection,
    table: Table,
    envelopes: Iterable[Envelope[Message]],
    kind: type[Message],
    subject: Sequence[str] = (),
) -> None:
    """Store the messages of one kind. Rows that agree in the `subject` columns can tell of the same gas."""
    _, id_name = table.primary_key.columns.keys()
    rows = (
        msgspec.structs.asdict(sent.body) | {"site": sent.site, "lane": sent.lane, "site_version": sent.site_version}
        for sent in envelopes
        if isinstance(sent.body, kind)
    )
    for afterwards, run in groupby(rows, lambda row: bool(row["lane"] or row.get("late"))):
        latest = list({(row["site"], row[id_name]): row for row in run}.values())
        if afterwards:
            for row in latest:
                _fill(connection, table, row, id_name, subject)
        else:
            upsert(connection, table, latest)


def _fill(connection: Connection, table: Table, row: dict[str, Any], id_name: str, subject: Sequence[str]) -> None:
    """A result from a backfill lane or late readings is kept unless it says nothing new. It never lessens a row."""
    earlier = select(table).filter_by(**{name: row[name] for name in ("site", *subject)})
    earlier = earlier.where(table.c.start_ms <= row["start_ms"]).order_by(table.c.start_ms.desc()).limit(_NEIGHBOURS)
    for stored in map(dict, connection.execute(earlier).mappings().all()):
        itself = stored[id_name] == row[id_name]
        covers = (stored["ongoing"] or stored["end_ms"] >= row["end_ms"]) and _height(stored) >= _height(row)
        if (covers and not (itself and stored["lane"] == row["lane"])) or (itself and stored["ongoing"]):
            return
        if itself:
            row = max(row, stored, key=_height) | {"end_ms": max(row["end_ms"], stored["end_ms"])}
    upsert(connection, table, [row | {"ongoing": False}])


def _height(row: Mapping[str, Any]) -> float:
    return float(-row["peak"] if row.get("direction") == "low" else row["peak"])
