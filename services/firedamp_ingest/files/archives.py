"""From a path to plain files: folders are walked, and archives are unpacked within limits."""

import bz2
import gzip
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

from firedamp.errors import InputError
from firedamp.ingest_report import IngestReport
from firedamp.translation import N_
from firedamp.zstandard import zstd

MAX_FILES = 20_000
MAX_NESTING = 3  # a .tar.gz is two
MAX_EXPANSION = 500  # readings shrink about 10 to 50 times
ALWAYS_ALLOWED_BYTES = 64 * 2**20

WORKBOOKS = ("xlsx", "xls", "ods")

_SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh\d",
    "xz": rb"\xfd7zXZ",
    "zstd": rb"\x28\xb5\x2f\xfd",
    "zip": rb"PK(\x03\x04|\x05\x06)",
    "tar": rb"(?s).{257}ustar[\x00 ]",
    "parquet": rb"PAR1",
    "xls": rb"\xd0\xcf\x11\xe0",
    "a 7z or RAR archive": rb"7z\xbc\xaf|Rar!\x1a",
}
_DECOMPRESSORS: dict[str, Callable[[Path], Any]] = {
    "gzip": gzip.open,
    "bzip2": bz2.open,
    "xz": lzma.open,
    "zstd": zstd.open,
}
# zipfile raises the last two for passwords, unknown methods and undecodable names.
DAMAGE = (
    *(OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError, tarfile.TarError, zipfile.BadZipFile),
    *(RuntimeError, ValueError),
)
NOT_DATA = re.compile(
    r"(?i)\.(ya?ml|json|md|pdf|html?|xml|docx?|odt|pptx?|png|jpe?g|svg|ini|db|py|exe|lnk|graphml)$"
    # Firedamp's own results
    r"|(^|/)((exceedances|events|edges|paths|problems|causes|advisories|outlook|outlook-targets)\.csv"
    r"|(missed-events|false-warnings|paper-(table-\d+|path-depth)|shift-test|outlook-(scores|reliability))\.csv"
    r"|([^/]*-)?findings\.csv|(risk|forecasts|derived)\.parquet|review\.xlsx)$"
)


class PlainFile(NamedTuple):
    name: str  # as the user knows it
    path: Path
    kind: str  # text, parquet or one of WORKBOOKS


class TempFolder:
    """Names for files in a temporary folder. None comes from an archive, so no member can land outside it."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._numbers = folder, count()

    def new_path(self) -> Path:
        return self._folder / str(next(self._numbers))


class Unpacker:
    def __init__(self, temp: TempFolder, report: IngestReport) -> None:
        self._temp, self._report = temp, report
        self._files_seen = 0
        self._bytes_left = ALWAYS_ALLOWED_BYTES

    def plain_files(self, path: Path) -> Iterator[PlainFile]:
        if not (path.is_dir() or path.is_file()):
            raise InputError(f"{path} is not a file or a folder.")
        for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
            name = path.name if file == path else file.relative_to(path).as_posix()
            if file == path or (file.is_file() and self._may_hold_readings(name)):
                self._bytes_left += MAX_EXPANSION * file.stat().st_size
                yield from self._unpack(name, file, depth=0)

    def _may_hold_readings(self, name: str) -> bool:
        self._files_seen += 1
        if self._files_seen > MAX_FILES:
            raise InputError(f"The export holds more than {MAX_FILES:,} files.")
        if any(part != ".." and part.startswith((".", "~$", "__MACOSX")) for part in PurePosixPath(name).parts):
            return False
        if NOT_DATA.search(name):
            self._report.note(N_("%(file)s was left out: it is not a table of readings."), file=name)
            return False
        return True

    def _unpack(self, name: str, path: Path, depth: int) -> Iterator[PlainFile]:
        try:
            kind = kind_of(path)
            if kind in ("text", "parquet", *WORKBOOKS):
                yield PlainFile(name, path, kind)
                return
            if depth == MAX_NESTING:
                raise InputError(f"{name} is packed more than {MAX_NESTING} archives deep.")
            for member_name, member in self._members(name, path, kind):
                yield from self._unpack(member_name, self._copy(name, member), depth + 1)
        except DAMAGE as error:
            raise InputError(f"Cannot read {name}: {error}") from error

    def _members(self, name: str, path: Path, kind: str) -> Iterator[tuple[str, IO[bytes]]]:
        if kind in _DECOMPRESSORS:
            yield name, _DECOMPRESSORS[kind](path)
        elif kind == "zip":
            with zipfile.ZipFile(path) as archive:
                for entry in sorted(archive.infolist(), key=lambda entry: entry.filename):
                    if not entry.filename.endswith("/") and self._may_hold_readings(entry.filename):
                        yield f"{name}/{entry.filename}", archive.open(entry)
        elif kind == "tar":
            with tarfile.open(path, "r:", errors="replace") as tar:
                for item in tar:
                    if self._may_hold_readings(item.name) and item.isfile() and (member := tar.extractfile(item)):
                        yield f"{name}/{item.name}", member
        else:
            raise InputError(f"{name} is {kind}, which Firedamp does not read. Save it as CSV, xlsx or zip.")

    def _copy(self, name: str, member: IO[bytes]) -> Path:
        path = self._temp.new_path()
        with member, path.open("wb") as copy:
            while piece := member.read(2**20):
                self._bytes_left -= len(piece)
                if self._bytes_left < 0:
                    raise InputError(f"{name} unpacks to more than {MAX_EXPANSION} times its size. Unpack it first.")
                copy.write(piece)
        return path


def kind_of(path: Path) -> str:
    with path.open("rb") as file:
        start = file.read(512)
    kind = next((kind for kind, signature in _SIGNATURES.items() if re.match(signature, start)), "text")
    if kind == "zip":
        with zipfile.ZipFile(path) as archive:
            parts = set(archive.namelist())
        return "xlsx" if "xl/workbook.xml" in parts else "ods" if {"mimetype", "content.xml"} <= parts else kind
    return kind
