"""Judging readings against the site file, the same way for every source."""

from functools import lru_cache

import numpy as np

from firedamp.schemas.base import Codes, Floats, Ints
from firedamp.schemas.frames import Frames, Quality
from firedamp.site import Site

LARGEST = 1e30  # monitoring systems write the largest float32 for "no value"


def judge(site: Site, times_ms: Ints, values: Floats, reported: Codes | None = None) -> Frames:
    """Frames from values with a row per sensor of the site. `reported` is the source's own word, kept where worse."""
    low, high = _bounds(site.valid_ranges)
    quality = np.zeros(values.shape, np.int8) if reported is None else reported.astype(np.int8)
    suspect = ~((values >= low) & (values <= high))
    if suspect.any():
        odd, said = values[suspect], quality[suspect]
        absurd = np.abs(odd) >= LARGEST
        no_value = np.where(absurd | (said == Quality.UNREADABLE), Quality.UNREADABLE, Quality.MISSING)
        no_value[said == Quality.BAD] = Quality.UNREADABLE
        quality[suspect] = np.where(absurd | np.isnan(odd), no_value, Quality.OUT_OF_RANGE)
        if absurd.any():
            values = np.where(np.abs(values) >= LARGEST, np.nan, values)
    return Frames(times_ms=times_ms, sensors=site.names, values=values, quality=quality)


@lru_cache(maxsize=1024)
def _bounds(valid_ranges: tuple[tuple[float, ...], ...]) -> tuple[Floats, Floats]:
    """The lowest and highest good value of each sensor, as columns. A live site asks for them with every frame."""
    largest_good = np.nextafter(LARGEST, 0)
    low, high = np.clip(valid_ranges, -largest_good, largest_good)[:, :, None]
    return low, high
