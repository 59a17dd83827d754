"""Late or misdated news from sensors that send only changes.

Later stages hold such a sensor's last ordered value. If a change stayed a stray, they would go on holding the old one,
and clear an alarm while the gas stands.
"""

from typing import NamedTuple

import msgspec
import numpy as np

from firedamp.schemas.base import LONG_AGO_MS, Flags
from firedamp.schemas.frames import Frames, Quality
from firedamp.site import Site


class Cell(NamedTuple):
    row: int
    column: int


class Changes(msgspec.Struct):
    latest_ms: dict[str, int] = {}
    latest_future_ms: dict[str, int] = {}
    last_restated_ms: dict[str, int] = {}

    def note(self, site: Site, frames: Frames, future: Flags) -> list[Cell]:
        """Each such sensor's last reading, if it is newer than any before."""
        cells = []
        for name in site.changes_only:
            row = site.rows[name]
            sent = frames.quality[row] != Quality.MISSING.value
            for latest_ms, among in ((self.latest_ms, sent & ~future), (self.latest_future_ms, sent & future)):
                if len(columns := np.flatnonzero(among & (frames.times_ms > latest_ms.get(name, LONG_AGO_MS)))):
                    latest_ms[name] = int(frames.times_ms[columns[-1]])
                    cells.append(Cell(row, int(columns[-1])))
        return cells

    def standing(self, reading: Frames) -> list[Cell]:
        """The cells of one frame that are still such a sensor's present value."""
        return [
            Cell(row, 0)
            for row, name in enumerate(reading.sensors)
            if name in self.latest_ms
            and reading.quality[row, 0] != Quality.MISSING.value
            and reading.times_ms[0] >= self._last_ms(name)
        ]

    def restate(self, frames: Frames, cell: Cell, earliest_ms: int) -> Frames:
        """One reading again, at the first time that is still open and after the sensor's other changes."""
        name = frames.sensors[cell.row]
        at_ms = self.last_restated_ms[name] = max(earliest_ms, self._last_ms(name) + 1)
        shape, place = (len(frames.sensors), 1), (cell.row, 0)
        values, quality = np.full(shape, np.nan), np.full(shape, Quality.MISSING, np.int8)
        values[place], quality[place] = frames.values[cell], frames.quality[cell]
        return Frames(times_ms=np.array([at_ms]), sensors=frames.sensors, values=values, quality=quality)

    def _last_ms(self, name: str) -> int:
        return max(self.latest_ms.get(name, LONG_AGO_MS), self.last_restated_ms.get(name, LONG_AGO_MS))
