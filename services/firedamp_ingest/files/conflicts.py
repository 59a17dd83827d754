"""Rows that share their time, and the columns that tell them apart. Meters must never be merged."""

from collections.abc import Sequence

import polars as pl

from firedamp_ingest.files.table import AS_TEXT, Table
from firedamp_ingest.files.times import TimeColumns, rows_with_times, time_text

FEWEST_CONFLICTS = 3

_SAMPLE_CELLS = 2_000_000
_SMALLEST_SHARE = 0.02  # of the rows; fewer are corrections, or the hour that autumn repeats


def sample_by_time(table: Table, time: TimeColumns, keys: Sequence[str]) -> pl.DataFrame:
    """All the different rows of some times, from the whole table. `time` stands for the time columns.

    Without `keys`, every row counts as different.
    """
    rows, one_in = pl.DataFrame(), 1
    for cells in table.chunks([*time.all_keys, *keys], AS_TEXT, quick=True):
        cells = rows_with_times(cells, time)
        cells = cells.select(
            pl.col(keys or "line").cast(pl.String).str.strip_chars(), time=time_text(cells, time).hash()
        )
        rows = pl.concat([rows, cells.filter(pl.col("time") % one_in == 0)], how="diagonal").unique()
        while len(rows) * rows.width > _SAMPLE_CELLS and rows["time"].n_unique() > 100:
            one_in *= 2
            rows = rows.filter(pl.col("time") % one_in == 0)
    return rows


def count_conflicts(rows: pl.DataFrame, sensor_keys: Sequence[str]) -> int:
    return len(rows) - rows.n_unique(["time", *sensor_keys]) if len(rows) else 0


def parting_columns(rows: pl.DataFrame, sensor_keys: Sequence[str], candidates: Sequence[str]) -> list[str]:
    """The candidates that, beside `sensor_keys`, leave nearly every row alone at its time. None if that cannot be."""
    conflicts = count_conflicts(rows, sensor_keys)
    if conflicts < max(FEWEST_CONFLICTS, _SMALLEST_SHARE * len(rows)):
        return []
    most_at_once = rows.group_by("time").len().select(pl.max("len")).item()
    labels = [key for key in candidates if _is_label(rows[key], most_at_once)]
    chosen: list[str] = []
    while labels:
        left = {key: count_conflicts(rows, [*sensor_keys, *chosen, key]) for key in labels}
        chosen.append(best := min(labels, key=left.__getitem__))
        if left[best] <= conflicts / 10:
            return sorted(chosen, key=int)
        labels = [
            key for key in labels if key != best and left[key] < count_conflicts(rows, [*sensor_keys, *chosen[:-1]])
        ]
    return []


def _is_label(cells: pl.Series, most_at_once: int) -> bool:
    """Names come again and again. Whole numbers may be names too, if there are no more of them than meters."""
    if cells.str.contains(r"^[-+]?[0-9]*[.,][0-9]*[1-9]").any():
        return False
    is_numeric = cells.str.contains(r"^[-+0-9.,]*$").all()
    return cells.n_unique() <= min(len(cells) / 2, most_at_once if is_numeric else len(cells))
