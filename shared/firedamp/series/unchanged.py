"""Sensors that send only changes. While their source is alive, no reading means the same reading."""

import msgspec
import numpy as np

from firedamp.schemas.frames import Frames, Quality
from firedamp.series.arrays import latest_ms
from firedamp.site import Site


class Unchanged(msgspec.Struct):
    last: dict[str, tuple[float, int]] = msgspec.field(default_factory=dict)  # value and quality, by sensor
    sent_ms: dict[str, int] = msgspec.field(default_factory=dict)  # of those that hold only for a stated time

    def repeat(self, site: Site, frames: Frames) -> Frames:
        if not site.changes_only:
            return frames
        rows = np.array([site.rows[name] for name in site.changes_only])
        last = np.array([self.last.get(name, (np.nan, Quality.MISSING.value)) for name in site.changes_only])
        values, quality = frames.values.copy(), frames.quality.copy()
        sent = quality[rows] != Quality.MISSING.value
        carried = ~sent[:, 0]
        values[rows[carried], 0], quality[rows[carried], 0] = last[carried].T
        sent[:, 0] = True

        # With the first column filled, the rows can be laid end to end, and each reading repeated up to the next.
        starts = np.flatnonzero(sent)
        lengths = np.append(starts[1:], sent.size) - starts
        for array in (values, quality):
            array[rows] = array[rows].take(starts).repeat(lengths).reshape(sent.shape)
        latest = zip(values[rows, -1].tolist(), quality[rows, -1].tolist(), strict=True)
        self.last.update(zip(site.changes_only, latest, strict=True))
        for name in site.changes_only:
            if holds_for_ms := site.holds_for_ms(name):
                row, times_ms = site.rows[name], frames.times_ms
                sent_ms = self.sent_ms.get(name, int(times_ms[0]))
                since_ms = latest_ms(times_ms, frames.quality[row] != Quality.MISSING.value, sent_ms)
                lapsed, self.sent_ms[name] = times_ms - since_ms > holds_for_ms, int(since_ms[-1])
                values[row, lapsed], quality[row, lapsed] = np.nan, Quality.MISSING
        return msgspec.structs.replace(frames, values=values, quality=quality)
