"""Which sensors move together, and which the forecaster attends to."""

from collections.abc import Sequence

import msgspec
import numpy as np

from firedamp.models import Model, decode_model_file
from firedamp.schemas.base import Floats

MAPS_FILE = "forecast-maps.json"


class SensorMap(msgspec.Struct, frozen=True):
    """A square table. A cell is none where it is undefined, as for a sensor that never changed."""

    sensors: tuple[str, ...]
    values: list[list[float | None]]

    @classmethod
    def of(cls, sensors: Sequence[str], matrix: Floats) -> "SensorMap":
        values = [[None if np.isnan(cell) else cell for cell in row] for row in matrix.round(3).tolist()]
        return cls(tuple(sensors), values)


class ForecastMaps(msgspec.Struct, frozen=True):
    spearman: SensorMap
    # A row attends to the columns, and sums to 1. Only the paper's model has one.
    attention: SensorMap | None = None


def read_maps(model: Model) -> ForecastMaps | None:
    return decode_model_file(MAPS_FILE, model.files[MAPS_FILE], ForecastMaps) if MAPS_FILE in model.files else None


def spearman(series: Floats) -> Floats:
    """Rank correlation of each pair of rows, over the columns where neither is NaN.

    Not scipy's: `analyze` would have to import it, and with NaN it ranks each pair afresh.
    """
    present = np.isfinite(series)
    ranks = np.zeros(series.shape)
    for row, (values, seen) in enumerate(zip(series, present, strict=True)):
        _, groups, ties = np.unique(values[seen], return_inverse=True, return_counts=True)
        ranks[row, seen] = (ties.cumsum() - ties / 2 - seen.sum() / 2)[groups]
    both = present.astype(float)
    count, total = both @ both.T, ranks @ both.T
    with np.errstate(divide="ignore", invalid="ignore"):
        variance = ranks**2 @ both.T - total**2 / count
        variance[variance < 1e-6] = np.nan
        rho: Floats = ((ranks @ ranks.T - total * total.T / count) / np.sqrt(variance * variance.T)).clip(-1, 1)
    return rho
