"""Reading part of a file as an export of its own, and recognising a file by what it holds."""

import hashlib
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

import numpy as np

from firedamp.errors import InputError
from firedamp.ingest_report import IngestReport
from firedamp.schemas.blocks import join, take
from firedamp.schemas.frames import Frames, Quality
from firedamp.site import Site
from firedamp.site.files import DateOrder
from firedamp_ingest.files.archives import kind_of
from firedamp_ingest.files.export import open_export
from firedamp_ingest.files.text import MAX_LINE_BYTES

_SAMPLE_BYTES = 4096
_HEAD_BYTES, _HEAD_LINES = 16_384, 6
_COPY_BYTES = 2**20


def fingerprint(file: IO[bytes], end: int) -> str:
    """Of the file up to `end`, from its first and last bytes. It outlasts growth, renaming and copying."""
    size = min(end, _SAMPLE_BYTES)
    return hashlib.blake2b(_read(file, 0, size) + _read(file, end - size, size), digest_size=12).hexdigest()


def whole_lines_end(path: Path, file: IO[bytes], size: int) -> int | None:
    """Where the last finished line ends. None if the file is not text, and so can only be read whole."""
    if kind_of(path) != "text":
        return None
    ending = _line_ending(file)
    start = max(0, size - 2 * MAX_LINE_BYTES) // 2 * 2
    for first in (max(start, (size - _HEAD_BYTES) // 2 * 2), start):
        tail = _read(file, first, size - first)
        end = tail.rfind(ending)
        while end > 0 and end % len(ending):
            end = tail.rfind(ending, 0, end + 1)
        if end >= 0:
            return first + end + len(ending)
    return size if start else 0  # The reader refuses so long a line.


def _line_ending(file: IO[bytes]) -> bytes:
    head = _read(file, 0, 4 * _HEAD_BYTES)
    mark = b"\r" if b"\n" not in head and b"\r" in head[:-2] else b"\n"
    if head.count(b"\0") * 8 < len(head):
        return mark
    return mark + b"\0" if head[1::2].count(b"\0") > head[::2].count(b"\0") else b"\0" + mark  # UTF-16


def _read(file: IO[bytes], start: int, size: int) -> bytes:
    file.seek(start)
    return file.read(size)


def _head(file: IO[bytes], before: int) -> bytes:
    """The first lines: the header, and enough rows to show how they are written."""
    ending, text = _line_ending(file), _read(file, 0, min(before, _COPY_BYTES))
    end = lines = 0
    while (end < _HEAD_BYTES or lines < _HEAD_LINES) and (found := text.find(ending, end)) >= 0:
        end, lines = found + len(ending), lines + 1
    return text[:end]


class PartReader:
    """A later part is read behind the file's first lines, whose own readings are then taken out."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self.date_order: DateOrder | None = None  # of the last file that showed it, for one that does not
        self._heads: dict[bytes, Frames | None] = {}

    def blocks(
        self, name: str, file: IO[bytes], start: int, end: int, reports: list[IngestReport]
    ) -> Generator[Frames, None, None]:
        """Adds the part's report to `reports` at its end."""
        head = _head(file, start)
        with TemporaryDirectory(prefix="firedamp-") as folder:
            path = Path(folder) / Path(name).name
            with path.open("wb") as copy:
                copy.write(head)
                copy.flush()
                known = self._frames_of_head(path, head)
                for first in range(start, end, _COPY_BYTES):
                    copy.write(_read(file, first, min(_COPY_BYTES, end - first)))
            for frames in self._blocks(path, reports):
                if len(frames := _without(frames, known)):
                    yield frames

    def _frames_of_head(self, path: Path, head: bytes) -> Frames | None:
        if head and head not in self._heads:
            self._heads = dict(list(self._heads.items())[-50:])
            self._heads[head] = None
            with suppress(InputError):  # It may be the header alone.
                self._heads[head] = join(list(self._blocks(path, [])))
        return self._heads.get(head)

    def _blocks(self, path: Path, reports: list[IngestReport]) -> Generator[Frames, None, None]:
        site, export = self._site, open_export(path, self._site)
        try:
            yield from export.blocks()
        except InputError:
            if export.report.frames or site.files.date_order or not self.date_order:
                raise
            files = site.files.model_copy(update={"date_order": self.date_order})
            export = open_export(path, site.model_copy(update={"files": files}))
            yield from export.blocks()
        self.date_order = export.date_order or self.date_order
        reports.append(export.report)


def _without(frames: Frames, known: Frames | None) -> Frames:
    if known is None:
        return frames
    _, ours, theirs = np.intersect1d(frames.times_ms, known.times_ms, return_indices=True)
    values, quality = frames.values.copy(), frames.quality.copy()
    same = np.zeros(values.shape, bool)
    is_equal = np.isclose(values[:, ours], known.values[:, theirs], 0, 0, equal_nan=True)
    same[:, ours] = is_equal & (quality[:, ours] == known.quality[:, theirs])
    values[same], quality[same] = np.nan, Quality.MISSING
    emptied = same.any(axis=0) & (quality == Quality.MISSING).all(axis=0)
    rest = Frames(times_ms=frames.times_ms, sensors=frames.sensors, values=values, quality=quality)
    return take(rest, ~emptied)
