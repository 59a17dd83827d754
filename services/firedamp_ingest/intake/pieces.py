"""What every source does with the readings that it has collected."""

from typing import Any

import numpy as np

from firedamp.schemas.base import Codes, Floats, Ints
from firedamp.schemas.ingest import Received, Sender
from firedamp.series.limits import LimitTable
from firedamp.series.quality import LARGEST, judge
from firedamp.site import Site
from firedamp_ingest.cells import is_increasing, merge

MAX_PIECE_CELLS = 20_000  # keeps a message under Kafka's default limit of 1 MB
UNNAMED = Sender()


def as_number(value: Any) -> float | None:
    """None if it is neither a number, a truth value nor the text of a number."""
    try:
        return float(value.lstrip(" <>≤≥") if isinstance(value, str) else value)  # a meter off its scale says >5
    except (TypeError, ValueError, OverflowError):
        return None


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

    A value is NaN where there is none, and `quality` is the source's own word. The stage judges them.
    `unknown_sensors` are names that were sent too and that the site file lacks. They go on even without a frame.
    """
    values = values.clip(-LARGEST, LARGEST)  # JSON has no infinity, and LARGEST is a fault value too
    _undo_widening(values)
    if not is_increasing(times_ms):  # or one piece could make the next one late
        frames = merge([judge(site, times_ms, values, quality)], LimitTable.of_all(site))
        times_ms, values, quality = frames.times_ms, frames.values, frames.quality
    size = MAX_PIECE_CELLS // len(site.names)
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


def _undo_widening(values: Floats) -> None:
    """Controllers keep 1.3 as a float32, which is 1.29999995 as a double and would not reach a limit of 1.3."""
    narrow = values.astype(np.float32)
    widened = (narrow == values) & (values.round(6) != values)
    if widened.any():
        distinct, places = np.unique(narrow[widened], return_inverse=True)
        values[widened] = distinct.astype(str).astype(float)[places]
