"""Frames and statistics over a span. Spans include their start and exclude their end."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from sqlalchemy import Connection, select

from firedamp.store.history.grid import Grid, concatenate
from firedamp.store.history.head import NO_HEAD, known, known_ms
from firedamp.store.history.statistics import Trend, coarsen, statistics_of
from firedamp.store.history.tables import DAY_MS, FRAMES, HOUR_MS, MINUTE_MS, ROLL_UPS, History, Level

_WIDTHS_MS = (
    *(100, 200, 500),
    *(seconds * 1000 for seconds in (1, 2, 5, 10)),
    *(minutes * MINUTE_MS for minutes in (1, 2, 5, 10, 15, 30)),
    *(hours * HOUR_MS for hours in (1, 3, 6, 12)),
)
_PAGES_AT_ONCE = 48


class Summary(NamedTuple):
    """One sensor over a period. The fields are those of a Trend."""

    low: float | None = None
    high: float | None = None
    high_ms: int | None = None
    mean: float | None = None
    readings: int = 0
    marked_high: float | None = None


def read_head(connection: Connection, history: History, site: str) -> Grid:
    packed = connection.scalar(select(history.heads.c.grid).where(history.heads.c.site == site))
    return Grid.unpack(packed) if packed else NO_HEAD


@dataclass(frozen=True)
class Reader:
    connection: Connection
    history: History
    site: str
    sensors: tuple[str, ...]

    def frames(self, start_ms: int, end_ms: int, limit: int | None = None) -> Grid:
        """The first `limit` frames of the span, or all."""
        tail, settled_ms = self._tail(start_ms, end_ms)
        parts, count = [Grid.empty(2, self.sensors)], 0
        for page in self._pages(FRAMES, start_ms, settled_ms):
            parts.append(page)
            count += len(page.times_ms)
            if limit is not None and count >= limit:
                break
        return concatenate([*parts, tail]).take(slice(limit))

    def trend(self, start_ms: int, end_ms: int, points: int) -> Trend:
        """At most `points` buckets of a round width. The first and last hold only what lies within the span."""
        width_ms = bucket_width_ms(start_ms, end_ms, points)
        levels = [level for level in ROLL_UPS if width_ms % level.width_ms == 0]
        return Trend.of(self._buckets(start_ms, end_ms, levels, width_ms, 0), width_ms)

    def summary(self, start_ms: int, end_ms: int) -> dict[str, Summary]:
        width_ms = max(end_ms - start_ms, 1)
        whole = Trend.of(self._buckets(start_ms, end_ms, ROLL_UPS, width_ms, start_ms), width_ms)
        if not len(whole.times_ms):
            return dict.fromkeys(self.sensors, Summary())
        layers = whole.low, whole.high, whole.high_ms, whole.mean, whole.count, whole.marked_high
        rows = zip(self.sensors, *(layer[:, 0].tolist() for layer in layers), strict=True)
        return {
            sensor: Summary(known(low), known(high), known_ms(high_ms), known(mean), count, known(marked))
            for sensor, low, high, high_ms, mean, count, marked in rows
        }

    def _buckets(self, start_ms: int, end_ms: int, levels: Sequence[Level], width_ms: int, origin_ms: int) -> Grid:
        tail, settled_ms = self._tail(start_ms, end_ms)
        parts = chain(self._cover(start_ms, settled_ms, levels), [statistics_of(tail)])
        return coarsen(concatenate([coarsen(part, width_ms, origin_ms) for part in parts]), width_ms, origin_ms)

    def _cover(self, start_ms: int, end_ms: int, levels: Sequence[Level]) -> Iterator[Grid]:
        """Whole buckets of the coarsest level, with finer ones and at last single frames to fill the edges."""
        if not levels:
            yield from map(statistics_of, self._pages(FRAMES, start_ms, end_ms))
            return
        *finer, level = levels
        first_ms = min(start_ms + -start_ms % level.width_ms, end_ms)
        last_ms = max(end_ms - end_ms % level.width_ms, first_ms)
        yield from self._cover(start_ms, first_ms, finer)
        yield from self._pages(level, first_ms, last_ms)
        yield from self._cover(last_ms, end_ms, finer)

    def _tail(self, start_ms: int, end_ms: int) -> tuple[Grid, int]:
        """The tail within the span, and the time up to which pages are to be read.

        It is read before the pages, so that a tail which settles meanwhile is neither missed nor counted twice.
        """
        tails = self.history.tails.c
        query = select(tails.grid).where(tails.site == self.site, tails.start_ms < end_ms).order_by(tails.start_ms)
        tail = concatenate([Grid.empty(2), *map(Grid.unpack, self.connection.scalars(query))])
        settled_ms = int(tail.times_ms[0]) if len(tail.times_ms) else end_ms
        return tail.between(start_ms, end_ms).only(self.sensors), settled_ms

    def _pages(self, level: Level, start_ms: int, end_ms: int) -> Iterator[Grid]:
        pages = self.history.pages.c
        from_ms = start_ms - start_ms % level.page_ms
        while max(from_ms, start_ms) < end_ms:
            query = select(pages.start_ms, pages.grid).where(
                pages.site == self.site,
                pages.width_ms == level.width_ms,
                pages.start_ms.between(from_ms, end_ms - 1),
            )
            rows = self.connection.execute(query.order_by(pages.start_ms).limit(_PAGES_AT_ONCE)).all()
            yield from (Grid.unpack(row.grid).between(start_ms, end_ms).only(self.sensors) for row in rows)
            from_ms = rows[-1].start_ms + level.page_ms if len(rows) == _PAGES_AT_ONCE else end_ms


def bucket_width_ms(start_ms: int, end_ms: int, points: int) -> int:
    def fits(width_ms: int) -> bool:
        return (end_ms - 1) // width_ms - start_ms // width_ms < points

    days = -((start_ms - end_ms) // (max(points - 1, 1) * DAY_MS))
    return next(filter(fits, _WIDTHS_MS), days * DAY_MS)
