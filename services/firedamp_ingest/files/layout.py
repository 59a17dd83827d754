"""What each column of a table is: the time, a sensor, or in a long table the sensor's name and its value."""

import re
from dataclasses import dataclass, field

import polars as pl

from firedamp.errors import InputError
from firedamp.site.files import FileSettings
from firedamp.site.section import suggest
from firedamp_ingest.files.names import SensorNames, normalize, split_unit
from firedamp_ingest.files.table import NoReadings, Table
from firedamp_ingest.files.time_patterns import CLOCK_ONLY, COMPACT, EPOCH, MIDNIGHT, SPELLED
from firedamp_ingest.files.times import TimeColumns

# Titles only settle what the content leaves open.
_PART_TITLES = (
    "year|yyyy|rok|jahr|год|年",
    "month|miesi[aą]c|monat|месяц|月",
    "day|dzie[nń]|tag|день|日",
    "hour|hh|godzina|stunde|час|时",
    "minute|min|minuta|минута|分",
    "second|sec|ss|sekund[ae]|секунда|秒",
)
_PART_RANGES = ((1980, 2199), (1, 12), (1, 31), (0, 24), (0, 59), (0, 60.999))
_SENSOR_TITLE = "(sensor|tag|point|channel|variable|signal)([ _]?(name|id))?|name|czujnik|датчик|传感器.*|测点.*"
_VALUE_TITLE = "value|val|reading|measurement|warto[sś][cć]|pomiar|(mess)?wert|hodnota|значение|.*值"
_QUALITY_TITLE = "quality|jako[sś][cć]|qualität|качество|质量"


@dataclass(frozen=True)
class Layout:
    time: TimeColumns
    rows: dict[str, int] = field(default_factory=dict)  # of a wide table: by column, its sensor's row in the site
    sensor: str | None = None  # these three are a long table's
    value: str | None = None
    quality: str | None = None

    @property
    def value_keys(self) -> list[str]:
        return [self.value] if self.value else list(self.rows)

    @property
    def keys(self) -> list[str]:
        return [*self.time.keys, *self.value_keys, *filter(None, (self.sensor, self.quality))]


def find_layout(table: Table, sample: pl.DataFrame, names: SensorNames, settings: FileSettings) -> Layout:
    return _Columns(table, sample, names, settings).layout()


class _Columns:
    def __init__(self, table: Table, sample: pl.DataFrame, names: SensorNames, settings: FileSettings) -> None:
        self.table, self.names, self.settings = table, names, settings
        self.cells = {column.name: column.drop_nulls() for column in sample}
        self.matches = {key: match for key, title in table.header.items() if (match := names.match(title))}

    def layout(self) -> Layout:
        time = self._time()
        rest = [key for key in self.table.header if key not in time.keys]
        if sensor := self._sensor_column(rest):
            rest.remove(sensor)
            quality = next(iter(self._titled(rest, _QUALITY_TITLE)), None)
            value = self._value_column([key for key in rest if key != quality])
            return Layout(time, sensor=sensor, value=value, quality=quality)
        rows = self._sensor_rows(rest)
        if self.names and not rows:
            titles = ", ".join(filter(None, (self.table.header[key] for key in rest)))[:300]
            raise NoReadings(
                f"{self.table.name} has none of the site's sensors. Its columns are: {titles}. Give a sensor's title "
                "as its `column` in the site file or, if the file has a row for each reading, set files.sensor_column."
            )
        return Layout(time, rows)

    def _time(self) -> TimeColumns:
        stated = self._stated("time_column")
        keys = [stated] if stated else [key for key in self.table.header if key not in self.matches]
        dates = self._mostly(keys, f"{SPELLED}|{COMPACT}")
        with_clock = [key for key in dates if self._has_clock(key)]
        clocks = self._mostly([key for key in self.table.header if key not in dates], CLOCK_ONLY)
        found = [TimeColumns("spelled", (key,)) for key in with_clock]
        found += [TimeColumns("spelled", (key, clocks[0])) for key in dates if clocks and key not in with_clock]
        found += [TimeColumns("parts", parts)] if not stated and (parts := self._parts()) else []
        found += [TimeColumns("epoch", (key,)) for key in self._mostly(keys, EPOCH)]
        # A column that never changes is the time of the export, or a serial number.
        found.sort(key=lambda time: all(self.cells[key].n_unique() == 1 for key in time.keys))
        found += [TimeColumns("spelled", (key,)) for key in dates if self.cells[key].str.contains(":").any()]
        if not found:
            lack = "dates, but no times of day" if dates else "no column of dates with times"
            raise (InputError if self.matches else NoReadings)(f"{self.table.name} has {lack}.")
        return found[0]

    def _has_clock(self, key: str) -> bool:
        """Whether any date has a time of day, other than the midnight that spreadsheets add."""
        text = self.cells[key].str.to_lowercase().str.replace(MIDNIGHT, "").head(200)
        return any(re.match(COMPACT, cell) or ((date := re.match(SPELLED, cell)) and date["hour"]) for cell in text)

    def _parts(self) -> tuple[str, ...]:
        """Columns from year to minute or second: by their titles, or else side by side in that order."""
        keys = [key for key in self.table.header if key not in self.matches]
        titled = [self._titled(keys, titles) for titles in _PART_TITLES]
        if all(titled[:5]):
            return tuple(found[0] for found in titled if found)
        for start in range(len(keys) - 5):
            parts = tuple(keys[start : start + 6])
            if all(self._within(key, *bounds) for key, bounds in zip(parts, _PART_RANGES, strict=True)):
                return parts
        return ()

    def _sensor_column(self, keys: list[str]) -> str | None:
        if stated := self._stated("sensor_column"):
            return stated
        if len(self.matches) > 1:
            return None
        keys = [key for key in keys if key not in self.matches]
        known = {key: sum(bool(self.names.match(cell)) for cell in self.cells[key].unique()) for key in keys}
        named = [key for key in keys if known[key] > len(self.matches)]
        # Sensors may have numbers for names, and then a value could pass for one.
        named = [key for key in named if not self._is_numeric(key) or 2 * known[key] > self.cells[key].n_unique()]
        if named:
            return max(named, key=known.__getitem__)
        if self.matches:
            return None
        # The first rows may all be of sensors that the site does not have.
        words = [key for key in keys if len(self.cells[key]) and not self._is_numeric(key)]
        numeric = [key for key in keys if self._is_numeric(key)]
        has_value = self._titled(keys, _VALUE_TITLE) or len(numeric) == 1
        return next(iter(self._titled(keys, _SENSOR_TITLE) + words), None) if has_value else None

    def _value_column(self, keys: list[str]) -> str:
        if stated := self._stated("value_column"):
            return stated
        found = self._titled(keys, _VALUE_TITLE) or [key for key in keys if self._is_numeric(key)]
        if len(found) == 1:
            return found[0]
        if not found:
            raise NoReadings(f"{self.table.name} names sensors, but has no column of values.")
        titles = ", ".join(self.table.header[key] for key in found)[:300]
        raise InputError(
            f"{self.table.name}: which of {titles} is the reading? Set files.value_column in the site file."
        )

    def _sensor_rows(self, keys: list[str]) -> dict[str, int]:
        best: dict[int, str] = {}
        for key in sorted(self.matches.keys() & keys, key=lambda key: (self.matches[key], int(key))):
            rival = best.setdefault(self.matches[key][0], key)
            if rival != key and self.matches[rival] == self.matches[key]:
                first, second = self.table.header[rival], self.table.header[key]
                raise InputError(f"{self.table.name} has two columns for one sensor: '{first}' and '{second}'.")
        return {key: row for row, key in best.items()}

    def _stated(self, setting: str) -> str | None:
        title = getattr(self.settings, setting)
        if title is None:
            return None
        if keys := self._titled(list(self.table.header), re.escape(split_unit(normalize(title))[0])):
            return next((key for key in keys if normalize(self.table.header[key]) == normalize(title)), keys[0])
        nearest = suggest(title, list(self.table.header.values()))
        raise InputError(f"{self.table.name} has no column '{title}' (files.{setting}). {nearest}")

    def _titled(self, keys: list[str], pattern: str) -> list[str]:
        return [key for key in keys if re.fullmatch(pattern, split_unit(normalize(self.table.header[key]))[0])]

    def _mostly(self, keys: list[str], pattern: str) -> list[str]:
        def fits(cells: pl.Series) -> bool:
            some = cells.gather_every(len(cells) // 20 + 1).to_list()
            return bool(some) and 2 * sum(bool(re.match(pattern, cell.lower())) for cell in some) >= len(some)

        return [key for key in keys if fits(self.cells[key])]

    def _is_numeric(self, key: str) -> bool:
        return bool(self._mostly([key], r"^[-+−]?[0-9.,][0-9.,e+\-\s]*%?$"))

    def _within(self, key: str, low: float, high: float) -> bool:
        inside = self.cells[key].cast(pl.Float64, strict=False).is_between(low, high)
        return inside.sum() > 0.9 * len(inside)
