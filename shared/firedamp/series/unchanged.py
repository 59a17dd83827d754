"""Sensors that send only changes. While their source is alive, no reading means the same reading."""

import msgspec
import numpy as np

from firedamp.schemas.frames import Frames, Quality
from firedamp.series.arrays import latest_index
from firedamp.site import Site


class Unchanged(msgspec.Struct):
    last: dict[str, tuple[float, int]] = msgspec.field(default_factory=dict)  # value and quality, by sensor

    def repeat(self, site: Site, frames: Frames) -> Frames:
        if not site.changes_only:
            return frames
        values, quality = frames.values.copy(), frames.quality.copy()
        for name in site.changes_only:
            row = site.rows[name]
            last_value, last_quality = self.last.get(name, (np.nan, Quality.MISSING))
            latest = latest_index(quality[row] != Quality.MISSING)
            values[row] = np.append(values[row], last_value)[latest]
            quality[row] = np.append(quality[row], last_quality)[latest]
            self.last[name] = float(values[row, -1]), int(quality[row, -1])
        return msgspec.structs.replace(frames, values=values, quality=quality)
