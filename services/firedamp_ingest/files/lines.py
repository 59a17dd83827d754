"""A chunk of delimited text in which each line is one row, so that a broken line cannot harm the next."""

from itertools import pairwise
from typing import Any

import numpy as np

from firedamp.schemas.base import Flags, Ints

MAX_LINES_IN_A_CELL = 20

_LINE_FEED, _RETURN, _QUOTE = b'\n\r"'
_SAFE_SEPARATOR = "\x1f"


class Lines:
    """Quotes are taken out. The text starts with the line feed before its first row: polars would take some
    first bytes for a compressed file."""

    def __init__(self, text: bytes, separator: str, width: int) -> None:
        self.text = text if text.endswith(b"\n") else text + b"\n"
        self.separator = separator
        self._feeds = np.flatnonzero(self._bytes == _LINE_FEED)
        self.longest = int(np.diff(self._feeds).max(initial=0))
        if b'"' in text:
            self._unquote(width)

    def __len__(self) -> int:
        return len(self._feeds) - 1

    @property
    def _bytes(self) -> np.ndarray[Any, np.dtype[np.uint8]]:
        return np.frombuffer(self.text, np.uint8)

    def count(self, character: str) -> int:
        return int(np.count_nonzero(self._bytes == ord(character)))

    def cell_counts(self) -> Ints:
        separators = (self._bytes == ord(self.separator)).view(np.uint8)
        total = np.count_nonzero(separators)
        # The smaller the sums, the faster by far. Their total shows whether any overflowed.
        for dtype in (np.uint8, np.uint16, np.uint32):
            counts: Ints = np.add.reduceat(separators, self._feeds[:-1], dtype=dtype).astype(np.int64)
            if counts.sum() == total:
                break
        return counts + 1

    def empty_cells(self) -> int:
        breaks = self._breaks()
        return int(np.count_nonzero(breaks[:-1] & (breaks[1:] | (self._bytes[1:] == _RETURN))))

    def _breaks(self) -> Flags:
        breaks: Flags = (self._bytes == ord(self.separator)) | (self._bytes == _LINE_FEED)
        return breaks

    def _unquote(self, width: int) -> None:
        quotes = np.flatnonzero(self._bytes == _QUOTE)
        if np.logical_or.reduceat(self._breaks(), quotes)[::2].any():
            text = self._pair_quotes(quotes, width)
            view = np.frombuffer(text, np.uint8)
            quotes = np.flatnonzero(view == _QUOTE)
            outside = np.repeat(np.arange(len(quotes) + 1) % 2 == 0, np.diff(quotes, prepend=0, append=len(text)))
            view[outside & (view == ord(self.separator))] = ord(_SAFE_SEPARATOR)
            self.text, self.separator = bytes(text), _SAFE_SEPARATOR
        self.text = self.text.replace(b'"', b"")
        self._feeds = np.flatnonzero(self._bytes == _LINE_FEED)

    def _pair_quotes(self, quotes: Ints, width: int) -> bytearray:
        """Leave an even number of quotes in each line, and as many lines as before."""
        text = bytearray(self.text)
        unpaired = np.flatnonzero(np.diff(np.searchsorted(quotes, self._feeds)) % 2).tolist()
        joined = -1
        for first, last in pairwise([*unpaired, len(self) + MAX_LINES_IN_A_CELL]):
            if first == joined:
                continue
            start = self._feeds[first] + 1
            record = text[start : self._feeds[last + 1]] if last - first < MAX_LINES_IN_A_CELL else b""
            if record and record.count(self.separator.encode()) < 2 * (width - 1):  # one row, with a remark in it
                text[start : start + len(record)] = record.replace(b"\n", b"") + b"\n" * (last - first)
                joined = last
            else:
                line = slice(start, self._feeds[first + 1])
                text[line] = text[line].replace(b'"', b"'")
        return text
