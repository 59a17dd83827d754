"""What each column of a table is.

A reading is a cell of a value column. Its sensor's title is made of the row's sensor columns and, unless there is only
one value column beside those, of the column's own title. A wide table is thus one without sensor columns.
"""

import re
from collections import defaultdict
from dataclasses import dataclass
from statistics import mode

import polars as pl

from firedamp.errors import InputError
from firedamp.site.files import FileSettings
from firedamp_ingest.cleaning.numbers import SWITCH_WORDS
from firedamp_ingest.files.columns import NUMBER_AND_UNIT, Columns
from firedamp_ingest.files.conflicts import count_conflicts, parting_columns, sample_by_time
from firedamp_ingest.files.guesses import names_a_quantity
from firedamp_ingest.files.names import UNIT, VALUE_WORD, SensorNames, stated_unit
from firedamp_ingest.files.table import NoReadings, Table
from firedamp_ingest.files.time_columns import find_times
from firedamp_ingest.files.times import TimeColumns, rows_with_times
from firedamp_ingest.files.validity import Validity, find_validity

# Titles only settle what the content leaves open.
QUANTITY_TITLE = "quantity|param(eter|etr)?|metric|_?field|measurand|wielko[sś][cć]|参数|.*类型"
_SENSOR_TITLE = (
    "(sensor|tag|point|channel|var|variable|signal|meter|device|station|location|place|site|node|logger)s?"
    "([ _]?(name|id|index|no))?"
    f"|czujnik|stacja|miejsce|датчик|传感器.*|测点.*|{QUANTITY_TITLE}"
)
_VALUE_TITLES = f"{VALUE_WORD}|measurement", f"(?!min|max|low|high|raw|prev|last).*{VALUE_WORD}"
_ROW_NUMBER_TITLE = r"#|id|index|record|row|no\.|nr|lp\.?|unnamed: 0|序号"
_CELLS_FOR_A_UNIT = 9


@dataclass(frozen=True)
class Layout:
    time: TimeColumns
    own_keys: list[str]  # the columns to which that time belongs
    sensor_keys: list[str]
    value_keys: list[str]
    validity: dict[str, list[Validity]]  # by value column
    unit_keys: dict[str, str]  # likewise
    rows: dict[str, int]  # of a wide table: by value column, its sensor's row in the site

    @property
    def keys(self) -> list[str]:
        validity = (it.key for each in self.validity.values() for it in each)
        return list(dict.fromkeys([*self.time.all_keys, *self.value_keys, *self.sensor_keys, *validity]))

    def sensor_titles(self, header: dict[str, str], key: str) -> pl.Expr:
        """Whose reading each cell of a value column is. Null where a row names no sensor."""
        if not self.sensor_keys:
            return pl.lit(header[key])
        cells = pl.col(self.sensor_keys).cast(pl.String).str.strip_chars(" \t\r\0\xa0").replace("", None)
        title = pl.concat_str(cells, separator=" ", ignore_nulls=True).replace("", None)
        return title + f" {header[key]}" if len(self.value_keys) > 1 else title

    def units(self, header: dict[str, str], cells: pl.DataFrame) -> dict[str, tuple[str, str]]:
        """By the title of each sensor in some rows of text: its value column, and the unit that the table states."""
        cells, found = rows_with_times(cells, self.time), {}
        if self.sensor_keys:
            cells = cells.group_by(self.sensor_keys, maintain_order=True).head(_CELLS_FOR_A_UNIT)
        for key in self.value_keys:
            texts: dict[str, list[str | None]] = defaultdict(list)
            column = cells[self.unit_keys.get(key, key)]
            if self.sensor_keys:
                for title, text in cells.select(self.sensor_titles(header, key).alias("title"), column).rows():
                    texts[title].append(text)
            else:
                texts[header[key]] = [it for it in column.to_list() if it is not None][:_CELLS_FOR_A_UNIT]
            for title in filter(None, texts):
                units = (it.strip() if key in self.unit_keys else _unit_after(it) for it in texts[title] if it)
                found[title] = key, stated_unit(title) or mode([*units, ""]) or stated_unit(header[key])
        return found


def _unit_after(cell: str) -> str:
    return (found[1] or "") if (found := re.match(NUMBER_AND_UNIT, cell.strip())) else ""


def find_layouts(table: Table, sample: pl.DataFrame, names: SensorNames, settings: FileSettings) -> list[Layout]:
    """One for each time column that has sensors of its own."""
    matches = {key: match for key, title in table.header.items() if (match := names.match(title))}
    times = find_times(Columns(table, sample), settings.time_column, set(matches))
    layouts = []
    for time, keys in times.items():
        own = (
            rows_with_times(sample, time)
            if len(times) == 1
            else rows_with_times(sample, time).select(*time.all_keys, *keys)
        )
        layouts.append(_LayoutFinder(table, own, names, settings, time, keys).layout())
    if not any(layout.value_keys for layout in layouts):
        titles = ", ".join(filter(None, (table.header[key] for keys in times.values() for key in keys)))[:300]
        raise NoReadings(
            f"{table.name} has none of the site's sensors. Its columns are: {titles}. Give a sensor's title "
            "as its `column` in the site file or, if the file has a row for each reading, set files.sensor_column."
            if names
            else f"{table.name} has times, but no column of numbers."
        )
    return [layout for layout in layouts if layout.value_keys]


class _LayoutFinder(Columns):
    def __init__(
        self,
        table: Table,
        sample: pl.DataFrame,
        names: SensorNames,
        settings: FileSettings,
        time: TimeColumns,
        keys: list[str],
    ) -> None:
        super().__init__(table, sample)
        self.sample, self.names, self.settings, self.time, self.keys = sample, names, settings, time, keys
        self.matches = {key: match for key in keys if (match := names.match(table.header[key]))}

    def layout(self) -> Layout:
        stated_sensors = self.stated("sensor_column", self.settings.sensor_column)
        stated_values = self.stated("value_column", self.settings.value_column if stated_sensors else None)
        free = [key for key in self.keys if key not in [*stated_sensors, *stated_values]]
        validity = {
            it: about
            for it, about in find_validity(self, self.keys, self.settings).items()
            if it.key in free and (it.key not in self.matches or it.good_codes is not None)
        }
        unmatched = [key for key in free if key not in self.matches]
        units = self.titled(unmatched, "(.*[ _.])?(units?|uom|jednostka|einheit)|.*单位")
        units = [key for key in units if not self.numeric([key])] or self.mostly(
            unmatched, f"(?=.*(%|ppm|/|°))({UNIT})$"
        )
        rest = [key for key in free if key not in units and key not in {it.key for it in validity}]

        sensor_keys = stated_sensors or self._sensor_columns(rest, units)
        rest = [key for key in rest if key not in sensor_keys]
        rest = [key for key in rest if key in self.matches or not self.titled([key], _ROW_NUMBER_TITLE)]
        rows = {} if sensor_keys else self._sensor_rows(rest)
        if sensor_keys:
            values = self._value_columns(sensor_keys, rest)
        else:
            values = list(rows) if self.names else [key for key in rest if self.titles[key]]
        # Of several value columns, a unit belongs to the one before it.
        unit_keys = {key: it for it in units for key in values if int(it) == int(key) + 1}
        if sensor_keys and len(values) == len(units) == 1:
            unit_keys = {values[0]: units[0]}
        by_value = {key: [it for it, about in validity.items() if key in about] for key in values}
        return Layout(self.time, self.keys, sensor_keys, values, by_value, unit_keys, rows)

    def _sensor_columns(self, keys: list[str], units: list[str]) -> list[str]:
        """The site's names show them. Without those, the table's own shape does."""
        keys = [key for key in keys if key not in self.matches]
        known = {key: sum(bool(self.names.match(cell)) for cell in self.cells[key].unique()) for key in keys}
        numeric = self.numeric(keys)
        # Sensors may have numbers for names, and then a value could pass for one.
        named = [key for key in keys if key not in numeric or 2 * known[key] > self.cells[key].n_unique()]
        best = max(named, key=known.__getitem__, default=None)
        if best is None or len(self.matches) > 1 or known[best] <= len(self.matches):
            return [] if self.matches else self._inferred_sensor_columns(keys, numeric)
        ours = self.sample.filter(pl.col(best).is_in([it for it in self.cells[best].unique() if self.names.match(it)]))
        for other in [*self.titled(keys, _SENSOR_TITLE), *units]:
            if other != best and ours.drop_nulls(other).n_unique([best, other]) > ours[best].n_unique():
                raise merged_meters(self.table, [best], [other])
        return [best]

    def _inferred_sensor_columns(self, keys: list[str], numeric: list[str]) -> list[str]:
        titled = [key for key in self.titled(keys, _SENSOR_TITLE) if not self.mostly([key], r"-?\d*[.,]\d*[1-9]")]
        words = [key for key in keys if key not in numeric and 2 * len(self.cells[key]) > len(self.sample)]
        labels = list(dict.fromkeys([*titled, *self.titled(words, ".*name"), *words]))
        if not labels and not count_conflicts(sample_by_time(self.table, self.time, []), []):
            return []
        rows = sample_by_time(self.table, self.time, keys)
        if rows.is_empty():
            return []
        # Rows that name their meters under any title take turns. Each further column must part them further.
        chosen: list[str] = []
        for key in dict.fromkeys([*titled, *filter(self._takes_turns, words)]):
            chosen += [key] if rows.n_unique([*chosen, key]) > (rows.n_unique(chosen) if chosen else 1) else []
        numeric = [key for key in numeric if key not in titled]
        values = [key for key in numeric if len(numeric) == 1 or names_a_quantity(self.titles[key])]
        values += self.titled(numeric, _VALUE_TITLES[1])
        chosen += parting_columns(
            rows, chosen, [key for key in dict.fromkeys(labels + numeric) if key not in chosen + values]
        )
        # A column that is only called "value" needs another to say whose it is.
        is_unnamed = len(numeric) == 1 and not names_a_quantity(self.titles[numeric[0]])
        if not chosen and (is_unnamed or self.titled(numeric, f"(var|real|_)?{VALUE_WORD}")):
            chosen = [*titled, *(key for key in labels if rows[key].n_unique() > 1), *self.titled(words, ".*name")][:1]
        return sorted(chosen, key=int)

    def _takes_turns(self, key: str) -> bool:
        cells = self.cells[key]
        is_switch = cells.str.to_lowercase().is_in(list(SWITCH_WORDS)).any()
        return not is_switch and 3 * cells.n_unique() <= len(cells) < 1.25 * len(cells.rle())

    def _value_columns(self, sensor_keys: list[str], keys: list[str]) -> list[str]:
        if stated := self.stated("value_column", self.settings.value_column):
            return stated
        numeric = self.numeric(keys)
        titled = (self.titled(among, title) for among in (numeric, keys) for title in _VALUE_TITLES)
        found = next(filter(None, titled), numeric)
        if not found:
            raise NoReadings(f"{self.table.name} names sensors, but has no column of values.")
        # A row for each station has a column for each quantity, unless the site takes the station for one sensor.
        is_sensor = any(map(self.names.match, self.cells[sensor_keys[0]].unique()))
        if len(found) > 1 and (is_sensor or not any(names_a_quantity(self.titles[key]) for key in found)):
            raise InputError(
                f"{self.table.name}: which of {self.listed(found)} is the reading? "
                "Name one or several in files.value_column in the site file, or with --value-column."
            )
        return found

    def _sensor_rows(self, keys: list[str]) -> dict[str, int]:
        best: dict[int, str] = {}
        for key in sorted(self.matches.keys() & keys, key=lambda key: (self.matches[key], int(key))):
            rival = best.setdefault(self.matches[key][0], key)
            if rival != key and self.matches[rival] == self.matches[key]:
                raise InputError(
                    f"{self.table.name} has two columns for one sensor: '{self.titles[rival]}' and "
                    f"'{self.titles[key]}'. Give one of those as its `column` in the site file."
                )
        return {key: row for row, key in best.items()}


def merged_meters(table: Table, sensor_keys: list[str], parting_keys: list[str]) -> InputError:
    parting = " and ".join(f"'{table.header[key]}'" for key in parting_keys)
    titles = ", ".join(table.header[key] for key in sorted([*sensor_keys, *parting_keys], key=int))
    return InputError(
        f"{table.name} has rows of different meters under one sensor's name. They differ in the column {parting}. "
        f"Set files.sensor_column to [{titles}] in the site file, or give each with --sensor-column. "
        "'firedamp init' then drafts a sensor for each meter."
    )
