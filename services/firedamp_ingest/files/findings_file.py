"""Reads exported findings, also after a spreadsheet has saved them again, or someone has written them by hand."""

import csv
import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, TypeVar, get_args
from zoneinfo import ZoneInfo

import polars as pl

from firedamp.clock import MINUTE_MS, epoch_ms
from firedamp.errors import InputError
from firedamp.findings import FINDING_CAUSES, NOT_GAS, FindingCause, FindingStatus
from firedamp.ingest_report import IngestReport
from firedamp.site import Site
from firedamp.site.files import DateOrder
from firedamp_ingest.files.archives import WORKBOOKS, TempFolder, Unpacker
from firedamp_ingest.files.exclusions import Exclusion
from firedamp_ingest.files.header import COMMENT_MARKS, HEADER_WITHIN_LINES, SEPARATORS
from firedamp_ingest.files.local_time import to_utc
from firedamp_ingest.files.names import SensorNames, normalize
from firedamp_ingest.files.text import as_utf8
from firedamp_ingest.files.time_patterns import EPOCH
from firedamp_ingest.files.times import TimeColumns, read_times

MAX_BYTES = 64 * 2**20

_NEEDED = ("sensor", "start", "end", "cause")
_EXCEEDANCE_ID = re.compile(r"(?P<whose>.+)-(?:high|low)-(?P<start>\d{8}T\d{6})[.\d]*Z(?:-late)?")
_WITHOUT_SECONDS = re.compile(r"(?:^|[T\s])\d{1,2}:\d\d(?![:\d])")
_Word = TypeVar("_Word", bound=str)


class _Row(NamedTuple):
    place: str  # the file and line, for an error
    line: int
    cells: dict[str, str]  # by title


class FindingsFile(NamedTuple):
    excluded: list[Exclusion]  # the confirmed gas tests and meter faults
    unconfirmed: int  # further ones, which count as gas
    unknown_sensors: list[str]


def read_findings(path: Path, site: Site) -> FindingsFile:
    """Raises InputError for a row that could be misread."""
    names, excluded, unconfirmed, unknown = SensorNames(site), [], 0, []
    for rows, zone in _tables(path, site):
        _refuse_contradictions(rows)
        confirmed = []
        for row in rows:
            if (cause := _cause(row)) not in NOT_GAS:
                continue
            _check_site(row, site)
            if "status" in row.cells and _word(row, "status", get_args(FindingStatus)) != "confirmed":
                unconfirmed += 1
            elif sensor := _sensor(row, site, names):
                confirmed.append((row, sensor, cause))
            else:
                unknown.append(row.cells["sensor"])
        spans = _spans([row for row, *_ in confirmed], zone, site.files.date_order)
        excluded += [
            Exclusion(sensor, start_ms, end_ms, cause, row.line, rounding_ms)
            for (row, sensor, cause), (start_ms, end_ms, rounding_ms) in zip(confirmed, spans, strict=True)
        ]
    distinct = {(it.start_ms, it.sensor, it.end_ms): it for it in excluded}
    return FindingsFile([distinct[key] for key in sorted(distinct)], unconfirmed, sorted(set(unknown)))


def _tables(path: Path, site: Site) -> list[tuple[list[_Row], ZoneInfo]]:
    """The rows of each file or sheet that holds findings, and the zone of any time in them that names none."""
    with TemporaryDirectory(prefix="firedamp-") as folder:
        tables = [found for name, text in _texts(path, TempFolder(Path(folder))) if (found := _table(name, text))]
    if not tables:
        raise InputError(
            f"{path} holds no findings. Export them from the console, or write a table whose first line has "
            "the titles sensor, start, end and cause."
        )
    return [(rows, ZoneInfo("UTC") if in_utc else site.timezone) for rows, in_utc in tables]


def _texts(path: Path, temp: TempFolder) -> Iterator[tuple[str, Path]]:
    for file in Unpacker(temp, IngestReport()).plain_files(path):
        if file.path.stat().st_size > MAX_BYTES:
            raise InputError(f"{file.name} has more than {MAX_BYTES // 2**20} MB. Is it the file of findings?")
        if file.kind in WORKBOOKS:
            from firedamp_ingest.files.workbook import sheets_as_text  # a slow import that text does not need

            yield from sheets_as_text(file, None, temp)
        elif file.kind == "text":
            yield file.name, as_utf8(file, None, temp)[0]


def _table(name: str, path: Path) -> tuple[list[_Row], bool] | None:
    """Also gives whether the titles say UTC."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = [line.replace("\0", "") for line in file]
    for above, line in enumerate(islice(lines, HEADER_WITHIN_LINES)):
        for separator in SEPARATORS:
            written = [_as_code(cell) for cell in line.split(separator)]
            titles = [title.removesuffix("_utc") for title in written]
            if not set(_NEEDED) <= set(titles):
                continue
            if twice := [title for title in (*_NEEDED, "status") if titles.count(title) > 1]:
                raise InputError(f"{name} has more than one column called {twice[0]}.")
            return list(_rows(name, lines, above + 1, separator, titles)), "start_utc" in written
    return None


def _rows(name: str, lines: Sequence[str], first: int, separator: str, titles: Sequence[str]) -> Iterator[_Row]:
    """What was done may run over several lines."""
    reader, line = csv.reader(lines[first:], delimiter=separator, skipinitialspace=True, strict=True), first + 1
    try:
        for cells in reader:
            # An apostrophe is what keeps a spreadsheet from reading a cell as a formula.
            own = dict(zip(titles, (cell.strip().removeprefix("'") for cell in cells), strict=False))
            is_header = _as_code(own.get("cause", "")) == "cause"
            if sum(map(bool, own.values())) > 2 and not is_header and not cells[0].startswith(COMMENT_MARKS):
                yield _Row(f"{name}, line {line}", line, dict.fromkeys(titles, "") | own)
            line = first + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{name}, line {line}: this row cannot be read ({error}). Check its quotes.") from error


def _as_code(text: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", normalize(text)))


def _word(row: _Row, title: str, allowed: Sequence[_Word]) -> _Word:
    for word in allowed:
        if word == _as_code(row.cells[title]):
            return word
    raise InputError(f"{row.place}: the {title} is '{row.cells[title][:60]}'. Write one of {', '.join(allowed)}.")


def _cause(row: _Row) -> FindingCause | None:
    """A copy of the register may have a cause in only some rows."""
    return _word(row, "cause", FINDING_CAUSES) if row.cells["cause"] else None


def _refuse_contradictions(rows: Sequence[_Row]) -> None:
    """An export holds only current findings, but two exports that were joined can hold a corrected one too."""
    first: dict[str, _Row] = {}
    for row in filter(lambda row: row.cells.get("exceedance_id"), rows):
        earlier = first.setdefault(row.cells["exceedance_id"], row)
        if any(earlier.cells.get(title) != row.cells.get(title) for title in ("cause", "status")):
            raise InputError(f"{row.place}: line {earlier.line} has another finding of this exceedance. Keep one.")


def _check_site(row: _Row, site: Site) -> None:
    """A spreadsheet may have rewritten a name that is a number."""
    named = row.cells.get("site")
    is_ours = row.cells.get("exceedance_id", "").startswith(f"{site.site}-") and not (named or "").strip("0123456789")
    if named and normalize(named) != normalize(site.site) and not is_ours:
        raise InputError(f"{row.place}: this is a finding of the site '{named[:60]}', not of {site.site}.")


def _sensor(row: _Row, site: Site, names: SensorNames) -> str | None:
    """A spreadsheet turns a tag such as 007 or 1-2 into a number or a date, but leaves the id alone."""
    if match := names.match(row.cells["sensor"]):
        return site.names[match[0]]
    parts = _EXCEEDANCE_ID.fullmatch(row.cells.get("exceedance_id", ""))
    name = parts["whose"].removeprefix(f"{site.site}-") if parts else None
    return name if name in site.sensors else None


def _spans(rows: Sequence[_Row], zone: ZoneInfo, stated: DateOrder | None) -> list[tuple[int, int, int]]:
    """Each row's start, end and rounding. Day and month are in the order that fits every row."""
    if not rows:
        return []
    fitting, first_error = {}, None
    for order in dict.fromkeys(filter(None, (stated, *get_args(DateOrder)))):
        try:
            starts, ends = (_times_ms(rows, title, order, zone) for title in ("start", "end"))
            fitting[order] = list(map(_span, rows, starts, ends))
        except InputError as error:
            first_error = first_error or error
    if first_error and not fitting:
        raise first_error
    spans, *others = fitting.values()
    differing = [row for other in others for row, one, two in zip(rows, spans, other, strict=True) if one != two]
    if differing and stated not in fitting:
        raise InputError(
            f"{differing[0].place}: the date in '{differing[0].cells['start']}' can be read in more than one way. "
            "Write dates as 2024-01-31, or give --date-order."
        )
    return spans


def _times_ms(rows: Sequence[_Row], title: str, order: DateOrder, zone: ZoneInfo) -> list[int]:
    cells = pl.DataFrame({title: [row.cells[title] for row in rows]})
    columns = TimeColumns("epoch" if cells[title].str.contains(EPOCH).all() else "spelled", (title,))
    times = to_utc(read_times(cells, columns, order), zone).select("early", "late").rows()
    for row, (early_ms, late_ms) in zip(rows, times, strict=True):
        text = row.cells[title][:60]
        if early_ms is None or (columns.kind == "spelled" and not re.search(r"\d[:时]\d|\d{6}|\s\d+\.\d", text)):
            raise InputError(f"{row.place}: the {title} is '{text}'. Write a time such as 2024-01-31T14:05:00Z.")
        if early_ms != late_ms:
            raise InputError(f"{row.place}: the clocks showed '{text}' twice. Add its offset, such as +01:00.")
    return [early_ms for early_ms, _ in times]


def _span(row: _Row, start_ms: int, end_ms: int) -> tuple[int, int, int]:
    """A spreadsheet may have dropped fractions of a second, or the seconds too."""
    step_ms = MINUTE_MS if _WITHOUT_SECONDS.search(row.cells["end"]) else 1000
    start_ms, end_ms = start_ms // 1000 * 1000, end_ms // 1000 * 1000
    if parts := _EXCEEDANCE_ID.fullmatch(row.cells.get("exceedance_id", "")):
        began = parts["start"]
        began_ms = _stamp_ms(began)
        if began_ms is None or abs(began_ms - start_ms) > step_ms:
            raise InputError(
                f"{row.place}: the start is '{row.cells['start']}', but the exceedance_id says {began}Z. "
                "Export the findings again."
            )
        start_ms = began_ms
    if end_ms + step_ms <= start_ms:
        raise InputError(f"{row.place}: the end, '{row.cells['end']}', is before the start.")
    return start_ms, end_ms, step_ms - 1


def _stamp_ms(stamp: str) -> int | None:
    try:
        return epoch_ms(datetime.strptime(stamp, "%Y%m%dT%H%M%S").replace(tzinfo=UTC))
    except ValueError:
        return None
