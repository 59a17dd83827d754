"""The wall clock, which stages never read, and times as milliseconds since 1970."""

import time
from datetime import UTC, datetime, timedelta

MINUTE_MS = 60_000
HOUR_MS = 60 * MINUTE_MS
DAY_MS = 24 * HOUR_MS
YEARS = range(1900, 9000)  # a time outside them is refused
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def epoch_ms(time: datetime) -> int:
    """Of a time that has a zone."""
    return (time - EPOCH) // _MILLISECOND
