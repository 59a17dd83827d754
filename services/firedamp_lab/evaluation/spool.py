"""An export's frames, kept on disk, so that the export is parsed once however often it is gone through."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import polars as pl

from firedamp.schemas.blocks import take
from firedamp.schemas.frames import Frames

_CELLS_AT_ONCE = 500_000  # several stages work side by side, and each keeps arrays of its last block


class FrameSpool:
    def __init__(self, blocks: Iterable[Frames], folder: Path) -> None:
        self._folder, self._count = folder, 0
        for frames in blocks:
            self._sensors, size = frames.sensors, max(_CELLS_AT_ONCE // len(frames.sensors), 1)
            for start in range(0, len(frames), size):
                part = take(frames, slice(start, start + size))
                cells = {"values": part.values.ravel(), "quality": part.quality.ravel()}
                pl.DataFrame(cells).write_ipc(self._path(self._count, "cells"), compression="zstd")
                pl.DataFrame({"times_ms": part.times_ms}).write_ipc(self._path(self._count, "times"))
                self._count += 1

    def blocks(self) -> Iterator[Frames]:
        for index in range(self._count):
            (times_ms,), (values, quality) = (
                [column.to_numpy(writable=True) for column in pl.read_ipc(self._path(index, kind).read_bytes())]
                for kind in ("times", "cells")
            )
            shape = len(self._sensors), len(times_ms)
            yield Frames(
                times_ms=times_ms, sensors=self._sensors, values=values.reshape(shape), quality=quality.reshape(shape)
            )

    def _path(self, index: int, kind: str) -> Path:
        return self._folder / f"{kind}-{index}"
