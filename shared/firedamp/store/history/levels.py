"""The levels of a series' pages: single frames, and statistics over ever wider buckets."""

from typing import NamedTuple

from firedamp.clock import DAY_MS, HOUR_MS, MINUTE_MS


class PageLevel(NamedTuple):
    width_ms: int  # of a bucket
    page_ms: int


FRAMES = PageLevel(1, 10 * MINUTE_MS)
# Each width divides the next. Close steps bound how much a query reads beyond what it answers.
ROLL_UPS = (
    PageLevel(MINUTE_MS, HOUR_MS),
    PageLevel(5 * MINUTE_MS, 4 * HOUR_MS),
    PageLevel(30 * MINUTE_MS, DAY_MS),
    PageLevel(3 * HOUR_MS, 6 * DAY_MS),
)
