"""Frames and statistics over a span. Spans include their start and exclude their end."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from sqlalchemy import BigInteger, ColumnElement, Connection, and_, bindparam, or_, select

from firedamp.schemas.base import Ints
from firedamp.schemas.frames import Frames
from firedamp.store.history.block import SeriesBlock, concatenate
from firedamp.store.history.head import NO_HEAD
from firedamp.store.history.levels import FRAMES, PageLevel
from firedamp.store.tables import READINGS, SeriesTables

_PAGES_AT_ONCE = 48


def read_head(connection: Connection, tables: SeriesTables, site: str) -> SeriesBlock:
    packed = connection.scalar(select(tables.heads.c.grid).where(tables.heads.c.site == site))
    return SeriesBlock.unpack(packed) if packed else NO_HEAD


def pages_holding(
    connection: Connection, tables: SeriesTables, site: str, levels: Sequence[PageLevel], times_ms: Ints
) -> dict[PageLevel, Iterator[SeriesBlock]]:
    """The stored pages of each level that cover any of these times, in order."""
    pages = tables.pages.c

    def holds(level: PageLevel) -> ColumnElement[bool]:
        starts_ms = np.unique(times_ms // level.page_ms * level.page_ms).tolist()
        # As literals, since SQLite limits the number of parameters.
        among = bindparam(f"starts_{level.width_ms}", starts_ms, BigInteger, expanding=True, literal_execute=True)
        return and_(pages.site == site, pages.width_ms == level.width_ms, pages.start_ms.in_(among))

    query = select(pages.width_ms, pages.grid).where(or_(*map(holds, levels))).order_by(pages.start_ms)
    rows = connection.execute(query).all()
    return {it: map(SeriesBlock.unpack, [row.grid for row in rows if row.width_ms == it.width_ms]) for it in levels}


@dataclass(frozen=True)
class SeriesReader:
    connection: Connection
    tables: SeriesTables
    site: str
    sensors: tuple[str, ...]

    def frames(self, start_ms: int, end_ms: int, limit: int | None = None) -> SeriesBlock:
        """The first `limit` frames of the span, or all."""
        tail, flushed_ms = self._tail(start_ms, end_ms)
        parts, count = [SeriesBlock.empty(2, self.sensors)], 0
        for page in self._pages(FRAMES, start_ms, flushed_ms):
            parts.append(page)
            count += len(page.times_ms)
            if limit is not None and count >= limit:
                break
        return concatenate([*parts, tail]).take(slice(limit))

    def _tail(self, start_ms: int, end_ms: int) -> tuple[SeriesBlock, int]:
        """The tail within the span, and the time up to which pages are to be read.

        It is read before the pages, so that a tail which is flushed meanwhile is neither missed nor counted twice.
        """
        tails = self.tables.tails.c
        query = select(tails.grid).where(tails.site == self.site, tails.start_ms < end_ms).order_by(tails.start_ms)
        tail = concatenate([SeriesBlock.empty(2), *map(SeriesBlock.unpack, self.connection.scalars(query))])
        flushed_ms = int(tail.times_ms[0]) if len(tail.times_ms) else end_ms
        return tail.between(start_ms, end_ms).only(self.sensors), flushed_ms

    def _pages(self, level: PageLevel, start_ms: int, end_ms: int) -> Iterator[SeriesBlock]:
        pages = self.tables.pages.c
        from_ms = start_ms - start_ms % level.page_ms
        while max(from_ms, start_ms) < end_ms:
            query = select(pages.start_ms, pages.grid).where(
                pages.site == self.site,
                pages.width_ms == level.width_ms,
                pages.start_ms.between(from_ms, end_ms - 1),
            )
            rows = self.connection.execute(query.order_by(pages.start_ms).limit(_PAGES_AT_ONCE)).all()
            yield from (SeriesBlock.unpack(row.grid).between(start_ms, end_ms).only(self.sensors) for row in rows)
            from_ms = rows[-1].start_ms + level.page_ms if len(rows) == _PAGES_AT_ONCE else end_ms


def read_frames(
    connection: Connection, site: str, sensors: Sequence[str], start_ms: int, end_ms: int, limit: int | None = None
) -> Frames:
    return SeriesReader(connection, READINGS, site, tuple(sensors)).frames(start_ms, end_ms, limit).frames()
