"""What a workbook would take in memory, measured before it is opened. A sheet is held whole, with its empty cells."""

import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from xml.parsers import expat

import polars as pl

from firedamp.errors import InputError
from firedamp_ingest.files.archives import PlainFile

MAX_UNPACKED_BYTES = 512 * 2**20  # and as much again for the text of its cells
MAX_SHEET_CELLS = 10_000_000

_ADVICE = "Split it, or save it as CSV."
_ANY_CELL = r"[<:]c[\s/>]"
_USUAL_CELL = r'<c r="[A-Z]{1,3}\d{1,7}"( s="\d+")?( t="\w+")?/?>'


@dataclass
class _Size:
    name: str
    rows: int = 0
    columns: int = 0
    text_bytes: int = 0

    def check(self) -> None:
        if self.rows * self.columns > MAX_SHEET_CELLS:
            raise InputError(f"{self.name} has a sheet that spans more than {MAX_SHEET_CELLS:,} cells. {_ADVICE}")
        if self.text_bytes > MAX_UNPACKED_BYTES:
            raise InputError(f"{self.name} has a sheet with more than {MAX_UNPACKED_BYTES // 2**20} MB of text.")


def check_size(file: PlainFile) -> None:
    with zipfile.ZipFile(file.path) as archive:
        parts = archive.infolist()
        if sum(part.file_size for part in parts) > MAX_UNPACKED_BYTES:
            raise InputError(f"{file.name} unpacks to more than {MAX_UNPACKED_BYTES // 2**20} MB. {_ADVICE}")
        shared = [part for part in parts if part.filename.lower().endswith("sharedstrings.xml")]
        if len(shared) > 1:
            raise ValueError("it has two tables of shared strings")
        lengths = _string_lengths(_pieces(archive, shared[0])) if shared else []
        for part in parts:
            if not _is_surely_small(_Size(file.name), _pieces(archive, part), max(lengths, default=0)):
                _Walk(_Size(file.name), lengths).through(_pieces(archive, part))


def _pieces(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> Iterator[bytes]:
    """Cut after a tag, if one ends soon."""
    with archive.open(part) as xml:
        rest = b""
        while piece := xml.read(2**23):
            piece = rest + piece
            end = piece.rfind(b">", -200) + 1 or len(piece)
            yield piece[:end]
            rest = piece[end:]
        yield rest


def _is_surely_small(size: _Size, pieces: Iterator[bytes], longest_string: int) -> bool:
    """The quick way, for cells written as spreadsheet programs write them. It also passes what is no sheet."""
    is_sheet, usual, before = False, True, ""
    for piece in pieces:
        text = pl.Series([before + piece.decode("latin-1")])
        before = "" if piece.endswith(b">") else text[0][-8:]
        cells = text.str.extract_all(_USUAL_CELL)[0]
        is_sheet |= "sheetData" in text[0]
        usual &= len(cells) == text.str.count_matches(_ANY_CELL)[0]
        size.columns = max([size.columns, *map(_column_number, cells.str.extract(r"([A-Z]+)").unique())])
        size.rows = max(size.rows, cells.str.extract(r"(\d+)").cast(pl.Int64).max() or 0)
        size.text_bytes += longest_string * int(cells.str.contains('t="s"', literal=True).sum())
    small = size.rows * size.columns <= MAX_SHEET_CELLS and size.text_bytes <= MAX_UNPACKED_BYTES
    return not is_sheet or (usual and small)


@dataclass
class _Walk:
    """The exact way, cell by cell. One without an address follows the one before."""

    size: _Size
    lengths: list[int]
    row: int = 0
    column: int = 0
    string_number: list[str] | None = None

    def through(self, pieces: Iterator[bytes]) -> None:
        _parse(pieces, self._start, self._text, self._end)

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        address = attributes.get("r", "").upper()
        if tag == "row":
            self.row, self.column = int(address or self.row + 1), 0
        elif tag == "c":
            letters = address.rstrip("0123456789")
            self.column = _column_number(letters[:8]) or self.column + 1
            self.size.rows = max(self.size.rows, int(address[len(letters) :] or self.row), 1)
            self.size.columns = max(self.size.columns, self.column)
            self.string_number = [] if attributes.get("t") == "s" else None

    def _text(self, text: str) -> None:
        if self.string_number is not None:
            self.string_number.append(text)

    def _end(self, tag: str) -> None:
        if tag == "c":
            if self.string_number is not None:
                digits = "".join(self.string_number).strip()
                known = digits.isdecimal() and int(digits) < len(self.lengths)
                self.size.text_bytes += self.lengths[int(digits)] if known else max(self.lengths, default=0)
            self.string_number = None
            self.size.check()


def _string_lengths(pieces: Iterator[bytes]) -> list[int]:
    lengths = [0]

    def start(tag: str, attributes: dict[str, str]) -> None:
        if tag == "sst" and int(attributes.get("uniqueCount", 0)) > MAX_SHEET_CELLS:  # room is made for that many
            raise ValueError(f"it declares more than {MAX_SHEET_CELLS:,} different texts")

    def text(characters: str) -> None:
        lengths[-1] += len(characters.encode())

    _parse(pieces, start, text, lambda tag: lengths.append(0) if tag == "si" else None)
    return lengths


def _parse(
    pieces: Iterator[bytes],
    start: Callable[[str, dict[str, str]], None],
    text: Callable[[str], None],
    end: Callable[[str], None],
) -> None:
    parser = expat.ParserCreate()
    parser.StartElementHandler = lambda tag, attributes: start(tag.rpartition(":")[2], attributes)
    parser.CharacterDataHandler = text
    parser.EndElementHandler = lambda tag: end(tag.rpartition(":")[2])
    try:
        for piece in pieces:
            parser.Parse(piece)
    except expat.ExpatError as error:
        raise ValueError(f"its XML is damaged: {error}") from error


def _column_number(letters: str) -> int:
    return sum(26**place * (ord(letter) - ord("A") + 1) for place, letter in enumerate(reversed(letters)))
