"""An export, as ordered frames."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from tqdm import tqdm

from firedamp.errors import InputError
from firedamp.ingest_report import IngestReport
from firedamp.schemas.base import Ints
from firedamp.schemas.frames import Frames, Quality
from firedamp.site import Site
from firedamp.site.files import DateOrder
from firedamp.translation import N_
from firedamp_ingest.cleaning.derived import Held, with_derived
from firedamp_ingest.files.archives import TempFolder
from firedamp_ingest.files.conflicts import FEWEST_CONFLICTS, count_conflicts, parting_columns, sample_by_time
from firedamp_ingest.files.date_order import find_date_order
from firedamp_ingest.files.exclusions import Exclusions
from firedamp_ingest.files.find_tables import FoundTable, find_tables
from firedamp_ingest.files.framing import frames_from
from firedamp_ingest.files.layout import merged_meters
from firedamp_ingest.files.names import SensorNames
from firedamp_ingest.files.ordering import in_order
from firedamp_ingest.files.prefetch import prefetch
from firedamp_ingest.files.reader import TableReader


class Export:
    """A file, archive or folder of readings. `report` is complete once `blocks()` has been read to its end."""

    def __init__(self, path: Path, site: Site, progress: bool, exclusions: Exclusions | None = None) -> None:
        self._exclusions = exclusions or Exclusions(site)
        self.path, self.site, self._whole_site, self._progress = path, site.measured, site, progress
        self.report = IngestReport()
        self.date_order: DateOrder | None = None  # as it was found

    def blocks(self) -> Iterator[Frames]:
        self.report = IngestReport()
        with TemporaryDirectory(prefix="firedamp-") as folder, closing(self._read(TempFolder(Path(folder)))) as blocks:
            yield from prefetch(blocks)

    def _read(self, temp: TempFolder) -> Generator[Frames, None, None]:
        tables = list(find_tables(self.path, SensorNames(self.site), self.site.files, temp, self.report))
        readers, held = self._readers(tables), Held()
        conflicts, within_tables = np.zeros(len(self.site.names), np.int64), None
        scans = [
            (reader, list(self._bar("Checking order", " chunks", reader.times.scan(temp, self.report))))
            for reader in readers
        ]
        # Files by their first time, not their name, so that few have to wait for another.
        scans.sort(key=lambda scan: min(scan[1], default=0))
        chunks = (chunk for reader, _ in scans for chunk in reader.readings())
        with self._bar("Reading", " rows", total=sum(reader.times.row_count for reader in readers)) as bar:
            for pieces in in_order(chunks, [ms for _, earliest_ms in scans for ms in earliest_ms], temp):
                for frames in frames_from(pieces, self.site, self.report, conflicts):
                    if within_tables is None and conflicts.max() >= FEWEST_CONFLICTS:
                        within_tables = sum(_conflicts_within(found, self.site) for found in tables)
                    self._exclusions.mark(frames, self.site.sensors)
                    whole = with_derived(self._whole_site, held, frames)
                    self._exclusions.mark(whole, self._whole_site.derived)
                    self.report.count_frames(whole)
                    yield whole
                bar.update(sum(map(len, pieces)))
        self._finish_report()
        if within_tables == 0 and len(tables) > 1:
            self._refuse_merged_files(conflicts)

    def _readers(self, tables: list[FoundTable]) -> list[TableReader]:
        site, report = self.site, self.report
        for found in tables:
            self._note_layout(found)
        if (count := len({found.table for found in tables})) > 1:
            report.note(N_("%(count)s files or sheets were read as one."), count=count)
        date_order = self.date_order = find_date_order(tables, site.files.date_order, report)
        return [TableReader(found, date_order, site, report) for found in tables]

    def _note_layout(self, found: FoundTable) -> None:
        titles, layout, report = found.table.header, found.layout, self.report
        time, sensor, value = (
            ", ".join(titles[key] for key in keys)
            for keys in (layout.time.all_keys, layout.sensor_keys, layout.value_keys)
        )
        if sensor:
            text = N_("Each row has its time in '%(time)s', its sensor in '%(sensor)s' and its value in '%(value)s'.")
            report.note(text, time=time, sensor=sensor, value=value)
        else:
            report.note(N_("Each sensor has a column, and the time is in '%(time)s'."), time=time)
            used = {*layout.keys, *layout.unit_keys.values()}
            report.add_unknown(titles[key] for key in layout.own_keys if key not in used)
        for validity in dict.fromkeys(it for each in layout.validity.values() for it in each):
            report.note(N_("Whether a reading is valid was read from '%(column)s'."), column=validity.title)

    def _refuse_merged_files(self, conflicts: Ints) -> None:
        for name, count in zip(self.site.names, conflicts.tolist(), strict=True):
            if count >= max(FEWEST_CONFLICTS, sum(self.report.qualities[name][: Quality.MISSING]) / 5):
                raise InputError(
                    f"The tables in {self.path} give {name} different values at the same time, {count:,} times. "
                    "If they are of different meters, read them apart, or name the column that says whose a row is in "
                    "files.sensor_column or with --sensor-column."
                )

    def _finish_report(self) -> None:
        report = self.report
        if not report.frames:
            why = f" The first problem: {report.problems[0]}." if report.problems else ""
            others = f" It names: {', '.join(report.unknown_columns[:20])}." if report.unknown_columns else ""
            raise InputError(f"{self.path} has no readings of the site's sensors.{why or others}")
        report.missing_sensors = [
            name for name in self.site.names if not any(report.qualities[name][: Quality.UNREADABLE])
        ]

    def _bar(self, title: str, unit: str, steps: Iterable[int] = (), total: int | None = None) -> "tqdm[int]":
        # None shows it on a terminal only.
        hidden = None if self._progress else True
        return tqdm(steps, title, total, unit=unit, unit_scale=bool(total), delay=1, leave=False, disable=hidden)


def _conflicts_within(found: FoundTable, site: Site) -> int:
    """Raises InputError if the rows that conflict are those of different meters."""
    table, _, layout = found
    rows = sample_by_time(table, layout.time, layout.own_keys)
    if layout.sensor_keys and len(rows):
        titles = rows.select(layout.sensor_titles(table.header, key).alias(key) for key in layout.value_keys)
        names = SensorNames(site)
        known = [title for column in titles for title in column.drop_nulls().unique() if names.match(title)]
        rows = rows.filter(titles.select(pl.any_horizontal(pl.all().is_in(known))).to_series())
    unused = [key for key in layout.own_keys if key not in layout.keys]
    if parting := parting_columns(rows, layout.sensor_keys, unused):
        raise merged_meters(table, layout.sensor_keys, parting)
    return count_conflicts(rows, layout.sensor_keys)


def open_export(path: Path, site: Site, progress: bool = False, exclusions: Exclusions | None = None) -> Export:
    return Export(Path(path), site, progress, exclusions)
