"""What reading an export found: how much was used, what was not, and why."""

from collections.abc import Iterable

import msgspec
import numpy as np

from firedamp.schemas.frames import Frames, Quality

MAX_LISTED = 1000


class Problem(msgspec.Struct, frozen=True):
    """A cell that was lost or, without a column, a whole row."""

    file: str
    line: int
    column: str | None
    cause: str

    def __str__(self) -> str:
        column = f", column {self.column}" if self.column else ""
        return f"{self.file}, line {self.line}{column}: {self.cause}"


class Note(msgspec.Struct, frozen=True):
    """A sentence that is marked with `N_`, apart from its values, so that a report can translate it."""

    text: str
    values: dict[str, str]

    def __str__(self) -> str:
        return self.text % self.values


class IngestReport(msgspec.Struct, kw_only=True):
    """Every count is exact. Each list stops at MAX_LISTED entries."""

    rows_read: int = 0  # rejected ones included; titles, headers and empty rows not
    rows_rejected: int = 0
    bad_cells: int = 0
    lost_past_limit: int = 0  # cells of those two kinds that hold a number at or past a limit of their sensor
    repeats: int = 0  # readings of a sensor at a time for which it already had one
    conflicting_repeats: int = 0  # those of them that differ from the value that was kept
    frames: int = 0
    first_ms: int | None = None
    last_ms: int | None = None
    unknown_columns: list[str] = []
    missing_sensors: list[str] = []  # without a single value
    qualities: dict[str, list[int]] = {}  # by sensor, a count of frames for each Quality, indexed by it
    problems: list[Problem] = []
    past_limit: list[Problem] = []  # what `lost_past_limit` counts
    notes: list[Note] = []  # how the file was understood

    @property
    def problem_count(self) -> int:
        return self.rows_rejected + self.bad_cells

    def note(self, text: str, **values: object) -> None:
        note = Note(text, {name: str(value) for name, value in values.items()})
        if len(self.notes) < MAX_LISTED and note not in self.notes:
            self.notes.append(note)

    def add_unknown(self, titles: Iterable[str]) -> None:
        known = dict.fromkeys([*self.unknown_columns, *filter(None, (title.strip()[:200] for title in titles))])
        self.unknown_columns = list(known)[:MAX_LISTED]

    def count_frames(self, frames: Frames) -> None:
        self.frames += len(frames)
        self.first_ms = int(frames.times_ms[0]) if self.first_ms is None else self.first_ms
        self.last_ms = int(frames.times_ms[-1])
        for name, codes in zip(frames.sensors, frames.quality, strict=True):
            counts = self.qualities.setdefault(name, [0] * len(Quality))
            flawed = codes[codes != Quality.GOOD.value]
            counts[Quality.GOOD] += len(codes) - len(flawed)
            for quality, count in enumerate(np.bincount(flawed).tolist()):
                counts[quality] += count
