"""Following a table by time, with rows that commit late.

Theory of operation. The poller remembers how many cells it has read for each second of a recent window. Each poll asks
the database to count that window. Where the count differs, halving finds the seconds that changed, and only those are
read. The counts are the position, so the same finds what came while no replica ran. What is older than a few minutes by
then becomes a gap, which a second task sends as history while the present goes first.
"""

import asyncio
import time
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NoReturn

import msgspec
import numpy as np

from firedamp.clock import now_ms
from firedamp.schemas.base import Ints
from firedamp.schemas.frames import Quality
from firedamp.site.source import SqlSettings
from firedamp_ingest.cleaning.numbers import read_value
from firedamp_ingest.intake.devices import Link, Reading
from firedamp_ingest.intake.queues import LIVE_MS
from firedamp_ingest.intake.threads import DeviceThreads
from firedamp_ingest.sources.sql.table import Cell, MineTable

MOST_CELLS = 20_000  # in one query
_LARGE_WINDOW_CELLS, _RECOUNT_S = 50_000, 3.0  # Counting such a window at every poll would delay new rows.
_LIVE_S, _DAY_S = LIVE_MS // 1000, 86_400
_REMEMBER_S = 3900  # beyond the window, which goes back an hour when summer time ends

Span = tuple[int, int]


class Position(msgspec.Struct):
    floor_s: int  # nothing older is live
    newest_s: int
    counts: dict[int, int] = {}
    gaps: list[Span] = []


class Poller:
    def __init__(self, table: MineTable, settings: SqlSettings, link: Link, threads: DeviceThreads) -> None:
        self._table, self._settings, self._link, self._threads = table, settings, link, threads
        self._at = Position(0, 0)
        self._digests: dict[int, Ints] = {}  # of the cells that were sent, by second
        self._unseen = set(table.tags)
        self._recount_due_s = 0.0

    async def run(self) -> NoReturn:
        link = self._link
        missing = self._table.missing.items()
        link.observe(Reading(name, None, np.nan, Quality.UNREADABLE, now_ms(), why) for name, why in missing)
        if link.position:
            self._at = msgspec.convert(link.position, Position, str_keys=True)
            await self.poll()
        else:
            await self._begin()
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._send_history())
            started_s = time.monotonic()
            while True:
                await asyncio.sleep(started_s + self._settings.poll_s - time.monotonic())
                started_s = time.monotonic()
                await self.poll()

    async def _begin(self) -> None:
        """Rows that are old when the table is first seen are history. A row that appears later is live."""
        now_s = self._table.now_s(now_ms())
        newest_s = await self._threads.run(self._table.newest_s, now_s + 1) or now_s - _LIVE_S
        floor_s = min(now_s - _LIVE_S, newest_s + 1)
        self._at = Position(floor_s, newest_s, gaps=[(floor_s - round(self._settings.history_days * _DAY_S), floor_s)])
        await self.poll()

    async def poll(self) -> None:
        at, now_s = self._at, self._table.now_s(now_ms())
        for start_s, end_s in await self._threads.run(self._changed_spans, now_s):
            cells = await self._threads.run(self._table.cells, start_s, end_s)
            seconds = {second: list(group) for second, group in groupby(cells, lambda it: it.time_ms // 1000)}
            digests = {second: _digests(group) for second, group in seconds.items()}
            if readings := self._readings(self._unsent(cells), near_ms=now_ms()):
                self._link.observe(readings)
                self._unseen.difference_update(it.sensor for it in readings)
                await self._link.submit(self._link.pieces_of(readings))
            self._digests |= digests
            at.counts = {second: count for second, count in at.counts.items() if not start_s <= second < end_s}
            at.counts |= {second: len(group) for second, group in seconds.items()}
        at.newest_s = max((second for second in at.counts if second <= now_s), default=at.newest_s)
        oldest_s = self._window_start_s(now_s) - _REMEMBER_S
        at.counts = {second: count for second, count in at.counts.items() if second >= oldest_s}
        self._digests = {second: it for second, it in self._digests.items() if second >= oldest_s}
        await self._keep_position()

    def _window_start_s(self, now_s: int) -> int:
        at = self._at
        return max(min(at.floor_s, now_s - _LIVE_S), min(at.newest_s, now_s) - self._settings.late_s)

    def _changed_spans(self, now_s: int) -> list[Span]:
        at, table = self._at, self._table
        if at.newest_s < now_s - _LIVE_S:  # after a break, only the table's last minutes are live
            floor_s = (table.newest_s(now_s + 1) or 0) - _LIVE_S
            if floor_s > max(at.floor_s, at.newest_s) and (table.newest_s(floor_s) or 0) > at.newest_s:
                at.gaps.append((self._window_start_s(now_s), floor_s))
                at.floor_s = floor_s
        start_s = self._window_start_s(now_s)
        last_s = max(at.newest_s, start_s)
        # The last second is read in any case, since its values may have been changed in place.
        last = [(last_s, last_s + 1)] if last_s in self._digests else self._changed(last_s, last_s + 1)
        late: list[Span] = []
        if time.monotonic() >= self._recount_due_s:
            late = list(self._changed(start_s, last_s))
            is_large = sum(count for second, count in at.counts.items() if second >= start_s) > _LARGE_WINDOW_CELLS
            self._recount_due_s = time.monotonic() + is_large * _RECOUNT_S
        return [*late, *last, *self._changed(last_s + 1, now_s + _DAY_S)]

    def _changed(self, start_s: int, end_s: int) -> Iterator[Span]:
        known = sum(count for second, count in list(self._at.counts.items()) if start_s <= second < end_s)
        if start_s >= end_s or (count := self._table.count(start_s, end_s)) == known:
            return
        if end_s - start_s == 1 or (not known and count <= MOST_CELLS):
            yield start_s, end_s
        else:
            yield from self._changed(start_s, middle_s := (start_s + end_s) // 2)
            yield from self._changed(middle_s, end_s)

    async def _send_history(self) -> None:
        link, step_s = self._link, 10
        for name in sorted(self._unseen):  # a slow sensor, or one whose last change is long ago and still holds
            cells = await self._threads.run(self._table.newest_cells, 1, name, self._at.newest_s + 1)
            if name in self._unseen:
                link.observe(readings := self._readings(cells))
                if readings and name in link.site.changes_only:
                    await link.submit(link.pieces_of(readings, backfill=True))
        while not link.is_probe:
            while self._at.gaps:
                start_s, end_s = self._at.gaps[0]
                until_s = min(start_s + step_s, end_s)
                cells = await self._threads.run(self._table.cells, start_s, until_s)
                if readings := self._readings(self._unsent(cells)):
                    await link.submit(link.pieces_of(readings, backfill=True))
                self._at.gaps[:1] = [(until_s, end_s)] if until_s < end_s else []
                await self._keep_position()
                step_s = max(1, min(2 * step_s, 3600, step_s * MOST_CELLS // (len(cells) or 1)))
            await asyncio.sleep(self._settings.poll_s)

    async def _keep_position(self) -> None:
        start_s = self._window_start_s(self._table.now_s(now_ms()))
        counts = {second: count for second, count in self._at.counts.items() if second >= start_s}
        kept = msgspec.structs.replace(self._at, counts=counts)
        await self._link.commit([], msgspec.json.decode(msgspec.json.encode(kept)))

    def _unsent(self, cells: Sequence[Cell]) -> list[Cell]:
        unsent = []
        for second, grouped in groupby(cells, lambda it: it.time_ms // 1000):
            group = list(grouped)
            if second in self._digests:
                is_sent = np.isin(_digests(group), self._digests[second]).tolist()
                group = [cell for cell, sent in zip(group, is_sent, strict=True) if not sent]
            unsent += group
        return unsent

    def _readings(self, cells: Sequence[Cell], near_ms: int = 0) -> list[Reading]:
        utc_ms = {time_ms: self._table.utc_ms(time_ms, near_ms) for time_ms in {it.time_ms for it in cells}}
        readings = []
        for time_ms, name, raw, status in cells:
            sensor, problem = self._link.site.sensors[name], ""
            value, quality = read_value(raw, sensor)
            if status is not None:
                quality, problem = Quality.BAD if value == value else Quality.UNREADABLE, f"Its quality is {status}."
            elif quality == Quality.MISSING and not sensor.changes_only:
                continue
            elif value != value:
                quality, problem = Quality.UNREADABLE, "It is not a number."
            readings.append(Reading(name, raw, value, quality, utc_ms[time_ms], problem))
        return readings


def _digests(cells: Sequence[Cell]) -> Ints:
    return np.array([hash((it.time_ms, it.sensor, str(it.raw), it.status)) for it in cells])
