"""From the cells of one table to readings."""

import re
from collections.abc import Iterator

import polars as pl

from firedamp.errors import InputError
from firedamp.ingest_report import MAX_LISTED, IngestReport
from firedamp.schemas.frames import Quality
from firedamp.site import Site
from firedamp.site.files import DateOrder
from firedamp.site.gases import units_per_percent
from firedamp.translation import N_
from firedamp_ingest.cleaning.numbers import is_unit_of
from firedamp_ingest.cleaning.quality import LARGEST
from firedamp_ingest.files.columns import NUMBER_AND_UNIT
from firedamp_ingest.files.decimal_marks import find_marks, read_column
from firedamp_ingest.files.find_tables import FoundTable
from firedamp_ingest.files.header import COMMENT_MARKS
from firedamp_ingest.files.names import SensorNames, bare
from firedamp_ingest.files.problems import ProblemLog
from firedamp_ingest.files.row_times import RowTimes
from firedamp_ingest.files.table import NumberColumns

_SUM_TITLE = r"(?i)^\s*(total|sum|suma|summe|razem|count|итого|всего|合计|总计):?\s*$"


class TableReader:
    """Readings have a `time` in UTC. Wide ones have a column for each sensor, named by its row in the site,
    and `ROW quality` where some are not good. Long ones have `row`, `value` and `quality`."""

    def __init__(self, found: FoundTable, date_order: DateOrder | None, site: Site, report: IngestReport) -> None:
        self._table, sample, self._layout = found
        self._site, self._report, self._names = site, report, SensorNames(site)
        self._marks = find_marks(self._table, sample.select(self._layout.value_keys), site.files.decimal)
        if "," in self._marks.decimal:
            report.note(N_("Numbers were read with a decimal comma."))
        self._problems = ProblemLog(self._table, self._marks, site, report)
        self.times = RowTimes(found, site.timezone, date_order)
        self._check_units(sample)

    def _check_units(self, sample: pl.DataFrame) -> None:
        """Gas in per cent would never reach a limit in ppm."""
        for title, (_, unit) in self._layout.units(self._table.header, sample).items():
            if (match := self._names.match(title)) and (factor := units_per_percent(unit)):
                name = self._site.names[match[0]]
                sensor = self._site.sensors[name]
                is_gas = sensor.gas or sensor.subsystem == "methane"
                if is_gas and factor != sensor.units_per_percent and not is_unit_of(sensor, unit):
                    raise InputError(
                        f"{self._table.name} gives {name} in {unit}, and the site file in {sensor.unit or 'per cent'}. "
                        "Units are not converted: give the sensor the file's unit, and its limits in that unit."
                    )

    def readings(self) -> Iterator[pl.DataFrame]:
        """A piece for each chunk. `times.scan` must have run."""
        layout = self._layout
        numbers = NumberColumns([*layout.time.number_keys, *layout.value_keys], self._marks.decimal == ",")
        for cells in self.times.add_to(self._table.chunks(layout.keys, numbers)):
            for key in layout.value_keys if layout.sensor_keys else ():
                titles = cells.select(layout.sensor_titles(self._table.header, key)).to_series()
                cells = cells.with_columns(self._rows_named(titles).alias(f"row {key}"), title=titles)
            cells = self._valid_rows(cells)
            readings = self._long(cells) if layout.sensor_keys else self._wide(cells)
            self._problems.end_chunk()
            yield readings

    def _rows_named(self, titles: pl.Series) -> pl.Series:
        rows = {title: match[0] for title in titles.drop_nulls().unique() if (match := self._names.match(title))}
        return titles.replace_strict(rows, default=None, return_dtype=pl.Int16)

    def _sensor_rows(self, cells: pl.DataFrame, key: str) -> pl.Series:
        """Whose reading each cell of a column is."""
        rows = self._layout.rows
        return pl.repeat(rows[key], len(cells), eager=True) if rows else cells[f"row {key}"]

    def _valid_rows(self, cells: pl.DataFrame) -> pl.DataFrame:
        broken = cells["time"].is_null()
        if "wrong_count" in cells:
            broken |= cells["wrong_count"].is_not_null()
        if "title" in cells:
            broken |= cells["title"].is_null()
        if broken.any():
            self._reject(cells.filter(broken))
            cells = cells.filter(~broken)
        self._report.rows_read += len(cells)
        return cells

    def _reject(self, rows: pl.DataFrame) -> None:
        layout = self._layout
        keys = sorted((key for key in [*layout.time.all_keys, *layout.own_keys] if key in rows), key=int)
        cells = pl.col(keys).cast(pl.String)
        rows = rows.filter(pl.any_horizontal(cells.str.strip_chars(" \t\r\x1a") != ""))  # an empty row is no row
        is_marked = pl.col(keys[0]).cast(pl.String).str.contains(f"^ *({'|'.join(map(re.escape, COMMENT_MARKS))})")
        has_value = pl.any_horizontal(pl.col(layout.value_keys).cast(pl.String).str.contains(NUMBER_AND_UNIT))
        rows = self._without_headers(rows.filter(~is_marked.fill_null(False) | has_value.fill_null(False)))
        if rows.is_empty():
            return
        listed = rows.head(max(self._problems.room, 1))
        count = pl.col("wrong_count") if "wrong_count" in rows else pl.lit(None, pl.Int64)
        cause = (
            pl.when(count.is_not_null())
            .then(pl.format(f"the header has {len(self._table.header)} cells, and this row {{}}", count))
            .when(pl.col("time").is_not_null())
            .then(pl.lit("the row names no sensor"))
            .otherwise(self.times.why_missing(listed))
        )
        self._problems.reject_rows(len(rows), listed, cause)
        # A sum is past any limit, and says nothing.
        rows = rows.filter(~pl.any_horizontal(cells.str.contains(_SUM_TITLE).fill_null(False)))
        for key in self._layout.value_keys:
            self._problems.flag_past_limit(rows, key, self._sensor_rows(rows, key))

    def _without_headers(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Exports joined end to end repeat their header. If it changes, readings would go to the wrong sensors."""
        is_header = pl.repeat(False, len(rows), eager=True)
        for key in self._layout.sensor_keys[:1]:
            titles = [it for it in rows[key].drop_nulls().unique() if bare(it) == bare(self._table.header[key])]
            is_header = rows[key].is_in(titles).fill_null(False) & rows["time"].is_null()
        for key in filter(lambda key: rows[key].dtype == pl.String, self._layout.rows):
            for title in rows.filter(pl.col("time").is_null())[key].drop_nulls().unique():
                if match := self._names.match(title):
                    is_header |= rows[key].eq_missing(title)
                    if match[0] != self._layout.rows[key] and bare(title) != bare(self._table.header[key]):
                        line = rows.filter(pl.col(key) == title)["line"][0]
                        raise InputError(f"{self._table.name}, line {line}: the columns change. Split the file there.")
        return rows.filter(~is_header)

    def _wide(self, cells: pl.DataFrame) -> pl.DataFrame:
        columns = [cells["time"]]
        for key, row in self._layout.rows.items():
            values, quality = self._readings(cells, key)
            columns += [values.alias(str(row)), *([] if quality is None else [quality.alias(f"{row} quality")])]
        return pl.DataFrame(columns)

    def _long(self, cells: pl.DataFrame) -> pl.DataFrame:
        parts = []
        for key in self._layout.value_keys:
            known = cells[f"row {key}"].is_not_null()
            unknown = cells.filter(~known).select(self._layout.sensor_titles(self._table.header, key)).to_series()
            self._report.add_unknown(unknown.unique().sort().head(MAX_LISTED))
            values, quality = self._readings(own := cells.filter(known), key)
            status = pl.lit(Quality.GOOD.value, pl.Int8) if quality is None else quality
            parts.append(own.select("time", row=f"row {key}", value=values, quality=status))
        return pl.concat(parts)

    def _readings(self, cells: pl.DataFrame, key: str) -> tuple[pl.Series, pl.Series | None]:
        """The numbers of a column and, unless all are good, the quality of each."""
        values, quality = self._values(cells, key)
        for validity in self._layout.validity[key]:
            stated = validity.qualities(cells[validity.key], self._table.name)
            quality = stated if quality is None else stated.zip_with(stated > quality, quality)
        return values, quality

    def _values(self, cells: pl.DataFrame, key: str) -> tuple[pl.Series, pl.Series | None]:
        """The numbers of a column and, if any cell is bad, the quality of each."""
        values, quality = cells[key], None
        if values.dtype == pl.String:
            values, quality = read_column(values, self._sensor_rows(cells, key), self._site, self._marks)
            quality = quality.replace(Quality.MISSING.value, Quality.GOOD.value)  # no value says that by itself
        is_absurd = any(isinstance(value, float) and abs(value) >= LARGEST for value in (values.min(), values.max()))
        if not is_absurd and (quality is None or not quality.max()):
            return values, None
        bad = (values.abs().fill_nan(0) >= LARGEST).fill_null(False) | (quality is not None and quality > 0)
        self._problems.lose_cells(cells.select("line", key).filter(bad), key, self._sensor_rows(cells, key).filter(bad))
        return values, quality
