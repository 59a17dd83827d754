"""The one shape in which frames and their statistics are cut, joined and stored."""

from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from typing import NamedTuple, Self

import msgspec
import numpy as np

from firedamp.schemas.base import Flags, Floats, Ints
from firedamp.schemas.frames import Frames, Quality
from firedamp.store.packing import compress, decompress

# Added to the quality of a value that was not sent, but repeats the last one of a sensor which sends only changes.
FORWARD_FILLED = 0.5

_PACKED = msgspec.msgpack.Decoder(tuple[tuple[str, ...], int, memoryview, memoryview])


class SeriesBlock(NamedTuple):
    """Layers of numbers by sensor and time; NaN is nothing. Frames have two layers, value and quality."""

    sensors: tuple[str, ...]
    times_ms: Ints
    cells: Floats  # (layers, sensors, times)

    @classmethod
    def empty(cls, layers: int, sensors: tuple[str, ...] = ()) -> "SeriesBlock":
        return cls(sensors, np.empty(0, np.int64), np.empty((layers, len(sensors), 0)))

    @classmethod
    def of(cls, frames: Frames) -> Self:
        quality = np.where(frames.quality == Quality.MISSING.value, np.nan, frames.quality)
        return cls(frames.sensors, frames.times_ms, np.array([frames.values, quality]))

    def frames(self) -> Frames:
        """As they were sent."""
        values = np.where(self.sent, self.cells[0], np.nan)
        codes = np.where(self.sent, self.cells[1], Quality.MISSING.value).astype(np.int8)
        return Frames(times_ms=self.times_ms, sensors=self.sensors, values=values, quality=codes)

    @property
    def sent(self) -> Flags:
        quality = self.cells[1]
        return quality == np.floor(quality)  # type: ignore[no-any-return]

    def pack(self) -> bytes:
        arrays = self.times_ms.astype("<i8", copy=False).tobytes(), self.cells.astype("<f8", copy=False).tobytes()
        return compress(msgspec.msgpack.encode((self.sensors, len(self.cells), *arrays)))

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        sensors, layers, times, cells = _PACKED.decode(decompress(packed))
        times_ms = np.frombuffer(times, "<i8")
        return cls(sensors, times_ms, np.frombuffer(cells, "<f8").reshape(layers, len(sensors), len(times_ms)))

    def take(self, columns: slice | Ints | Flags) -> "SeriesBlock":
        return SeriesBlock(self.sensors, self.times_ms[columns], self.cells[..., columns])

    def between(self, start_ms: int, end_ms: int) -> "SeriesBlock":
        return self.take(slice(*self.times_ms.searchsorted([start_ms, end_ms])))

    def only(self, sensors: tuple[str, ...]) -> "SeriesBlock":
        """With these rows, in this order. A sensor that the block lacks has nothing."""
        if sensors == self.sensors:
            return self
        own = {name: row for row, name in enumerate(self.sensors)}
        rows = np.array([own.get(name, -1) for name in sensors], int)
        cells = np.full((len(self.cells), len(sensors), len(self.times_ms)), np.nan)
        cells[:, rows >= 0] = self.cells[:, rows[rows >= 0]]
        return SeriesBlock(sensors, self.times_ms, cells)

    def pages(self, span_ms: int) -> Iterator[tuple[int, "SeriesBlock"]]:
        numbers = self.times_ms // span_ms
        for first, end in pairwise([*run_starts(numbers).tolist(), len(numbers)]):
            yield int(numbers[first]) * span_ms, self.take(slice(first, end))


def concatenate(blocks: Sequence[SeriesBlock]) -> SeriesBlock:
    """Side by side, with a row for every sensor that any of them has."""
    if len(blocks) == 1:
        return blocks[0]
    sensors = all_sensors(blocks)
    cells = np.concatenate([block.only(sensors).cells for block in blocks], axis=-1)
    return SeriesBlock(sensors, np.concatenate([block.times_ms for block in blocks]), cells)


def all_sensors(blocks: Sequence[SeriesBlock]) -> tuple[str, ...]:
    first, *others = dict.fromkeys(block.sensors for block in blocks)
    return tuple(dict.fromkeys(chain(first, *others))) if others else first


def run_starts(keys: Ints) -> Ints:
    """Where each run of equal keys begins."""
    is_start = np.ones(len(keys), bool)
    is_start[1:] = keys[1:] != keys[:-1]
    return is_start.nonzero()[0]


def repeat_over_runs(per_run: Floats, starts: Ints, length: int) -> Floats:
    """Each run's column, repeated over the run."""
    return np.repeat(per_run, np.diff(starts, append=length), axis=-1)
