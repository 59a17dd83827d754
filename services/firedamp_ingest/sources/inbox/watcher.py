"""Watching a folder, and sending what is new in it.

Theory of operation. A bookmark says how far a file has been read, with a fingerprint of it up to there. A file that
matches any bookmark goes on from it, whatever its name: so it is with growth, rotation and a second copy. Any other is
read from its start. Small parts are read at once. Large ones go to a second task, which sends their live rows first and
their history after, so that neither holds up an alarm.
"""

import asyncio
import os
import re
import stat
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import IO, NamedTuple, NoReturn

import msgspec
import numpy as np
import structlog
from msgspec.structs import replace

from firedamp.clock import now_ms
from firedamp.errors import InputError
from firedamp.ingest_report import IngestReport
from firedamp.schemas.base import LONG_AGO_MS
from firedamp.schemas.blocks import join, take
from firedamp.schemas.frames import Frames
from firedamp.schemas.ingest import Sender
from firedamp.site.files import DateOrder
from firedamp.site.source import InboxSettings
from firedamp_ingest.cells import select
from firedamp_ingest.files.archives import DAMAGE, NOT_DATA
from firedamp_ingest.intake.devices import Link, describe_failure
from firedamp_ingest.intake.pieces import pieces
from firedamp_ingest.intake.queues import LIVE_MS
from firedamp_ingest.intake.threads import DeviceThreads
from firedamp_ingest.sources.inbox.parts import PartReader, fingerprint, whole_lines_end

LARGE_BYTES = 500_000
# How long a last line without its end must rest before it is read: for gas, in a dropped file, and in one that grows.
GAS_REST_S, DROPPED_REST_S, GROWING_REST_S = 2.0, 10.0, 300.0
_KEEPS_PACE_MS = 60_000
_MANY_FILES, _KEPT_BOOKMARKS = 10, 100
_UNFINISHED = re.compile(r"(?i)^[.~]|\.(tmp|part|filepart|partial|crdownload)$")
_SENDER = Sender("inbox", shared=True)  # Each file may come from another system, so one does not vouch for another.

Stamp = tuple[int, int]  # when a file was changed, and its size

log = structlog.get_logger()


class Bookmark(msgspec.Struct, frozen=True, array_like=True):
    end: int = 0
    fingerprint: str = ""
    stamp: Stamp | None = None  # with which nothing was left to read
    is_live: bool = False
    has_grown: bool = False
    history: tuple[tuple[int, int, int], ...] = ()  # parts still to send: start, end, and the time of their live rows


class Position(msgspec.Struct):
    files: dict[str, Bookmark] = {}
    date_order: DateOrder | None = None


class _Part(NamedTuple):
    last_minutes: list[Frames]
    older: list[Frames] | None  # None if they are too many to hold
    report: IngestReport


class Watcher:
    def __init__(self, folder: Path, link: Link, threads: DeviceThreads) -> None:
        self._folder, self._link, self._threads = folder, link, threads
        self._poll_s = (link.site.source.inbox or InboxSettings()).poll_s
        position = msgspec.convert(link.position or {}, Position)
        self._marks, self._reader = position.files, PartReader(link.site)
        self._reader.date_order = position.date_order
        self._stamps: dict[str, tuple[Stamp, float]] = {}  # with since when
        self._tried: dict[str, tuple[Stamp, int]] = {}  # with how many of the rests had passed
        self._large: list[str] = []
        self._sent_history = deque[tuple[int, int, int]](maxlen=_KEPT_BOOKMARKS)
        self._last_arrival = LONG_AGO_MS, 0  # the newest time of the last part, and its offset from our clock
        self._high_limits = np.array(
            [[it.high_limit.warning if it.high_limit else np.inf] for it in link.site.sensors.values()]
        )

    async def run(self) -> None:
        if self._link.is_probe:
            return await self.poll()
        with suppress(OSError):  # It may be mounted read-only, and listing it will say if it is missing.
            await self._threads.run(lambda: self._folder.mkdir(parents=True, exist_ok=True))
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._read_large())
            while True:
                due_s = time.monotonic() + self._poll_s
                await self.poll(due_s)
                await asyncio.sleep(due_s - time.monotonic())

    async def poll(self, until_s: float = np.inf) -> None:
        found, now_s = await self._threads.run(self._list), time.monotonic()
        resting = {name: it for name, it in self._stamps.items() if found.get(name) == it[0]}
        self._stamps = {name: (stamp, now_s) for name, stamp in found.items()} | resting
        for name in (self._link.problems.keys() | self._tried.keys()) - found.keys():
            self._link.problems.pop(name, None)
            self._tried.pop(name, None)
        self._link.failure = None
        due = sorted((name for name in found if self._is_due(name)), key=lambda name: (found[name][0], name))
        if self._link.is_probe:
            due = due[-_MANY_FILES:]
        elif len(due) > _MANY_FILES:  # The present must not wait for a heap of history.
            growing = [name for name in due if self._marks.get(name, Bookmark()).is_live]
            due = list(dict.fromkeys([*growing, due[-1], *due]))
        for name in due:
            await self._read(name, most_bytes=np.inf if self._link.is_probe else LARGE_BYTES)
            if time.monotonic() > until_s:
                break

    def _list(self) -> dict[str, Stamp]:
        try:
            return dict(_files_in(self._folder, ""))
        except OSError as error:
            raise InputError(f"Cannot read the folder {self._folder}: {error.strerror}.") from error

    def _rests_passed(self, name: str) -> int:
        rest_s = GROWING_REST_S if self._marks.get(name, Bookmark()).has_grown else DROPPED_REST_S
        rested_s = time.monotonic() - self._stamps[name][1]
        return (rested_s >= GAS_REST_S) + (rested_s >= rest_s)

    def _is_due(self, name: str) -> bool:
        stamp = self._stamps[name][0]
        is_read = self._marks.get(name, Bookmark()).stamp == stamp
        return not is_read and name not in self._large and self._tried.get(name) != (stamp, self._rests_passed(name))

    async def _read_large(self) -> NoReturn:
        while True:
            waiting = (name for name, mark in self._marks.items() if mark.history and name in self._stamps)
            if self._large:
                await self._read(self._large[0], most_bytes=np.inf)
                del self._large[0]
            elif name := next(waiting, None):
                await self._send_history(name)
            else:
                await asyncio.sleep(0.1)

    async def _read(self, name: str, most_bytes: float) -> None:
        """One file that cannot be read costs only itself, and is tried again when it changes."""
        if name not in self._stamps:
            return
        stamp, rests = self._tried[name] = self._stamps[name][0], self._rests_passed(name)
        try:
            with await self._threads.run(self._open, name) as file:
                await self._read_open(name, file, stamp, rests, most_bytes)
        except Exception as error:
            if rests or self._link.is_probe:  # or it may only be half written
                self._note_problem(name, describe_failure(error))

    async def _read_open(self, name: str, file: IO[bytes], stamp: Stamp, rests: int, most_bytes: float) -> None:
        size = stamp[1]
        mark = await self._threads.run(self._bookmark_of, name, file, size)
        lines_end = await self._threads.run(whole_lines_end, self._folder / name, file, size)
        start, end = (0 if mark.end < size else size, size) if lines_end is None else (mark.end, lines_end)
        if (end - start) * (20 if lines_end is None else 1) > most_bytes:
            self._large.append(name)
            return
        if start < end:
            mark = await self._send_part(name, file, mark, start, end)
        if end < size and rests:  # The bookmark stays before this line, which may yet be finished.
            await self._send_part(name, file, mark, end, size, only_gas=rests == 1)
        mark = replace(mark, stamp=stamp if end == size or rests == 2 else None)
        if (former := self._marks.pop(name, None)) and former.fingerprint != mark.fingerprint and not start:
            self._marks[f"/{former.fingerprint}"] = former  # It may turn up under another name.
        self._marks[name] = self._without_sent_history(mark)  # The other task may have sent some meanwhile.
        await self._keep_position()

    async def _send_part(
        self, name: str, file: IO[bytes], mark: Bookmark, start: int, end: int, only_gas: bool = False
    ) -> Bookmark:
        part = await self._threads.run(self._read_part, name, file, start, end)
        self._note_report(name, part.report)
        digest = await self._threads.run(fingerprint, file, end)
        mark = replace(mark, end=end, fingerprint=digest, has_grown=start > 0)
        if not part.last_minutes:
            return mark
        last = join(part.last_minutes)
        last = self._in_second_pass(last) if start else last
        live_ms = self._live_from_ms(int(last.times_ms[-1]), mark.is_live and start > 0)
        live, old = take(last, last.times_ms >= live_ms), take(last, last.times_ms < live_ms)
        if only_gas:  # A number that is cut short is too low, so one that is past a high limit is no mistake.
            if gas := select(live, live.values >= self._high_limits):
                await self._send(gas, backfill=False)
            return mark
        if part.older is None:
            mark = replace(mark, history=(*mark.history, (start, end, live_ms)))
            self._observe(old)
        for frames in [] if part.older is None else [*part.older, old]:
            await self._send(frames, backfill=True)
        await self._send(live, backfill=False)
        return replace(mark, is_live=len(live) > 0)

    def _read_part(self, name: str, file: IO[bytes], start: int, end: int) -> _Part:
        reports: list[IngestReport] = []
        recent: list[Frames] = []
        older: list[Frames] | None = []
        for frames in self._reader.blocks(name, file, start, end, reports):
            # A stray row in the future must not make the present look old.
            from_ms = min(int(frames.times_ms[-1]), now_ms()) - LIVE_MS
            both = join([*recent, frames])
            cut = int(both.times_ms.searchsorted(from_ms))
            recent = [take(both, slice(cut, None))]
            if older is not None:
                older.append(take(both, slice(cut)))
                older = older if sum(it.values.size for it in older) < LARGE_BYTES // 10 else None
        return _Part(recent, older, reports[0])

    def _live_from_ms(self, newest_ms: int, continues: bool) -> int:
        """Old rows are live too if they continue a live file, or keep pace with our clock. Theirs is then wrong."""
        at_ms = now_ms()
        (before_ms, offset_ms), self._last_arrival = self._last_arrival, (newest_ms, newest_ms - at_ms)
        keeps_pace = newest_ms > before_ms and abs(newest_ms - at_ms - offset_ms) <= _KEEPS_PACE_MS
        return (min(newest_ms, at_ms) if continues or keeps_pace else at_ms) - LIVE_MS

    def _in_second_pass(self, frames: Frames) -> Frames:
        """A few rows cannot show that autumn's hour is being repeated, but our clock can."""
        last_ms, at_ms = int(frames.times_ms[-1]), now_ms()
        again_ms = round(
            datetime.fromtimestamp(last_ms / 1000, self._link.site.timezone).replace(fold=1).timestamp() * 1000
        )
        is_second = abs(again_ms - at_ms) < LIVE_MS < abs(last_ms - at_ms)
        return replace(frames, times_ms=frames.times_ms + again_ms - last_ms) if is_second else frames

    async def _send_history(self, name: str) -> None:
        mark = self._marks[name]
        start, end, live_ms = sending = mark.history[0]
        try:
            with await self._threads.run(self._open, name) as file:
                if await self._threads.run(fingerprint, file, mark.end) != mark.fingerprint:
                    await asyncio.sleep(self._poll_s)  # It was replaced, which the next poll finds.
                    return
                blocks = self._reader.blocks(name, file, start, end, [])
                while (frames := await self._threads.run(next, blocks, None)) is not None:
                    await self._send(take(frames, frames.times_ms < live_ms), True, observe=False)
        except (InputError, *DAMAGE) as error:
            self._note_problem(name, describe_failure(error))
        self._sent_history.append(sending)
        self._marks = {key: self._without_sent_history(it) for key, it in self._marks.items()}
        await self._keep_position()

    def _without_sent_history(self, mark: Bookmark) -> Bookmark:
        return replace(mark, history=tuple(part for part in mark.history if part not in self._sent_history))

    async def _send(self, frames: Frames, backfill: bool, observe: bool = True) -> None:
        if len(frames):
            if observe:
                self._observe(frames)
            arrays = frames.times_ms, frames.values, frames.quality
            await self._link.submit(pieces(self._link.site, *arrays, now_ms(), backfill, _SENDER))

    def _observe(self, frames: Frames) -> None:
        if len(frames):
            for piece in pieces(self._link.site, frames.times_ms, frames.values, frames.quality, now_ms()):
                self._link.observe_piece(piece)

    def _open(self, name: str) -> IO[bytes]:
        return os.fdopen(os.open(self._folder / name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb")

    def _bookmark_of(self, name: str, file: IO[bytes], size: int) -> Bookmark:
        marks = dict(self._marks)
        for mark in [marks.get(name, Bookmark()), *sorted(marks.values(), key=lambda it: -it.end)]:
            if 0 < mark.end <= size and fingerprint(file, mark.end) == mark.fingerprint:
                return mark
        return Bookmark()

    async def _keep_position(self) -> None:
        for name in [name for name in self._marks if name not in self._stamps][:-_KEPT_BOOKMARKS]:
            del self._marks[name]
        await self._link.commit([], msgspec.to_builtins(Position(self._marks, self._reader.date_order)))

    def _note_report(self, name: str, report: IngestReport) -> None:
        self._link.problems.pop(name, None)
        if worst := next(iter(report.past_limit or report.problems), None):
            what = "Readings past a limit" if report.past_limit else "Some rows or cells"
            self._note_problem(name, f"{what} could not be read: {worst.cause}.", is_logged=bool(report.past_limit))

    def _note_problem(self, name: str, problem: str, is_logged: bool = True) -> None:
        problem = problem if problem.startswith(Path(name).name) else f"{name}: {problem}"
        problem = re.sub(r"\S*firedamp-\w+/", "", problem)  # the folder of our copy
        if is_logged and self._link.problems.get(name) != problem:
            log.warning("cannot read a file in the inbox", site=self._link.site.site, cause=problem)
        self._link.problems[name] = problem


def _files_in(folder: Path, prefix: str) -> Iterator[tuple[str, Stamp]]:
    """Links are not followed, so only what lies in the folder is read."""
    with os.scandir(folder) as entries:
        for entry in entries:
            with suppress(FileNotFoundError):
                if _UNFINISHED.search(entry.name) or NOT_DATA.search(entry.name) or not entry.name.isprintable():
                    continue
                about = entry.stat(follow_symlinks=False)
                if stat.S_ISDIR(about.st_mode):
                    with suppress(PermissionError):  # such as lost+found
                        yield from _files_in(Path(entry.path), f"{prefix}{entry.name}/")
                elif stat.S_ISREG(about.st_mode) and about.st_size:
                    yield prefix + entry.name, (about.st_mtime_ns, about.st_size)
