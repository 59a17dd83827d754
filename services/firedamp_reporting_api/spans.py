"""The span of a question about results, when the request leaves one or both of its ends open."""

from sqlalchemy import Connection

from firedamp.clock import now_ms
from firedamp.schemas.base import LONG_AGO_MS
from firedamp.store.history.reading import read_head
from firedamp.store.history.tables import HOUR_MS
from firedamp.store.readings import READINGS
from firedamp.web import Pager
from firedamp_reporting_api.periods import Period


def all_of(period: Period, paging: Pager | None = None) -> tuple[int, int]:
    """With `paging`, what follows the previous page of a list that is keyed by time."""
    start_ms = LONG_AGO_MS if period.start_ms is None else period.start_ms
    if after := paging and paging.after(int):
        start_ms = max(start_ms, after[0] + 1)
    return start_ms, -LONG_AGO_MS if period.end_ms is None else period.end_ms


def recent(connection: Connection, site: str, period: Period) -> tuple[int, int]:
    """It ends with the site's last frame, and starts an hour before its end."""
    start_ms, end_ms = period
    if end_ms is None:
        head = read_head(connection, READINGS, site)
        end_ms = int(head.times_ms[0]) + 1 if head.sensors else now_ms()
    return (end_ms - HOUR_MS, end_ms) if start_ms is None else (start_ms, max(start_ms, end_ms))
