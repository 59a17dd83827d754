"""An alarm's changes and comments, as the rows of its page."""

from typing import NamedTuple

from sqlalchemy import Connection

from firedamp_presentation.language import _
from firedamp_presentation.wording import SEVERITY_WORDS
from firedamp_reporting_api.console.terms import ALARM_CHANGES
from firedamp_reporting_api.store.alarms import alarm_history, select_comments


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
        HistoryRow(entry.at_ms, _("Comment"), "", entry.who, entry.reason)
        for entry in connection.execute(select_comments(site, alarm_id).order_by("entry_id"))
    ]
    # Changes keep the order of their revisions, since a reading's clock can differ from ours.
    for alarm in alarm_history(connection, alarm_id):
        while comments and comments[0].time_ms < alarm.changed_ms:
            rows.append(comments.pop(0))
        change, level = ALARM_CHANGES[alarm.change], SEVERITY_WORDS[alarm.severity]
        rows.append(HistoryRow(alarm.changed_ms, change, level, alarm.user or "", alarm.comment))
    return [*rows, *comments][::-1]
