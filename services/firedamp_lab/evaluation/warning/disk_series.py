"""Long series by name. They stay on disk and are read in chunks, so memory does not grow with their length."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from firedamp.schemas.base import Ints

Series = np.ndarray[Any, Any]  # time is its first axis
Source = Callable[[int, int], Series]  # gives a series from one index up to another

CHUNK_LENGTH = 262_144


def chunk_bounds(start: int, end: int) -> Iterator[tuple[int, int]]:
    for first in range(start, end, CHUNK_LENGTH):
        yield first, min(first + CHUNK_LENGTH, end)


class DiskSeries:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._files: dict[str, tuple[Path, Series]] = {}  # each with an empty series of its type and shape
        self._lengths: dict[str, int] = {}

    def append(self, name: str, values: Series) -> None:
        path, _ = self._files.setdefault(name, (self._folder / f"series-{len(self._files)}", values[:0].copy()))
        with path.open("ab" if self.length(name) else "wb") as file:
            file.write(values.tobytes())
        self._lengths[name] = self.length(name) + len(values)

    def write(self, name: str, chunks: Iterable[Series]) -> Source:
        """In place of any series of that name."""
        self._lengths[name] = 0
        for chunk in chunks:
            self.append(name, chunk)
        return self.source(name)

    def length(self, name: str) -> int:
        return self._lengths.get(name, 0)

    def read(self, name: str, start: int, end: int) -> Series:
        path, empty = self._files[name]
        width, count = prod(empty.shape[1:]), min(end, self.length(name)) - start
        values = np.fromfile(path, empty.dtype, count * width, offset=start * width * empty.itemsize)
        return values.reshape(count, *empty.shape[1:])

    def item(self, name: str, index: int) -> Any:
        return self.read(name, index, index + 1)[0]

    def source(self, name: str) -> Source:
        return partial(self.read, name)

    def chunks(self, name: str) -> Iterator[Series]:
        return (self.read(name, *bounds) for bounds in chunk_bounds(0, self.length(name)))

    def count_before(self, name: str, times_ms: Ints) -> Ints:
        """Where each time belongs in a series of rising times."""
        counts = np.zeros(len(times_ms), np.int64)
        for chunk in self.chunks(name):
            counts += chunk.searchsorted(times_ms)
        return counts
