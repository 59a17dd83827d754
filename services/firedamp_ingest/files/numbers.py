"""Reading numbers as people and spreadsheets write them."""

from collections.abc import Mapping
from typing import NamedTuple

import polars as pl

from firedamp.errors import InputError
from firedamp.site import Sensor
from firedamp.site.files import DecimalMark
from firedamp_ingest.files.table import Table

UNREADABLE = float("inf")  # which `judge` marks as such

_BLANKS = ["", "-", "--", "---", "na", "n/a", "#n/a", "nan", "null", "none", "\\n"]
_SWITCH_WORDS = {"true": 1.0, "on": 1.0, "false": 0.0, "off": 0.0}


def _either(mark: str) -> str:
    """Such as 1,234: a little over one, or over a thousand."""
    return rf"^[-+]?[1-9][0-9]{{0,2}}[{mark}][0-9]{{3}}$"


def _grouped(mark: str, decimal: str) -> str:
    return rf"^[-+]?[1-9][0-9]{{0,2}}([{mark}][0-9]{{3}})+([{decimal}][0-9]*)?$"


class Marks(NamedTuple):
    """What a file's points and commas are known to be. Most numbers say so themselves, and need none of this."""

    decimal: str  # the marks that are decimal
    thousands: str  # the mark that stands between thousands, if any

    @property
    def open(self) -> str:
        return "".join(mark for mark in ".," if mark not in self.decimal + self.thousands)

    def could_be_either(self, text: pl.Expr) -> pl.Expr:
        return text.str.contains(_either(self.open)) if self.open else pl.lit(False)


def find_marks(table: Table, sample: pl.DataFrame, stated: DecimalMark | None) -> Marks:
    """From a sample of the columns that hold values. A few unclear cells are lost; many stop the reading."""
    text = pl.concat(sample.get_columns()).alias("text")
    marks = _likely_marks(text, stated, table.from_workbook)
    unclear = text.to_frame().filter(marks.could_be_either(pl.col("text")))["text"]
    if len(unclear) > 1 + len(sample) / 20:
        raise InputError(
            f"{table.name}: in '{unclear[0]}' the mark could be decimal or stand between thousands. "
            "Name the file's decimal mark with --decimal point or --decimal comma."
        )
    return marks


def _likely_marks(sample: pl.Series, stated: DecimalMark | None, from_workbook: bool) -> Marks:
    def proofs(mark: str) -> int:
        """How many cells can only be read with this as their decimal mark."""
        ends_in_decimals = sample.str.contains(rf"^[-+]?[0-9][^{mark}]*[{mark}][0-9]+[^.,]*$")
        return int((ends_in_decimals & ~sample.str.contains(_either(mark))).sum())

    comma = stated == "comma" if stated else proofs(",") > proofs(".")
    if from_workbook and comma and proofs("."):  # cells that are stored as numbers come with a point
        return Marks(".,", "")
    decimal, other = (",", ".") if comma else (".", ",")
    groups_thousands = stated or sample.str.contains(rf"[0-9][{other}][0-9]{{3}}[{decimal}][0-9]").any()
    return Marks(decimal, other if groups_thousands else "")


def read_numbers(text: pl.Series, rows: pl.Series, sensors: Mapping[str, Sensor], marks: Marks) -> pl.Series:
    """Null for a blank, and UNREADABLE for what is not a number. `rows` says whose reading each is."""
    plain = text
    if "." not in marks.decimal:
        plain = text.set(text.str.contains(".", literal=True), None).str.replace(",", ".", literal=True)
    values = plain.cast(pl.Float64, strict=False)
    odd = (values.is_null() & text.is_not_null()).arg_true()
    if odd.is_empty():
        return values
    about = pl.DataFrame(
        {
            "unit": [sensor.unit for sensor in sensors.values()],
            "is_switch": [sensor.subsystem == "operation" for sensor in sensors.values()],
        }
    )
    cells = about[rows[odd]].with_columns(text=text[odd])
    return values.scatter(odd, _read_odd(cells, marks))


def _read_odd(cells: pl.DataFrame, marks: Marks) -> pl.Series:
    text = pl.col("text")
    cells = cells.with_columns(pl.col("text", "unit").str.normalize("NFKC").str.to_lowercase().str.strip_chars())
    cells = cells.with_columns(blank=text.is_in(_BLANKS), switch=text.replace_strict(_SWITCH_WORDS, default=None))
    # A meter at the end of its scale shows >5.0. That is gas, and must not be lost as a bad cell.
    bare = text.str.strip_suffix(pl.col("unit")).str.strip_suffix("%").str.strip_chars_start("<>≥≤").str.strip_chars()
    cells = cells.with_columns(text=bare.str.replace("−", "-", literal=True))
    digits = (
        pl.when(marks.could_be_either(text))
        .then(None)
        .when(text.str.contains(_either(marks.decimal)))
        .then(text)
        .when(text.str.contains(_grouped(",", ".")))
        .then(text.str.replace_all(",", "", literal=True))
        .when(text.str.contains(_grouped(".", ",")))
        .then(text.str.replace_all(".", "", literal=True))
        .when(text.str.contains(_grouped(" '’", ".,")))
        .then(text.str.replace_all("[ '’]", ""))
        .otherwise(text)
    )
    number = digits.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    value = pl.coalesce(number, pl.when("is_switch").then("switch"), UNREADABLE)
    return cells.select(pl.when(~pl.col("blank")).then(value)).to_series()
