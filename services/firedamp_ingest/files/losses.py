"""The account of the rows and cells of one table that give no reading."""

import polars as pl

from firedamp.ingest_report import MAX_LISTED, IngestReport, Problem
from firedamp.schemas.base import Floats
from firedamp.series.quality import LARGEST
from firedamp.site import Site
from firedamp_ingest.files.numbers import Marks, read_numbers
from firedamp_ingest.files.repeats import Gravity, gravity
from firedamp_ingest.files.table import Table

_SHOWN_CHARACTERS = 40
# '1.6 !' and 'HIGH 1.6' hold a reading. 'Error 5' does not.
_WORD_BEFORE_DECIMALS = r"^[^0-9-]+(-?[0-9]+[.,][0-9])"
_LEADING_NUMBER = r"^[\s'<>]*(-?[0-9]+(?:[.,][0-9]+)?)(?:$|[^0-9.,eE])"


class Losses:
    """`rows` says whose reading each of some cells is, by the sensor's row in the site."""

    def __init__(self, table: Table, marks: Marks, site: Site, report: IngestReport) -> None:
        self._table, self._marks, self._site, self._report = table, marks, site, report
        self._rows_with_limits = [row for name, row in site.rows.items() if site.sensors[name].limits]
        self._problems: list[Problem] = []
        self._past_limit: list[Problem] = []

    @property
    def room(self) -> int:
        """For more problems in the report."""
        return MAX_LISTED - len(self._report.problems)

    def reject_rows(self, count: int, first_ones: pl.DataFrame, cause: pl.Expr) -> None:
        self._report.rows_read += count
        self._report.rows_rejected += count
        self._problems += self._listed(first_ones, None, cause)

    def lose_cells(self, cells: pl.DataFrame, key: str, rows: pl.Series) -> None:
        self._report.bad_cells += len(cells)
        text = pl.col(key).cast(pl.String)
        cause = (
            pl.when(self._marks.could_be_either(text.str.strip_chars()))
            .then(pl.format("{} could be decimals or thousands: set --decimal", shown(text)))
            .otherwise(pl.format("{} is not a number", shown(text)))
        )
        self._problems += self._listed(cells.head(self.room), key, cause)
        self.look_for_limits(cells, key, rows)

    def look_for_limits(self, cells: pl.DataFrame, key: str, rows: pl.Series) -> None:
        """A lost reading is in no exceedance. If it is past a limit, the result must not read as safe."""
        lost = cells.select("line", cell=key, row=rows).filter(pl.col("row").is_in(self._rows_with_limits))
        for (row,), own in lost.drop_nulls().group_by("row", maintain_order=True):
            name = self._site.names[row]
            ranks = gravity(self._site.sensors[name], self._possible_values(own))
            past = own.filter(ranks.max(axis=1) >= Gravity.PAST_WARNING)
            self._report.lost_past_limit += len(past)
            text = shown(pl.col("cell").cast(pl.String))
            cause = pl.format("{} is at or past a limit of {}, and could not be used", text, pl.lit(name))
            self._past_limit += self._listed(past.head(MAX_LISTED - len(self._report.past_limit)), key, cause)

    def end_chunk(self) -> None:
        """The report gets the first ones, in the order of their lines."""
        for found, listed in ((self._problems, self._report.problems), (self._past_limit, self._report.past_limit)):
            listed += sorted(found, key=lambda problem: problem.line)[: MAX_LISTED - len(listed)]
            found.clear()

    def _possible_values(self, lost: pl.DataFrame) -> Floats:
        """A row for each cell. What is no number may hold one, and an unclear 1,250 may be either of two."""
        cells = lost["cell"]
        if cells.dtype != pl.String:
            return lost.select(pl.when(cells.abs() < LARGEST).then(cells)).to_numpy()
        numbers = read_numbers(cells, lost["row"], self._site.sensors, self._marks)
        number = pl.when(numbers.abs() < LARGEST).then(numbers)
        held = pl.col("cell").str.replace(_WORD_BEFORE_DECIMALS, "${1}").str.extract(_LEADING_NUMBER)
        value = pl.coalesce(number, held.str.replace(",", ".", literal=True).cast(pl.Float64))
        is_unclear = number.is_null() & self._marks.could_be_either(held)
        return lost.select(value=value, in_thousands=pl.when(is_unclear).then(1000 * value)).to_numpy()

    def _listed(self, cells: pl.DataFrame, key: str | None, cause: pl.Expr) -> list[Problem]:
        title = key and self._table.header[key]
        return [Problem(self._table.name, line, title, why) for line, why in cells.select("line", why=cause).rows()]


def shown(text: pl.Expr) -> pl.Expr:
    return pl.format("'{}'", text.str.head(_SHOWN_CHARACTERS).str.replace_all(r"\p{C}", "?"))
