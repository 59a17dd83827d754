"""Writes outlooks and outcomes, and queues the notices of those who want them."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Table

from firedamp.channels.base import Notice
from firedamp.clock import now_ms
from firedamp.outbox import enqueue, list_destinations
from firedamp.schemas.base import Message
from firedamp.schemas.codec import encode
from firedamp.schemas.envelope import Envelope
from firedamp.schemas.outlooks import Outlook, ShiftOutcome
from firedamp.store.tables import deliveries, outlooks, shift_outcomes
from firedamp.store.upsert import upsert


def record_outlooks(connection: Connection, envelopes: Sequence[Envelope[Message]]) -> None:
    for sent in envelopes:
        match body := sent.body:
            case Outlook():
                _store(
                    connection, outlooks, sent, body.probability is not None, start_ms=body.start_ms, ahead=body.ahead
                )
                if not sent.backfill and body.made_ms < body.end_ms:
                    _queue_notices(connection, sent, body)
            case ShiftOutcome():
                _store(connection, shift_outcomes, sent, body.reached is not None, start_ms=body.start_ms)


def _store(connection: Connection, table: Table, sent: Envelope[Message], known: bool, **key: Any) -> None:
    """A backfill lane fills only the shifts of which nothing is known."""
    key["site"] = sent.site
    if sent.lane and known:
        connection.execute(table.delete().filter_by(**key, known=False))
    upsert(connection, table, [key | {"known": known, "body": encode(sent.body).decode()}], replace=not sent.lane)


def _queue_notices(connection: Connection, sent: Envelope[Message], outlook: Outlook) -> None:
    """An outlook that still waits is out of date now."""
    for destination in list_destinations(connection, sent.site):
        if destination.outlooks and not destination.gone:
            waiting = {"destination_id": destination.destination_id, "status": "pending", "type": "outlook"}
            connection.execute(deliveries.update().filter_by(**waiting).values(status="abandoned"))
            name = f"outlook-{destination.destination_id}-{sent.sequence}"
            notice = Notice(id=name, type="outlook", site=sent.site, time_ms=outlook.made_ms, outlook=outlook)
            enqueue(connection, destination, notice, now_ms())
