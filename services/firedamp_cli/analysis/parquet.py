"""risk.parquet and forecasts.parquet, written block by block."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from firedamp.schemas.forecasts import STEPS, Forecasts
from firedamp.schemas.risk import UNKNOWN_STAGE, Risk

_TIME = pa.timestamp("ms", tz="UTC")


class ParquetFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._writer: pq.ParquetWriter | None = None

    def add(self, table: pa.Table) -> None:
        if self._writer is None:
            self._writer = pq.ParquetWriter(
                self.path,
                table.schema,
                use_dictionary=["sensor", "stage", "step"],
                column_encoding={"time": "DELTA_BINARY_PACKED"},
                write_statistics=["time"],
            )
        self._writer.write_table(table)

    def close(self) -> None:
        if self._writer:
            self._writer.close()


def risk_table(block: Risk) -> pa.Table:
    by_subsystem = zip(block.subsystems, block.subsystem_risk.astype(np.float32), strict=True)
    return pa.table(
        {
            "time": pa.array(block.times_ms, _TIME),
            "risk": _with_nulls(block.risk),
            "stage": pa.array(block.stage, mask=block.stage == UNKNOWN_STAGE),
            "trigger": block.trigger,
            "warning": block.warning,
            "probability": _with_nulls(block.probability.astype(np.float32)),
            **{f"risk_{name}": _with_nulls(risk) for name, risk in by_subsystem},
        }
    )


def forecast_table(block: Forecasts) -> pa.Table:
    """A row per minute, target and step. A target that was missing or stale has none."""
    minutes, sensors = np.nonzero(~np.isnan(block.mean[:, 0]).T)
    minute, sensor = np.repeat(minutes, STEPS), np.repeat(sensors, STEPS)
    return pa.table(
        {
            "time": pa.array(block.times_ms[minute], _TIME),
            "sensor": pa.array(block.sensors, pa.string()).take(sensor),
            "step": np.tile(np.arange(1, STEPS + 1), len(minutes)),
            "mean": block.mean[sensors, :, minutes].ravel(),
            "lower": block.lower[sensors, :, minutes].ravel(),
            "upper": block.upper[sensors, :, minutes].ravel(),
            "last_mean": _with_nulls(block.observed[sensor, minute]),
            "degraded": block.degraded[sensor, minute],
        }
    )


def _with_nulls(values: np.ndarray) -> pa.Array:
    unknown = np.isnan(values)
    return pa.array(values, mask=unknown if unknown.any() else None)
