"""Notes that one shift leaves for the next."""

from typing import NamedTuple

from sqlalchemy import Connection, select

from firedamp.store.tables import handover_notes


class Note(NamedTuple):
    entry_id: int
    site: str
    at_ms: int
    who: str
    text: str


def notes_between(connection: Connection, site: str, start_ms: int, end_ms: int) -> list[Note]:
    within = select(handover_notes).where(
        handover_notes.c.site == site, handover_notes.c.at_ms >= start_ms, handover_notes.c.at_ms < end_ms
    )
    return [Note(*row) for row in connection.execute(within.order_by(handover_notes.c.entry_id))]
