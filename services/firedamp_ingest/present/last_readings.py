"""The last reading to arrive from each meter, and what a message adds to it."""

from typing import Any, ClassVar, NamedTuple

import numpy as np
from msgspec.structs import replace

from firedamp.schemas.base import LONG_AGO_MS, Codes, Flags, Floats, Ints
from firedamp.schemas.frames import Frames, Quality
from firedamp.series.arrays import last_true, latest_index
from firedamp_ingest.present.per_meter import PerMeter


class MeterUpdate(NamedTuple):
    """What a message says of each meter. Arrays have a row for each sensor and a column for each frame."""

    frames: Frames  # with the unchanged values of `changes_only` meters filled in
    # Delays are measured on the meter's own timeline: its timestamps while they run forward, and else arrivals.
    timeline_ms: Ints
    shown_ms: Ints  # the time that people are told


class Displaced(NamedTuple):
    value: float
    quality: int
    shown_ms: int
    offset_ms: int  # of the gateway's clock in the message that displaced it


class LastReadings(PerMeter):
    values: Floats
    quality: Codes
    shown_ms: Ints
    timeline_ms: Ints
    arrived_ms: Ints
    newest_ms: Ints  # of all its timestamps that were not in the future
    is_history: Flags  # it came in a backfill
    # What a `changes_only` meter read before a calm reading from the past took its place. That may be a straggler.
    displaced: dict[str, Displaced] = {}  # noqa: RUF012

    BLANK: ClassVar[dict[str, Any]] = {
        "values": np.nan,
        "quality": np.int8(Quality.MISSING),
        "shown_ms": LONG_AGO_MS,
        "timeline_ms": LONG_AGO_MS,
        "arrived_ms": LONG_AGO_MS,
        "newest_ms": LONG_AGO_MS,
        "is_history": False,
    }

    def take(self, sent: MeterUpdate, holding: Flags, holds_for_ms: Ints, arrived_ms: int | None) -> MeterUpdate:
        """Remember each meter's last cell, and fill in what the `holding` meters left out. History has no arrival."""
        frames, cells = sent.frames, sent.frames.quality != Quality.MISSING.value
        filled = self._filled(sent, cells, holding, holds_for_ms) if holding.any() else sent
        place = rows, _ = last_true(cells)
        self.values[rows], self.quality[rows] = frames.values[place], frames.quality[place]
        self.shown_ms[rows], self.timeline_ms[rows] = sent.shown_ms[place], sent.timeline_ms[place]
        self.arrived_ms[rows] = (
            np.maximum(self.arrived_ms[rows], self.shown_ms[rows]) if arrived_ms is None else arrived_ms
        )
        self.is_history[rows] = arrived_ms is None
        return filled

    def as_update(self, meters: Flags, timeline_ms: Ints, shown_ms: Ints) -> MeterUpdate:
        """The last readings of these meters again, as one frame."""
        values, quality = np.where(meters, self.values, np.nan), np.where(meters, self.quality, Quality.MISSING.value)
        frames = Frames(times_ms=shown_ms[:1], sensors=self.names, values=values[:, None], quality=quality[:, None])
        return MeterUpdate(frames, timeline_ms[:, None], shown_ms[:, None])

    def displace(self, row: int, offset_ms: int) -> None:
        before = Displaced(float(self.values[row]), int(self.quality[row]), int(self.shown_ms[row]), offset_ms)
        self.displaced.setdefault(self.names[row], before)

    def confirm(self, meters: Flags) -> None:
        """Forget what their readings have displaced."""
        self.displaced = {name: it for name, it in self.displaced.items() if not meters[self.names.index(name)]}

    def settle(self, meters: Flags, offset_ms: int, earlier_offsets_ms: Ints) -> None:
        """Their gateway has gone on. If its clock's offset is as it was, a reading from the past was a straggler."""
        for name, before in self.displaced.items():
            row = self.names.index(name)
            if meters[row] and abs(offset_ms - earlier_offsets_ms[row]) <= abs(offset_ms - before.offset_ms):
                self.values[row], self.quality[row], self.shown_ms[row], _ = before
        self.confirm(meters)

    def _filled(self, sent: MeterUpdate, cells: Flags, holding: Flags, holds_for_ms: Ints) -> MeterUpdate:
        latest = latest_index(cells) + 1  # in the rows below, which start with the reading from before

        def held(before: np.ndarray[Any, Any], array: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
            return np.take_along_axis(np.column_stack([before, array]), latest, axis=1)

        holds = holding[:, None] & (
            sent.timeline_ms - held(self.timeline_ms, sent.timeline_ms) <= holds_for_ms[:, None]
        )
        values = np.where(holds, held(self.values, sent.frames.values), sent.frames.values)
        quality = np.where(holds, held(self.quality, sent.frames.quality), sent.frames.quality)
        return sent._replace(frames=replace(sent.frames, values=values, quality=quality))
