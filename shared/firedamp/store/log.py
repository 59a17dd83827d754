"""The topics of `firedamp run`, as one table. A stage's messages enter it in the transaction that moves its cursor."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, func, select

from firedamp.clock import now_ms
from firedamp.store.tables import log

_FROM_OFFSET = (
    select(log).where(log.c.topic == bindparam("topic"), log.c.offset >= bindparam("offset")).order_by(log.c.offset)
)


def append(connection: Connection, records: Sequence[tuple[str, str, bytes]]) -> None:
    """Each record is a topic, a site and a value."""
    if records:
        rows = [{"topic": topic, "site": site, "sent_ms": now_ms(), "value": value} for topic, site, value in records]
        connection.execute(log.insert(), rows)


def last_offset(connection: Connection) -> int:
    return connection.scalar(select(func.max(log.c.offset))) or 0


def read(connection: Connection, topic: str, offset: int, enough_bytes: int) -> list[Any]:
    rows = []
    with connection.execute(_FROM_OFFSET, {"topic": topic, "offset": offset}) as result:
        for row in result:
            rows.append(row)
            enough_bytes -= len(row.value)
            if enough_bytes <= 0:
                break
    return rows


def trim(connection: Connection, topic: str, before_offset: int, before_ms: int) -> None:
    """Remove what is before the offset, and what was sent before the time."""
    ours = log.c.topic == topic
    recent = select(log.c.offset).where(ours, log.c.sent_ms >= before_ms).order_by(log.c.offset).limit(1)
    end = last_offset(connection) + 1
    first_kept = max(before_offset, connection.scalar(recent) or end)
    connection.execute(log.delete().where(ours, log.c.offset < first_kept))
