"""Values that come as text and are no plain number, such as "1,6" or "1.6 %". They are read as in a file."""

from collections.abc import Sequence

import numpy as np

from firedamp.schemas.base import Codes, Floats
from firedamp.schemas.frames import Quality
from firedamp.site import Site


def read_texts(site: Site, rows: Sequence[int], texts: Sequence[str]) -> tuple[Floats, Codes]:
    """Values and qualities. `rows` says whose reading each is. Many cost hardly more than one."""
    # Polars takes time and memory to import, which a site that sends plain numbers need not spend.
    import polars as pl

    from firedamp_ingest.files.numbers import Marks, read_numbers

    def read(decimal_marks: str) -> Floats:
        numbers = read_numbers(pl.Series(texts), pl.Series(rows), site.sensors, Marks(decimal_marks, ""))
        return np.where(np.isinf(numbers.to_numpy()), np.nan, numbers.to_numpy())

    values = read(".")
    quality = np.where(np.isnan(values), Quality.UNREADABLE, Quality.GOOD).astype(np.int8)
    # "1,600" could be 1.6 or 1600, so it is a fault. Methane is at least the lower of the two, and must alarm.
    is_methane = np.array([sensor.subsystem == "methane" for sensor in site.sensors.values()])
    if (unread := np.isnan(values) & is_methane[list(rows)]).any():
        values = np.where(unread, read(".,"), values)
        quality[unread & ~np.isnan(values)] = Quality.BAD
    return values, quality
