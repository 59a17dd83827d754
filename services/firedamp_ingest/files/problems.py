"""Counting and listing the rows and cells of one table that give no reading."""

import re

import numpy as np
import polars as pl

from firedamp.ingest_report import MAX_LISTED, IngestReport, Problem
from firedamp.series.limits import LimitTable
from firedamp.site import Sensor, Site
from firedamp_ingest.cleaning.duplicates import compare_with_limits
from firedamp_ingest.cleaning.numbers import DecimalMarks, read_text
from firedamp_ingest.cleaning.quality import clean_cells
from firedamp_ingest.files.table import Table

_SHOWN_CHARACTERS = 40
# '1.6 !' and 'HIGH 1.6' hold a reading. 'Error 5' does not.
_NUMBER_IN_TEXT = re.compile(r"(?:[\s'<>]*(-?\d+(?:[.,]\d+)?)|[^\d-]+(-?\d+[.,]\d+))(?![\d.,eE])")


class ProblemLog:
    """`rows` says whose reading each of some cells is, by the sensor's row in the site."""

    def __init__(self, table: Table, marks: DecimalMarks, site: Site, report: IngestReport) -> None:
        self._table, self._marks, self._site, self._report = table, marks, site, report
        self._lost: list[Problem] = []
        self._past_limit: list[Problem] = []

    @property
    def room(self) -> int:
        """For more problems in the report."""
        return MAX_LISTED - len(self._report.problems)

    def reject_rows(self, count: int, first_ones: pl.DataFrame, cause: pl.Expr) -> None:
        self._report.rows_read += count
        self._report.rows_rejected += count
        self._lost += [self._problem(line, None, why) for line, why in first_ones.select("line", why=cause).rows()]

    def lose_cells(self, cells: pl.DataFrame, key: str, rows: pl.Series) -> None:
        self._report.bad_cells += len(cells)
        for line, cell in cells.head(self.room).select("line", pl.col(key).cast(pl.String)).rows():
            is_ambiguous = self._marks.is_ambiguous(cell.strip())
            why = "could be decimals or thousands: set --decimal" if is_ambiguous else "is not a number"
            self._lost.append(self._problem(line, key, f"{quoted(cell)} {why}"))
        self.flag_past_limit(cells, key, rows)

    def flag_past_limit(self, cells: pl.DataFrame, key: str, rows: pl.Series) -> None:
        """A lost reading is in no exceedance. If it is past a limit, the result must not read as safe."""
        site, limits = self._site, LimitTable.of_all(self._site)
        lost = cells.select("line", cell=pl.col(key).cast(pl.String), row=rows).drop_nulls()
        lost = lost.filter(pl.col("row").is_in(limits.rows.tolist()))
        distinct = lost.select("cell", "row").unique()
        possible = [self._possible_values(cell, site.sensors[site.names[row]]) for cell, row in distinct.rows()]
        owners = distinct["row"].to_numpy().repeat(2)
        severity, _ = compare_with_limits(limits, owners, clean_cells(site, owners, np.ravel(possible))[0])
        past = lost.join(distinct.filter(severity[::2] + severity[1::2] > 0), ["cell", "row"], maintain_order="left")
        self._report.lost_past_limit += len(past)
        for line, cell, row in past.head(MAX_LISTED - len(self._report.past_limit)).rows():
            cause = f"{quoted(cell)} is at or past a limit of {site.names[row]}, and could not be used"
            self._past_limit.append(self._problem(line, key, cause))

    def end_chunk(self) -> None:
        """The report gets the first ones, in the order of their lines."""
        for found, listed in ((self._lost, self._report.problems), (self._past_limit, self._report.past_limit)):
            listed += sorted(found, key=lambda problem: problem.line)[: MAX_LISTED - len(listed)]
            found.clear()

    def _possible_values(self, cell: str, sensor: Sensor) -> list[float]:
        """Two values: a text that is no number may hold one, and an ambiguous 1,250 may be either of two."""
        if np.isnan(read_text(cell, sensor, self._marks)[0]) and (held := _NUMBER_IN_TEXT.match(cell)):
            cell = held[1] or held[2]
        decimal, thousands = self._marks
        unknown = "".join(mark for mark in ".," if mark not in decimal + thousands)
        either = DecimalMarks(decimal + unknown, thousands), DecimalMarks(decimal, thousands + unknown)
        return [read_text(cell, sensor, marks)[0] for marks in either]

    def _problem(self, line: int, key: str | None, cause: str) -> Problem:
        return Problem(self._table.name, line, key and self._table.header[key], cause)


def quoted(text: str) -> str:
    return f"'{''.join(it if it.isprintable() else '?' for it in text[:_SHOWN_CHARACTERS])}'"
