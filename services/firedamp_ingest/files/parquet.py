"""A Parquet file as a table. Its rows are numbered from 1, as lines."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import polars as pl
import polars.selectors as cs

from firedamp.errors import InputError
from firedamp_ingest.files.sources import ALWAYS_ALLOWED_BYTES, MAX_EXPANSION, PlainFile
from firedamp_ingest.files.table import SAMPLE_ROWS, Numbers, header_of

CHUNK_CELLS = 2_500_000


class ParquetTable:
    from_workbook = False

    def __init__(self, file: PlainFile) -> None:
        self.name = file.name
        with self._explaining_damage():
            rows = pl.scan_parquet(file.path, glob=False, hive_partitioning=False)
            columns = [(index, *column) for index, column in enumerate(rows.collect_schema().items())]
            columns = [(index, title, dtype) for index, title, dtype in columns if _is_plain(dtype)]
            self._row_count = rows.select(pl.len()).collect().item()
        self.header = header_of(file.name, [title for _, title, _ in columns])
        self._types = {str(key): dtype for key, (_, _, dtype) in enumerate(columns)}
        self._rows = rows.select(pl.nth(index).alias(str(key)) for key, (index, _, _) in enumerate(columns))
        self._allowed = ALWAYS_ALLOWED_BYTES + MAX_EXPANSION * file.path.stat().st_size
        if self._row_count * len(columns) > self._allowed:
            raise InputError(f"{file.name} holds more than {MAX_EXPANSION} cells for each of its bytes.")

    def sample(self) -> pl.DataFrame:
        with self._explaining_damage():
            return self._collect(self._rows.head(SAMPLE_ROWS)).cast(pl.String)

    def chunks(self, keys: Sequence[str], numbers: Numbers, skim: bool = False) -> Iterator[pl.DataFrame]:
        columns = [self._column(key, key in numbers.keys) for key in keys]
        count = CHUNK_CELLS // max(len(self.header), 8)
        # Slice by slice: polars' own batches run ahead of a slow reader, and fill the memory.
        for start in range(0, self._row_count, count):
            with self._explaining_damage():
                cells = self._collect(self._rows.slice(start, count).select(keys)).select(columns)
            yield cells.with_row_index("line", start + 1)

    def _collect(self, rows: pl.LazyFrame) -> pl.DataFrame:
        """One long text can be stored once and stand in every row. It is not copied until it is worked on."""
        cells = rows.collect()
        lengths = cells.select(cs.string().str.len_bytes(), (cs.categorical() | cs.enum()).cat.len_bytes())
        if sum(column.cast(pl.Int64).sum() for column in lengths) > self._allowed:
            raise InputError(f"{self.name} unpacks to more than {MAX_EXPANSION} times its size.")
        return cells

    def _column(self, key: str, is_number: bool) -> pl.Expr:
        column, dtype = pl.col(key), self._types[key]
        if is_number and (dtype.is_float() or dtype.is_decimal()) and dtype != pl.Float64:
            # By way of its digits: widened directly, a float32 of 1.3 would fall just short of a limit of 1.3.
            return column.cast(pl.String).cast(pl.Float64)
        if is_number and (dtype.is_numeric() or dtype == pl.Boolean):
            return column.cast(pl.Float64)
        return column if dtype == pl.Datetime and not is_number else column.cast(pl.String)

    @contextmanager
    def _explaining_damage(self) -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise InputError(f"Cannot read {self.name}: {str(error).splitlines()[0]}") from error


def _is_plain(dtype: pl.DataType) -> bool:
    return not (dtype.is_nested() or dtype in (pl.Binary, pl.Duration, pl.Object))
