"""What every source does with the readings that it has collected."""

from typing import Any

import numpy as np

from firedamp.schemas.base import Codes, Floats, Ints
from firedamp.schemas.ingest import Received
from firedamp.series.limits import LimitTable
from firedamp.series.quality import judge
from firedamp.site import Site
from firedamp_ingest.cells import merge

MAX_PIECE_CELLS = 20_000  # keeps a message under Kafka's default limit of 1 MB


def as_number(value: Any) -> float | None:
    """None if it is neither a number, a truth value nor the text of a number."""
    try:
        return float(value.lstrip(" <>≤≥") if isinstance(value, str) else value)  # a meter off its scale says >5
    except (TypeError, ValueError, OverflowError):
        return None


def pieces(
    site: Site, times_ms: Ints, values: Floats, quality: Codes, received_ms: int, backfill: bool = False
) -> list[Received]:
    """Messages for the ingest stage, from arrays with a row for each of the site's sensors.

    They are put in order before they are cut, or one piece could make the next one late.
    """
    frames = judge(site, times_ms, _as_written(values), quality)
    if len(frames) > 1:  # a table of limits costs more than all else here
        frames = merge([frames], LimitTable.of_all(site))
    size = MAX_PIECE_CELLS // len(site.names)
    return [
        Received(
            times_ms=frames.times_ms[start : start + size],
            sensors=site.names,
            values=frames.values[:, start : start + size],
            quality=frames.quality[:, start : start + size],
            received_ms=received_ms,
            backfill=backfill,
        )
        for start in range(0, len(frames), size)
    ]


def _as_written(values: Floats) -> Floats:
    """Controllers keep 1.3 as a float32, which is 1.29999995 as a double and would not reach a limit of 1.3."""
    with np.errstate(over="ignore", invalid="ignore"):
        narrow = values.astype(np.float32)
        widened = (narrow == values) & (values.round(6) != values)
    if widened.any():
        distinct, places = np.unique(narrow[widened], return_inverse=True)
        values = values.copy()
        values[widened] = distinct.astype(str).astype(float)[places]
    return values
