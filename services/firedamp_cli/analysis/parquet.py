"""risk.parquet, forecasts.parquet and derived.parquet, written block by block."""

from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet as pq

from firedamp.schemas.forecasts import STEPS, Forecasts
from firedamp.schemas.frames import Frames, Quality
from firedamp.schemas.risk import UNKNOWN_STAGE, Risk
from firedamp.site import Site


class ParquetFile:
    """Each block is encoded in a thread while the stages work on the next."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._writer: pq.ParquetWriter | None = None
        self._thread = ThreadPoolExecutor(1)
        self._written: Future[None] = self._thread.submit(lambda: None)

    def add(self, rows: pl.DataFrame) -> None:
        self._written.result()
        self._written = self._thread.submit(self._write, rows)

    def close(self) -> None:
        self._thread.shutdown()
        if self._writer:
            self._writer.close()
        self._written.result()

    def _write(self, rows: pl.DataFrame) -> None:
        table = rows.cast({"time": pl.Datetime("ms", "UTC")}).to_arrow()
        if self._writer is None:
            self._writer = pq.ParquetWriter(
                self.path,
                table.schema,
                use_dictionary=["sensor", "stage", "step"],
                column_encoding={"time": "DELTA_BINARY_PACKED"},
                write_statistics=["time"],
            )
        self._writer.write_table(table)


def risk_table(block: Risk) -> pl.DataFrame:
    by_subsystem = zip(block.subsystems, block.subsystem_risk.astype(np.float32), strict=True)
    return pl.DataFrame(
        {
            "time": block.times_ms,
            "risk": block.risk,
            "stage": pl.Series(block.stage).replace(UNKNOWN_STAGE, None),
            "trigger": block.trigger,
            "warning": block.warning,
            "probability": block.probability.astype(np.float32),
            **{f"risk_{name}": risk for name, risk in by_subsystem},
        },
        nan_to_null=True,
    )


def derived_table(site: Site, frames: Frames) -> pl.DataFrame:
    """A row for each frame in which an input has a reading. Null is unknown, or no new reading."""
    rows = [site.rows[name] for name in site.derived]
    read = (frames.quality[rows] != Quality.MISSING.value).any(axis=0)
    columns = {name: frames.values[site.rows[name], read] for name in site.derived}
    return pl.DataFrame({"time": frames.times_ms[read], **columns}, nan_to_null=True)


def forecast_table(block: Forecasts) -> pl.DataFrame:
    """A row per minute, target and step. A target that was missing or stale has none."""
    minutes, sensors = np.nonzero(~np.isnan(block.mean[:, 0]).T)
    minute, sensor = np.repeat(minutes, STEPS), np.repeat(sensors, STEPS)
    return pl.DataFrame(
        {
            "time": block.times_ms[minute],
            "sensor": pl.Series(block.sensors, dtype=pl.String).gather(sensor),
            "step": np.tile(np.arange(1, STEPS + 1), len(minutes)),
            "mean": block.mean[sensors, :, minutes].ravel(),
            "lower": block.lower[sensors, :, minutes].ravel(),
            "upper": block.upper[sensors, :, minutes].ravel(),
            "last_mean": block.observed[sensor, minute],
            "degraded": block.degraded[sensor, minute],
        },
        nan_to_null=True,
    )
