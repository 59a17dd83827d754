"""Long series by name, kept on disk so that only those in use take memory."""

from pathlib import Path
from typing import Any

import numpy as np

Series = np.ndarray[Any, Any]


class DiskSeries:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._files: dict[str, tuple[Path, np.dtype[Any]]] = {}

    def append(self, name: str, values: Series) -> None:
        path, _ = self._files.setdefault(name, (self._folder / f"series-{len(self._files)}", values.dtype))
        with path.open("ab") as file:
            file.write(values.tobytes())

    def __getitem__(self, name: str) -> Series:
        return np.fromfile(*self._files[name])
