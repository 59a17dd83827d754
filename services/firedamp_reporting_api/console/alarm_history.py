"""An alarm's changes and comments, as the rows of its page."""

from typing import NamedTuple

from sqlalchemy import Connection

from firedamp.schemas.alarms import Change
from firedamp_reporting_api.store.alarms import alarm_history, select_comments

_CHANGE_WORDS: dict[Change, str] = {
    "returned": "Over",
    "explained": "Details updated",
    "blinded": "Its sensor went blind",
    "sighted": "Its sensor reports again",
    "unshelved": "Taken off the shelf",
    "shelf_expired": "Its time on the shelf ended",
    "suppressed": "Covered by another alarm",
    "released": "No longer covered",
    "superseded": "Followed by a new alarm",
    "retired": "No longer watched",
}


class HistoryRow(NamedTuple):
    time_ms: int
    change: str
    level: str
    who: str
    comment: str


def read_history(connection: Connection, site: str, alarm_id: str) -> list[HistoryRow]:
    """Newest first."""
    rows = []
    comments = [
        HistoryRow(entry.at_ms, "Comment", "", entry.who, entry.reason)
        for entry in connection.execute(select_comments(site, alarm_id).order_by("entry_id"))
    ]
    # Changes keep the order of their revisions, since a reading's clock can differ from ours.
    for alarm in alarm_history(connection, alarm_id):
        while comments and comments[0].time_ms < alarm.changed_ms:
            rows.append(comments.pop(0))
        words = _CHANGE_WORDS.get(alarm.change) or alarm.change.replace("_", " ").capitalize()
        rows.append(HistoryRow(alarm.changed_ms, words, alarm.severity.capitalize(), alarm.user or "", alarm.comment))
    return [*rows, *comments][::-1]
