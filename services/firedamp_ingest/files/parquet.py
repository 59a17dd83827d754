"""A Parquet file as a table. Its rows are numbered from 1, as lines.

pyarrow reads it, because damage makes polars panic, and print that it did.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from firedamp.errors import InputError
from firedamp_ingest.files.archives import ALWAYS_ALLOWED_BYTES, MAX_EXPANSION, PlainFile
from firedamp_ingest.files.table import SAMPLE_ROWS, NumberColumns, header_of

CHUNK_CELLS = 2_500_000

_LONG_TEXT_BYTES = 100
_PLAIN_TYPES = ("bool", "int", "uint", "half", "float", "double", "decimal", "date", "time", "null")
_TEXT_TYPES = ("string", "large_string", "dictionary<values=string", "dictionary<values=large_string")
_DIGIT_TYPES = ("half", "decimal")  # numbers that are read by way of their digits


class ParquetTable:
    from_workbook = False

    def __init__(self, file: PlainFile) -> None:
        self.name, self._path = file.name, file.path
        self._allowed = ALWAYS_ALLOWED_BYTES + MAX_EXPANSION * file.path.stat().st_size
        with self._explaining_damage(), pq.ParquetFile(file.path) as parquet:
            types = {field.name: str(field.type) for field in parquet.schema_arrow}
            if len(types) < len(parquet.schema_arrow):
                raise ValueError("two of its columns have the same name")
            titles = [title for title, kind in types.items() if kind.startswith(_PLAIN_TYPES + _TEXT_TYPES)]
            groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
            cell_count = sum(group.num_rows for group in groups) * len(titles)
            texts = [title for title, kind in types.items() if kind.startswith(_TEXT_TYPES)]
            self._shared = list(set(_with_long_shared_text(file.path, texts)))
        if cell_count > self._allowed:
            raise InputError(f"{file.name} holds more than {MAX_EXPANSION} cells for each of its bytes.")
        self.header = header_of(file.name, titles)
        self._titles = dict(zip(self.header, titles, strict=True))
        self._by_digits = {key for key, title in self._titles.items() if types[title].startswith(_DIGIT_TYPES)}

    def sample(self) -> pl.DataFrame:
        none = pl.DataFrame(schema=list(self.header))
        return next(self._rows(list(self.header), SAMPLE_ROWS), none).cast(pl.String)

    def chunks(self, keys: Sequence[str], numbers: NumberColumns, quick: bool = False) -> Iterator[pl.DataFrame]:
        line = 1
        for cells in self._rows(keys, CHUNK_CELLS // max(len(self.header), 8)):
            columns = (self._as_numbers(it) if it.name in numbers.keys else _as_text(it) for it in cells)
            yield pl.DataFrame(columns).with_row_index("line", line)
            line += len(cells)

    def _as_numbers(self, column: pl.Series) -> pl.Series:
        """Only what is stored as text stays text, to which the decimal mark applies."""
        if column.name in self._by_digits:
            return column.cast(pl.String).cast(pl.Float64)
        return column.cast(pl.Float64 if column.dtype.is_numeric() or column.dtype == pl.Boolean else pl.String)

    def _rows(self, keys: Sequence[str], count: int) -> Iterator[pl.DataFrame]:
        """`count` at a time, whichever the columns. pyarrow cuts a batch short where a table of shared texts ends."""
        options = {"pre_buffer": False, "buffer_size": 2**16, "page_checksum_verification": True}
        with self._explaining_damage(), pq.ParquetFile(self._path, read_dictionary=self._shared, **options) as parquet:
            rows, text_bytes = pl.DataFrame(), 0
            for batch in parquet.iter_batches(count, columns=[self._titles[key] for key in keys]):
                batch.validate(full=True)
                text_bytes += sum(map(_shared_bytes, batch.columns))
                if text_bytes > self._allowed:
                    raise InputError(f"{self.name} unpacks to more than {MAX_EXPANSION} times its size.")
                more = pl.DataFrame([_series(key, batch[self._titles[key]]) for key in keys])
                rows = rows.vstack(more) if len(rows) else more
                if len(rows) >= count:
                    yield rows.head(count)
                    rows, text_bytes = rows.slice(count), 0
            if len(rows):
                yield rows

    @contextmanager
    def _explaining_damage(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, pl.exceptions.PolarsError, OSError, KeyError, ValueError) as error:
            raise InputError(f"Cannot read {self.name}: {str(error).splitlines()[0]}") from error


def _with_long_shared_text(path: Path, titles: list[str]) -> Iterator[str]:
    """One long text can be stored once and stand in every row. Such a column is kept so until it is measured."""
    with pq.ParquetFile(path, read_dictionary=titles) as parquet:
        for number in range(parquet.num_row_groups):
            group = parquet.metadata.row_group(number)
            for piece in map(group.column, range(group.num_columns)):
                if piece.path_in_schema in titles and "DICTIONARY" in str(piece.encodings):
                    # Its first row comes with all the shared texts.
                    for batch in islice(parquet.iter_batches(1, [number], [piece.path_in_schema]), 1):
                        if (pc.max(pc.binary_length(batch[0].dictionary)).as_py() or 0) > _LONG_TEXT_BYTES:
                            yield piece.path_in_schema


def _shared_bytes(column: pa.Array) -> int:
    if not pa.types.is_dictionary(column.type):
        return 0
    return int(pc.sum(pc.binary_length(column.dictionary).take(column.indices), min_count=0).as_py())


def _series(key: str, column: pa.Array) -> pl.Series:
    """Of numbers, of timestamps that a calendar has, or else of text."""
    if pa.types.is_timestamp(column.type):
        if column.type.tz:  # the instants stay the same, and polars knows no zone such as +05:30
            column = column.cast(pa.timestamp(column.type.unit, "UTC"))
        times = pl.Series(key, column)
        return times.set(~times.dt.epoch("s").is_between(0, 10**10).fill_null(True), None)
    if pa.types.is_integer(column.type) or column.type in (pa.float32(), pa.float64(), pa.bool_()):
        return pl.Series(key, column)
    return pl.Series(key, column.cast(pa.large_string()))


def _as_text(column: pl.Series) -> pl.Series:
    return column if column.dtype == pl.Datetime else column.cast(pl.String)
