"""Judging numbers against the site file."""

from functools import lru_cache

import numpy as np

from firedamp.schemas.base import Codes, Floats, Ints
from firedamp.schemas.frames import Frames, Quality
from firedamp.site import Site
from firedamp_ingest.cleaning.numbers import undo_widening

LARGEST = 1e30  # monitoring systems write the largest float32 for "no value"


def clean_frames(site: Site, times_ms: Ints, values: Floats, reported: Codes | None = None) -> Frames:
    """Frames from values with a row per sensor of the site. `reported` is the source's own word, kept where worse."""
    values, quality = _clean(values, reported, _bounds(site.valid_ranges)[:, :, None])
    return Frames(times_ms=times_ms, sensors=site.names, values=values, quality=quality)


def clean_cells(site: Site, rows: Ints, values: Floats, reported: Codes | None = None) -> tuple[Floats, Codes]:
    """The same for single readings. `rows` says whose each is, by the sensor's row in the site."""
    return _clean(values, reported, _bounds(site.valid_ranges)[:, rows])


def _clean(values: Floats, reported: Codes | None, bounds: Floats) -> tuple[Floats, Codes]:
    low, high, fault_codes_above = bounds
    values = undo_widening(values)
    quality = np.zeros(values.shape, np.int8) if reported is None else reported.astype(np.int8)
    suspect = ~((values >= low) & (values <= high))
    if suspect.any():
        odd, status = values[suspect], quality[suspect]
        is_fault_code = (odd <= -LARGEST) | (odd > np.broadcast_to(fault_codes_above, values.shape)[suspect])
        has_failed = is_fault_code | (status == Quality.UNREADABLE) | (status == Quality.BAD)
        no_value = np.where(has_failed, Quality.UNREADABLE, Quality.MISSING)
        quality[suspect] = np.where(is_fault_code | np.isnan(odd), no_value, Quality.OUT_OF_RANGE)
        if is_fault_code.any():
            values = values.copy()
            values[suspect] = np.where(is_fault_code, np.nan, odd)
    return values, quality


@lru_cache(maxsize=1024)
def _bounds(valid_ranges: tuple[tuple[float, ...], ...]) -> Floats:
    """`Site.valid_ranges` as an array. A live site asks for them with every frame."""
    largest_good = np.nextafter(LARGEST, 0)
    bounds: Floats = np.clip(valid_ranges, -largest_good, largest_good)
    bounds[1] = bounds[1:].min(axis=0)
    return bounds
