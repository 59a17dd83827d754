"""A Parquet file as a table. Its rows are numbered from 1, as lines."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import polars as pl

from firedamp.errors import InputError
from firedamp_ingest.files.sources import ALWAYS_ALLOWED_BYTES, MAX_EXPANSION, PlainFile
from firedamp_ingest.files.table import SAMPLE_ROWS, Numbers, header_of

CHUNK_CELLS = 3_000_000


class ParquetTable:
    from_workbook = False

    def __init__(self, file: PlainFile) -> None:
        self.name = file.name
        with self._explaining_damage():
            rows = pl.scan_parquet(file.path, glob=False, hive_partitioning=False)
            types = {
                title: dtype
                for title, dtype in rows.collect_schema().items()
                if not (dtype.is_nested() or dtype in (pl.Binary, pl.Duration, pl.Object))
            }
            self.header = header_of(file.name, list(types))
            self._types = dict(zip(self.header, types.values(), strict=True))
            self._rows = rows.select(
                pl.nth(rows.collect_schema().names().index(title)).alias(key)
                for key, title in zip(self.header, types, strict=True)
            )
            cells = rows.select(pl.len()).collect().item() * len(types)
        if cells > ALWAYS_ALLOWED_BYTES + MAX_EXPANSION * file.path.stat().st_size:
            raise InputError(f"{file.name} holds more than {MAX_EXPANSION} cells for each of its bytes.")

    def sample(self) -> pl.DataFrame:
        with self._explaining_damage():
            return self._rows.head(SAMPLE_ROWS).cast(pl.String).collect()

    def chunks(self, keys: Sequence[str], numbers: Numbers, skim: bool = False) -> Iterator[pl.DataFrame]:
        cells = self._rows.select(self._column(key, key in numbers.keys) for key in keys).with_row_index("line", 1)
        with self._explaining_damage():
            yield from cells.collect_batches(chunk_size=CHUNK_CELLS // max(len(self.header), 8))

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
