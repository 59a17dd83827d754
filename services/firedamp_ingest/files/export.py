"""An export, as ordered frames."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from tqdm import tqdm

from firedamp.errors import InputError
from firedamp.ingest_report import IngestReport
from firedamp.schemas.frames import Frames, Quality
from firedamp.site import Site
from firedamp_ingest.files.archives import TempFolder
from firedamp_ingest.files.date_order import find_date_order
from firedamp_ingest.files.find_tables import FoundTable, find_tables
from firedamp_ingest.files.framing import frames_from
from firedamp_ingest.files.names import SensorNames
from firedamp_ingest.files.ordering import in_order
from firedamp_ingest.files.prefetch import prefetch
from firedamp_ingest.files.reader import TableReader


class Export:
    """A file, archive or folder of readings. `report` is complete once `blocks()` has been read to its end."""

    def __init__(self, path: Path, site: Site, progress: bool) -> None:
        self.path, self.site, self._progress = path, site, progress
        self.report = IngestReport()

    def blocks(self) -> Iterator[Frames]:
        self.report = IngestReport()
        with TemporaryDirectory(prefix="firedamp-") as folder, closing(self._read(TempFolder(Path(folder)))) as blocks:
            yield from prefetch(blocks)

    def _read(self, temp: TempFolder) -> Generator[Frames, None, None]:
        readers = self._readers(temp)
        scans = [
            (reader, list(self._bar("Checking order", " chunks", reader.times.scan(temp, self.report))))
            for reader in readers
        ]
        # Files by their first time, not their name, so that few have to wait for another.
        scans.sort(key=lambda scan: min(scan[1], default=0))
        chunks = (chunk for reader, _ in scans for chunk in reader.readings())
        with self._bar("Reading", " rows", total=sum(reader.times.row_count for reader in readers)) as bar:
            for pieces in in_order(chunks, [ms for _, earliest_ms in scans for ms in earliest_ms], temp):
                for frames in frames_from(pieces, self.site, self.report):
                    self.report.count_frames(frames)
                    yield frames
                bar.update(sum(map(len, pieces)))
        self._finish_report()

    def _readers(self, temp: TempFolder) -> list[TableReader]:
        site, report = self.site, self.report
        tables = list(find_tables(self.path, SensorNames(site), site.files, temp, report))
        for found in tables:
            self._note_layout(found)
        if len(tables) > 1:
            report.note(f"{len(tables):,} files or sheets were read as one.")
        date_order = find_date_order(tables, site.files.date_order, report)
        return [TableReader(found, date_order, site, report) for found in tables]

    def _note_layout(self, found: FoundTable) -> None:
        titles, layout, report = found.table.header, found.layout, self.report
        time = ", ".join(titles[key] for key in layout.time.keys)
        if layout.sensor and layout.value:
            sensor, value = titles[layout.sensor], titles[layout.value]
            report.note(f"Each row is one reading: its time is in '{time}', sensor in '{sensor}', value in '{value}'.")
        else:
            report.note(f"Each sensor has a column, and the time is in '{time}'.")
            used = set(layout.keys)
            report.add_unknown(title for key, title in titles.items() if key not in used)

    def _finish_report(self) -> None:
        report = self.report
        if not report.frames:
            why = f" The first problem: {report.problems[0]}." if report.problems else ""
            others = f" It names: {', '.join(report.unknown_columns[:20])}." if report.unknown_columns else ""
            raise InputError(f"{self.path} has no readings of the site's sensors.{why or others}")
        report.missing_sensors = [
            name for name, counts in report.qualities.items() if not any(counts[: Quality.UNREADABLE])
        ]

    def _bar(self, title: str, unit: str, steps: Iterable[int] = (), total: int | None = None) -> "tqdm[int]":
        # None shows it on a terminal only.
        hidden = None if self._progress else True
        return tqdm(steps, title, total, unit=unit, unit_scale=bool(total), delay=1, leave=False, disable=hidden)


def open_export(path: Path, site: Site, progress: bool = False) -> Export:
    return Export(Path(path), site, progress)
