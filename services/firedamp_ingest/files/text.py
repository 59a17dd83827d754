"""Delimited text as a table, read in chunks of whole lines."""

import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

import charset_normalizer
import numpy as np
import polars as pl

from firedamp.errors import InputError
from firedamp_ingest.files.aligned import find_cell_pattern, with_tabs
from firedamp_ingest.files.archives import PlainFile, TempFolder
from firedamp_ingest.files.header import HEADER_WITHIN_LINES, find_header, find_separator
from firedamp_ingest.files.lines import Lines
from firedamp_ingest.files.names import SensorNames
from firedamp_ingest.files.prefetch import prefetch
from firedamp_ingest.files.table import AS_TEXT, SAMPLE_ROWS, NumberColumns, header_of

MAX_LINE_BYTES = 2**20
CHUNK_BYTES = 8 * 2**20
CHUNK_CELLS = 4_000_000  # binds only where most cells are empty

_HEAD_BYTES = 2**16
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1250", "cp1251", "cp1252", "gb18030"]


def as_utf8(file: PlainFile, encoding: str | None, temp: TempFolder) -> tuple[Path, str]:
    """The file, or a copy of it, in UTF-8 with line feeds, and the encoding that it had."""
    with file.path.open("rb") as raw:
        head = raw.read(_HEAD_BYTES)
    encoding = encoding or _detect_encoding(file.name, head)
    if encoding == "utf_8" and not re.search(rb"\r[^\r\n]", head):
        return file.path, encoding
    path = temp.new_path()
    try:
        with (
            file.path.open(encoding=encoding, errors="replace") as source,
            path.open("w", encoding="utf-8", errors="replace", newline="\n") as copy,
        ):
            shutil.copyfileobj(source, copy)
    except LookupError as error:
        raise InputError(f"'{encoding}' is not an encoding. Try utf-8, utf-16, cp1250 or gbk.") from error
    except UnicodeError as error:
        raise InputError(f"{file.name} is not {encoding}: {error}") from error
    return path, encoding


def _detect_encoding(name: str, head: bytes) -> str:
    if len(head) == _HEAD_BYTES and b"\0" not in head:
        head = head[: head.rfind(b"\n") + 1] or head  # so as not to end inside a character
    matches = charset_normalizer.from_bytes(head, cp_isolation=_ENCODINGS, threshold=1.0)
    if not matches:
        raise InputError(
            f"{name} is not text, a workbook or Parquet. If it is text, name its encoding with --encoding."
        )
    # Its ranking needs words, and an export has few. Nothing is valid UTF-8 by chance.
    return min((match.encoding for match in matches), key=lambda encoding: encoding != "utf_8")


class TextTable:
    def __init__(
        self, name: str, path: Path, names: SensorNames, temp: TempFolder, from_workbook: bool = False
    ) -> None:
        self.name, self.from_workbook, self._path = name, from_workbook, path
        self._end = path.stat().st_size  # a file that is still being written must look the same to each pass
        lines = self._first_lines()
        texts = [line.decode("utf-8-sig", "replace") for line in lines]
        separator = find_separator(texts)
        if not from_workbook and not separator and (cells := find_cell_pattern(texts)):
            self._path = temp.new_path()
            with path.open(encoding="utf-8-sig", errors="replace") as source, self._path.open("wb") as copy:
                rows = with_tabs(iter(lambda: source.readline(2 * MAX_LINE_BYTES), ""), *cells)
                copy.writelines(row.encode() for row in rows)
            self._end, lines = self._path.stat().st_size, self._first_lines()
            texts, separator = [line.decode() for line in lines], "\t"
        self.heading = find_header(name, texts, separator, names)
        self.header = header_of(name, self.heading.titles)
        self._start = sum(map(len, lines[: self.heading.lines]))

    def _first_lines(self) -> list[bytes]:
        """Those in which the header must be. Empty rows do not count."""
        lines, filled = [], 0
        with self._path.open("rb") as file:
            while filled < HEADER_WITHIN_LINES and (line := file.readline(MAX_LINE_BYTES + 1)):
                if len(line) > MAX_LINE_BYTES:
                    raise self._line_too_long()
                lines.append(line)
                filled += bool(line.strip(b' \t\r\n,;|"')) or file.tell() > MAX_LINE_BYTES
        return lines

    def sample(self) -> pl.DataFrame:
        for lines in self._lines(2 * _HEAD_BYTES):
            cells = self._parse(lines, list(self.header), AS_TEXT).select(pl.all().str.strip_chars().replace("", None))
            if len(cells := cells.filter(pl.any_horizontal(pl.all().is_not_null()))):
                return cells.head(SAMPLE_ROWS)
        return pl.DataFrame(schema=dict.fromkeys(self.header, pl.String))

    def chunks(self, keys: Sequence[str], numbers: NumberColumns, quick: bool = False) -> Iterator[pl.DataFrame]:
        line = self.heading.lines + 1
        for lines in prefetch(self._lines(CHUNK_BYTES)):
            cells = self._parse(lines, keys if quick else list(self.header), numbers)
            counts = None if quick else self._wrong_counts(lines)
            if doubtful := self._doubtful(lines, cells, numbers, whole=not quick and counts is None):
                cells = cells.with_columns(self._parse(lines, doubtful, AS_TEXT))
            yield (cells if counts is None else cells.with_columns(wrong_count=counts)).with_row_index("line", line)
            line += len(cells)

    def _lines(self, size: int) -> Iterator[Lines]:
        most_lines = CHUNK_CELLS // len(self.header)
        with self._path.open("rb") as file:
            position = self._start
            while position < self._end:
                # Find the last line's end first, so that the chunk is read in one piece and never copied.
                file.seek(min(position + size, self._end) - 1)
                file.readline(MAX_LINE_BYTES + 1)
                end = min(file.tell(), self._end)
                file.seek(position - 1)
                lines = Lines(file.read(end - position + 1), self.heading.separator, len(self.header))
                if lines.longest > MAX_LINE_BYTES:
                    raise self._line_too_long()
                if len(lines) > most_lines and size > most_lines:
                    size = max(most_lines, size * most_lines // (2 * len(lines)))
                    continue
                yield lines
                position = end

    def _parse(self, lines: Lines, keys: Sequence[str], numbers: NumberColumns) -> pl.DataFrame:
        floats = set(numbers.keys)
        cells = pl.scan_csv(
            lines.text,
            has_header=False,
            separator=lines.separator,
            quote_char=None,
            schema={key: pl.Float64 if key in floats else pl.String for key in self.header},
            decimal_comma=numbers.decimal_comma and lines.separator != ",",
            encoding="utf8-lossy",
            ignore_errors=True,
            truncate_ragged_lines=True,
            extra_columns="ignore",
            missing_columns="insert",
        )
        return cells.select(keys).collect().slice(1)

    def _doubtful(self, lines: Lines, cells: pl.DataFrame, numbers: NumberColumns, whole: bool) -> list[str]:
        """The columns in which the quick reading of numbers may have lost or misread a cell."""
        if numbers.decimal_comma:
            # The parser takes a point for a decimal mark too, but here it may stand between thousands.
            texts = (column for column in cells if column.dtype == pl.String)
            if lines.count(".") != sum(column.str.count_matches(".", literal=True).sum() for column in texts):
                return list(numbers.keys)
        nulls = cells.null_count().row(0, named=True)
        with_nulls = [key for key in numbers.keys if nulls[key]]
        return [] if with_nulls and whole and lines.empty_cells() == sum(nulls.values()) else with_nulls

    def _wrong_counts(self, lines: Lines) -> pl.Series | None:
        """A row with too few or too many cells cannot be trusted to have any of them in the right column."""
        counts = lines.cell_counts()
        if np.all(counts == len(self.header)):
            return None
        wrong = (counts < self.heading.fewest_cells) | (counts > len(self.header))
        return pl.Series(counts).set(pl.Series(~wrong), None)

    def _line_too_long(self) -> InputError:
        return InputError(f"{self.name} has a line of more than {MAX_LINE_BYTES:,} bytes.")
