"""Statistics of a stored series over any span, read from its roll-ups."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby
from typing import NamedTuple, Self

import numpy as np

from firedamp.clock import DAY_MS, HOUR_MS, MINUTE_MS
from firedamp.schemas.base import Floats, Ints
from firedamp.store.history.block import SeriesBlock, concatenate
from firedamp.store.history.head import int_if_known, none_if_nan
from firedamp.store.history.levels import FRAMES, ROLL_UPS, PageLevel
from firedamp.store.history.reading import SeriesReader, pages_holding
from firedamp.store.history.statistics import coarsen, statistics_of

_MOST_FRAMES_MS = 2 * HOUR_MS
_WIDTHS_MS = (
    *(100, 200, 500),
    *(seconds * 1000 for seconds in (1, 2, 5, 10)),
    *(minutes * MINUTE_MS for minutes in (1, 2, 5, 10, 15, 30)),
    *(hours * HOUR_MS for hours in (1, 3, 6, 12)),
)


class Summary(NamedTuple):
    """One sensor over a period. The fields are those of a Trend."""

    low: float | None = None
    high: float | None = None
    high_ms: int | None = None
    mean: float | None = None
    readings: int = 0
    marked_high: float | None = None


def bucket_width_ms(start_ms: int, end_ms: int, points: int) -> int:
    def fits(width_ms: int) -> bool:
        return (end_ms - 1) // width_ms - start_ms // width_ms < points

    days = -((start_ms - end_ms) // (max(points - 1, 1) * DAY_MS))
    return next(filter(fits, _WIDTHS_MS), days * DAY_MS)


@dataclass(frozen=True)
class Trend:
    """Usable readings by bucket, in arrays of (sensors, buckets); NaN is none. A bucket without frames is left out."""

    sensors: tuple[str, ...]
    width_ms: int
    times_ms: Ints  # when each bucket starts
    low: Floats
    high: Floats
    high_ms: Floats  # when the high was first reached
    mean: Floats
    count: Ints
    marked_high: Floats  # the highest of the other readings: test gas, bad or out of range

    @classmethod
    def of(cls, buckets: SeriesBlock, width_ms: int) -> Self:
        low, high, high_ms, total, count, marked = buckets.cells
        # Rounding in the sum must not put the mean of a steady 1.3 beside 1.3.
        mean = np.clip(total / np.maximum(count, 1), low, high)
        return cls(buckets.sensors, width_ms, buckets.times_ms, low, high, high_ms, mean, count.astype(int), marked)


class Marked(NamedTuple):
    """A sensor's readings in a span that people have found to be no gas. They count as test gas does."""

    sensor: str
    start_ms: int
    end_ms: int


@dataclass(frozen=True)
class TrendReader(SeriesReader):
    marked: Sequence[Marked] = ()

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
            sensor: Summary(
                none_if_nan(low),
                none_if_nan(high),
                int_if_known(high_ms),
                none_if_nan(mean),
                count,
                none_if_nan(marked),
            )
            for sensor, low, high, high_ms, mean, count, marked in rows
        }

    def buckets_within(self, edges_ms: Ints) -> Iterator[SeriesBlock]:
        """Statistics from the first edge to the last, in buckets of which none crosses an edge."""
        levels = [level for level in ROLL_UPS if not (edges_ms[1:-1] % level.width_ms).any()]
        return self._parts(int(edges_ms[0]), int(edges_ms[-1]), levels)

    def minutes(self, times_ms: Ints) -> Iterator[SeriesBlock]:
        """Statistics by minute, for at least the minutes that hold these ordered times. One can come in two parts."""
        if len(times_ms):
            tail, _ = self._tail(int(times_ms[0]), int(times_ms[-1]) + MINUTE_MS)
            yield coarsen(statistics_of(tail), MINUTE_MS)
            (pages,) = pages_holding(self.connection, self.tables, self.site, ROLL_UPS[:1], times_ms).values()
            yield from (page.only(self.sensors) for page in pages)

    def _buckets(
        self, start_ms: int, end_ms: int, levels: Sequence[PageLevel], width_ms: int, origin_ms: int
    ) -> SeriesBlock:
        parts = self._parts(start_ms, end_ms, levels)
        return coarsen(concatenate([coarsen(part, width_ms, origin_ms) for part in parts]), width_ms, origin_ms)

    def _parts(self, start_ms: int, end_ms: int, levels: Sequence[PageLevel]) -> Iterator[SeriesBlock]:
        tail, flushed_ms = self._tail(start_ms, end_ms)
        return map(self._set_marked_apart, chain(self._cover(start_ms, flushed_ms, levels), [statistics_of(tail)]))

    def _cover(self, start_ms: int, end_ms: int, levels: Sequence[PageLevel]) -> Iterator[SeriesBlock]:
        """Whole buckets of the coarsest level, with finer ones and at last single frames to fill the edges.

        A bucket that is marked only in part is an edge too.
        """
        if not levels:
            yield from map(statistics_of, self._pages(FRAMES, start_ms, end_ms))
            return
        *finer, level = levels
        width_ms = level.width_ms
        first_ms = min(start_ms + -start_ms % width_ms, end_ms)
        last_ms = max(end_ms - end_ms % width_ms, first_ms)
        inside_ms = (ms for _, *span in self.marked for ms in span if ms % width_ms and first_ms < ms < last_ms)
        split_ms = sorted({ms - ms % width_ms for ms in inside_ms})
        yield from self._cover(start_ms, first_ms, finer)
        for page in self._pages(level, first_ms, last_ms):
            yield page.take(~np.isin(page.times_ms, split_ms)) if split_ms else page
        for _, neighbours in groupby(enumerate(split_ms), lambda pair: pair[1] - pair[0] * width_ms):
            starts_ms = [from_ms for _, from_ms in neighbours]
            span = starts_ms[0], starts_ms[-1] + width_ms
            # Meters are tested one after another, so one read of the frames serves many edges. Old ones are gone.
            frames = list(self._pages(FRAMES, *span)) if span[1] - span[0] <= _MOST_FRAMES_MS else []
            if frames and len(frames[0].times_ms) and frames[0].times_ms[0] < span[0] + MINUTE_MS:
                yield statistics_of(concatenate(frames))
            else:
                yield from self._cover(*span, finer)
        yield from self._cover(last_ms, end_ms, finer)

    def _set_marked_apart(self, buckets: SeriesBlock) -> SeriesBlock:
        for sensor, start_ms, end_ms in self.marked if len(buckets.times_ms) else ():
            if start_ms <= buckets.times_ms[-1] and end_ms > buckets.times_ms[0] and sensor in buckets.sensors:
                buckets = buckets._replace(cells=buckets.cells.copy())
                own = buckets.between(start_ms, end_ms).cells[:, buckets.sensors.index(sensor)]
                low, high, high_ms, total, count, marked = own
                np.fmax(marked, high, out=marked)
                low[:] = high[:] = high_ms[:] = np.nan
                total[:] = count[:] = 0
        return buckets
