"""Finding a table's decimal mark, and reading its columns of text as numbers."""

import polars as pl

from firedamp.errors import InputError
from firedamp.site import Site
from firedamp.site.files import DecimalMark
from firedamp_ingest.cleaning.numbers import EITHER_MARK, DecimalMarks, read_text
from firedamp_ingest.files.table import Table


def find_marks(table: Table, sample: pl.DataFrame, stated: DecimalMark | None) -> DecimalMarks:
    """From a sample of the columns that hold values. A few unclear cells are faults; many stop the reading."""
    text = pl.concat(sample.get_columns())
    marks = _likely_marks(text, stated, table.from_workbook)
    unclear = list(filter(marks.is_ambiguous, text.filter(text.str.contains(EITHER_MARK))))
    if len(unclear) > 1 + len(sample) / 20:
        raise InputError(
            f"{table.name}: in '{unclear[0]}' the mark could be decimal or stand between thousands. "
            "Name the file's decimal mark with --decimal point or --decimal comma."
        )
    return marks


def _likely_marks(sample: pl.Series, stated: DecimalMark | None, from_workbook: bool) -> DecimalMarks:
    def proofs(mark: str) -> int:
        """How many cells can only be read with this as their decimal mark."""
        ends_in_decimals = sample.str.contains(rf"^[-+]?[0-9][^{mark}]*[{mark}][0-9]+[^.,]*$")
        return int((ends_in_decimals & ~sample.str.contains(EITHER_MARK)).sum())

    comma = stated == "comma" if stated else proofs(",") > proofs(".")
    if from_workbook and comma and proofs("."):  # cells that are stored as numbers come with a point
        return DecimalMarks(".,", "")
    decimal, other = (",", ".") if comma else (".", ",")
    groups_thousands = stated or sample.str.contains(rf"[0-9][{other}][0-9]{{3}}[{decimal}][0-9]").any()
    return DecimalMarks(decimal, other if groups_thousands else "")


def read_column(text: pl.Series, rows: pl.Series, site: Site, marks: DecimalMarks) -> pl.DataFrame:
    """The `value` and `quality` of each cell, as `read_text` gives them. `rows` says whose reading each is."""
    plain = text
    if "." not in marks.decimal:
        plain = text.set(text.str.contains(".", literal=True), None).str.replace(",", ".", literal=True)
    values = plain.cast(pl.Float64, strict=False).alias("value")
    quality = pl.zeros(len(text), pl.Int8, eager=True).alias("quality")
    odd = (values.is_null() & text.is_not_null()).arg_true()
    if len(odd):  # Plain numbers are read at once, and each other text only once.
        cells, sensors = pl.DataFrame({"row": rows[odd], "text": text[odd]}), list(site.sensors.values())
        distinct = cells.unique()
        numbers, codes = zip(*(read_text(it, sensors[row], marks) for row, it in distinct.iter_rows()), strict=True)
        distinct = distinct.with_columns(value=pl.Series(numbers), quality=pl.Series(map(int, codes), dtype=pl.Int8))
        cells = cells.join(distinct, ["row", "text"], maintain_order="left")
        values, quality = values.scatter(odd, cells["value"]), quality.scatter(odd, cells["quality"])
    return pl.DataFrame([values, quality])
