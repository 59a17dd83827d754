"""Cutting the readings that a source has collected into messages for the ingest stage."""

import numpy as np

from firedamp.schemas.base import Codes, Floats, Ints
from firedamp.schemas.blocks import take
from firedamp.schemas.frames import Frames, Quality
from firedamp.schemas.ingest import Received, Sender
from firedamp.series.arrays import last_true
from firedamp.series.limits import LimitTable
from firedamp.site import Site
from firedamp_ingest.cleaning.duplicates import is_increasing, merge_frames
from firedamp_ingest.cleaning.quality import LARGEST, clean_frames

MAX_PIECE_CELLS = 20_000  # keeps a message under Kafka's default limit of 1 MB
UNNAMED = Sender()


def pieces(
    site: Site,
    times_ms: Ints,
    values: Floats,
    quality: Codes,
    received_ms: int,
    backfill: bool = False,
    sender: Sender = UNNAMED,
    unknown_sensors: tuple[str, ...] = (),
) -> list[Received]:
    """Messages for the ingest stage, from arrays with a row for each of the site's sensors and a column for each time.

    A value is NaN where there is none, and `quality` is the source's own word. The stage cleans them.
    `unknown_sensors` are names that were sent too and that the site file lacks. They go on even without a frame.
    """
    values = values.clip(-LARGEST, LARGEST)  # JSON has no infinity, and LARGEST is a fault value too
    size = MAX_PIECE_CELLS // len(site.names)
    if not is_increasing(times_ms):  # or one piece could make the next one late
        sent = clean_frames(site, times_ms, values, quality)
        merged = merge_frames([sent], LimitTable.of_all(site))
        parts = [merged, *([] if backfill else _last_readings(sent, merged))]
        about = received_ms, backfill, sender, unknown_sensors
        return [piece for it in parts for piece in pieces(site, it.times_ms, it.values, it.quality, *about)]
    return [
        Received(
            times_ms=times_ms[start : start + size],
            sensors=site.names,
            values=values[:, start : start + size],
            quality=quality[:, start : start + size],
            received_ms=received_ms,
            backfill=backfill,
            sender=sender,
            unknown_sensors=unknown_sensors,
        )
        for start in range(0, len(times_ms) or bool(unknown_sensors), size)
    ]


def _last_readings(sent: Frames, merged: Frames) -> list[Frames]:
    """Under a clock that stands still, the worst reading of a batch takes its time, but the last is the present."""
    rows, last = last_true((sent.quality != Quality.MISSING.value) & (sent.times_ms == merged.times_ms[-1]))
    frame = take(merged, np.array([-1]))
    frame.values[rows, 0], frame.quality[rows, 0] = sent.values[rows, last], sent.quality[rows, last]
    return [] if np.array_equal(frame.values, merged.values[:, -1:], equal_nan=True) else [frame]
