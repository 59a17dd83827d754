"""Adding frames to a series. A site has one writer at a time, which its checkpoint ensures."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sqlalchemy import Connection, select

from firedamp.clock import now_ms
from firedamp.store.history.block import SeriesBlock, concatenate
from firedamp.store.history.head import NO_HEAD, advance_head
from firedamp.store.history.levels import FRAMES, ROLL_UPS, PageLevel
from firedamp.store.history.merging import merge
from firedamp.store.history.reading import pages_holding
from firedamp.store.history.statistics import coarsen, statistics_of
from firedamp.store.tables import SeriesTables
from firedamp.store.upsert import upsert

# A flush costs as much as dozens of rows, but each query has to unpack the whole tail.
_SHORTEST_FULL_TAIL = 120  # rows
# A row counts as at least this many frames, so that short rows after long ones make no flush due at once.
_FRAMES_A_ROW = 15


@dataclass
class _SiteWrites:
    head: SeriesBlock = NO_HEAD
    tail_frames: int = 0
    following: list[SeriesBlock] = field(default_factory=list)  # frames that follow the head, in order
    behind: list[SeriesBlock] = field(default_factory=list)  # late frames, repeats and backfill lanes

    def add(self, frames: SeriesBlock, in_order: bool) -> None:
        last_ms = (self.following[-1] if self.following else self.head).times_ms[-1]
        if in_order and frames.times_ms[0] > last_ms:
            self.following.append(frames)
        elif in_order and frames.times_ms[-1] > last_ms:
            cut = frames.times_ms.searchsorted(last_ms, "right")
            self.add(frames.take(slice(cut)), in_order)
            self.add(frames.take(slice(cut, None)), in_order)
        else:
            self.behind.append(frames)


def write_series(
    connection: Connection, tables: SeriesTables, blocks: Iterable[tuple[str, SeriesBlock, bool]]
) -> dict[str, SeriesBlock]:
    """Store blocks of (site, frames, whether they are the ordered stream). Only that stream moves a site's head.

    Returns, by site, the values that were not stored because their sensor already has another for that time.
    """
    blocks = [block for block in blocks if len(block[1].times_ms)]
    if not blocks:
        return {}
    sites = {name: _SiteWrites() for name, _, _ in blocks}
    for row in connection.execute(select(tables.heads).where(tables.heads.c.site.in_(sites))):
        sites[row.site] = _SiteWrites(SeriesBlock.unpack(row.grid), row.tail_frames)
    for name, frames, in_order in blocks:
        sites[name].add(frames, in_order)

    tails, heads, refused = [], [], {}
    for name, site in sites.items():
        following = [concatenate(site.following)] if site.following else []
        site.tail_frames += sum(max(len(row.times_ms), _FRAMES_A_ROW) for row in following)
        if site.behind or site.tail_frames >= _full_tail(name):
            refused[name] = _flush_tail(connection, tables, name, following + site.behind)
            site.tail_frames = 0
        else:
            tails.append({"site": name, "start_ms": int(following[0].times_ms[0]), "grid": following[0].pack()})
        head = advance_head(site.head, *following) if following else site.head
        heads.append({"site": name, "tail_frames": site.tail_frames, "grid": head.pack()})
    upsert(connection, tables.tails, tails)
    upsert(connection, tables.heads, heads)
    return refused


def _full_tail(site: str) -> int:
    """In frames. It differs by site, so that sites which started together do not all flush in the same second."""
    rows = _SHORTEST_FULL_TAIL + zlib.crc32(site.encode()) % _SHORTEST_FULL_TAIL
    return rows * _FRAMES_A_ROW


def _flush_tail(connection: Connection, tables: SeriesTables, site: str, arrived: list[SeriesBlock]) -> SeriesBlock:
    tails = tables.tails
    tail = connection.execute(tails.delete().where(tails.c.site == site).returning(tails.c.start_ms, tails.c.grid))
    arrived = [SeriesBlock.unpack(packed) for _, packed in sorted(tail)] + arrived
    times_ms = np.concatenate([block.times_ms for block in arrived])
    stored = pages_holding(connection, tables, site, (FRAMES, *ROLL_UPS), times_ms)
    merged = merge(list(stored[FRAMES]), arrived)
    rows = _page_rows(site, FRAMES, merged.whole)
    added = statistics_of(merged.added)
    for level in ROLL_UPS:
        added = coarsen(added, level.width_ms)
        numbers = set((added.times_ms // level.page_ms).tolist())  # of the pages that gain a value
        changed = [page for page in stored[level] if page.times_ms[0] // level.page_ms in numbers]
        rows += _page_rows(site, level, coarsen(concatenate([*changed, added]), level.width_ms) if changed else added)
    upsert(connection, tables.pages, rows)
    return merged.refused


def _page_rows(site: str, level: PageLevel, block: SeriesBlock) -> list[dict[str, Any]]:
    common = {"site": site, "width_ms": level.width_ms, "stored_ms": now_ms()}
    return [common | {"start_ms": start_ms, "grid": page.pack()} for start_ms, page in block.pages(level.page_ms)]
