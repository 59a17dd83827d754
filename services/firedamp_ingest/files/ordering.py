"""Putting readings in order of time, in bounded memory.

A first pass has found the earliest time in each chunk, so after any chunk it is known what can no longer be
preceded. That much is passed on. An ordered file thus streams straight through; the rest of a disordered one
waits as sorted runs, on disk once there is much of it.
"""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from firedamp.errors import InputError
from firedamp_ingest.files.archives import TempFolder
from firedamp_ingest.files.epoch import NEVER_MS

HELD_CELLS = 8_000_000
BATCH_CELLS = 4_000_000  # no less than a chunk, or each would leave a small batch over
MAX_CELLS_AT_ONE_TIME = 5_000_000

_CELLS_PER_MARK = 4096


class _Run:
    """Sorted readings. Marks are the times of evenly spaced rows, by which batches are sized without reading them."""

    def __init__(self, readings: pl.DataFrame) -> None:
        self._rows: pl.DataFrame | Path = readings if readings["time"].is_sorted() else readings.sort("time")
        times = self._rows["time"]
        self.first_ms, self.last_ms = times[0], times[-1]
        self.marks = times.gather_every(max(1, _CELLS_PER_MARK // _weight(readings))).to_numpy().copy()

    @property
    def held_cells(self) -> int:
        return 0 if isinstance(self._rows, Path) else len(self._rows) * _weight(self._rows)

    def spill(self, temp: TempFolder) -> None:
        if not isinstance(self._rows, Path):
            path = temp.new_path()
            self._rows.write_parquet(path, compression="lz4", row_group_size=max(1024, len(self._rows) // 32))
            self._rows = path

    def take_before(self, end_ms: int) -> pl.DataFrame:
        if isinstance(self._rows, Path):
            wanted = pl.col("time").is_between(self.first_ms, end_ms, closed="left")
            taken = pl.scan_parquet(self._rows, glob=False).filter(wanted).collect()
        else:
            count = self._rows["time"].search_sorted(end_ms)
            # The rest is copied: a slice, even of one row with a wrong clock, would keep its whole chunk in memory.
            taken, self._rows = self._rows.head(count), self._rows[np.arange(count, len(self._rows))]
        self.first_ms, self.marks = end_ms, self.marks[np.searchsorted(self.marks, end_ms) :]
        return taken


def _weight(readings: pl.DataFrame) -> int:
    return max(readings.width, 6)  # a narrow row costs more to sort than its cells


def in_order(
    chunks: Iterable[pl.DataFrame], earliest_ms: Sequence[int], temp: TempFolder
) -> Iterator[list[pl.DataFrame]]:
    """Batches of sorted pieces. All the readings of one time are in one batch, and each batch follows the last."""
    horizons = np.minimum.accumulate([NEVER_MS, *reversed(earliest_ms)])[::-1].tolist()
    runs: list[_Run] = []
    for chunk, horizon_ms in zip(chunks, horizons[1:], strict=True):
        runs += [_Run(chunk)] if len(chunk) else []
        for end_ms in _batch_ends(runs, horizon_ms):
            if pieces := [piece for run in runs if run.first_ms < end_ms and len(piece := run.take_before(end_ms))]:
                yield pieces
            runs = [run for run in runs if run.last_ms >= end_ms]
        if sum(run.held_cells for run in runs) > HELD_CELLS:
            for run in runs:
                run.spill(temp)


def _batch_ends(runs: list[_Run], horizon_ms: int) -> list[int]:
    due = [run.marks[run.marks < horizon_ms] for run in runs if run.first_ms < horizon_ms]
    if not due:
        return []
    marks = np.sort(np.concatenate(due))
    # Each run has a mark on its first row, however short it is.
    most = MAX_CELLS_AT_ONE_TIME // _CELLS_PER_MARK + len(due)
    if np.any(marks[most:] == marks[:-most]):
        raise InputError(f"More than {MAX_CELLS_AT_ONE_TIME:,} cells have the same time. Is it the right column?")
    step = max(1, BATCH_CELLS // _CELLS_PER_MARK)
    return [*marks[step::step].tolist(), horizon_ms]
