"""An export, as ordered frames."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from firedamp.ingest_report import IngestReport
from firedamp.schemas.frames import Frames
from firedamp.series.quality import judge
from firedamp.site import Site


class Export:
    def __init__(self, path: Path, site: Site, progress: bool) -> None:
        self.path, self.site = path, site
        self.report = IngestReport()

    def blocks(self) -> Iterator[Frames]:
        site = self.site
        table = pl.read_csv(self.path, infer_schema=False)
        if "year" in table.columns:
            time = pl.datetime(*(pl.col(name).cast(pl.Int32) for name in table.columns[:6]))
        else:
            text = pl.nth(0).str.replace("T", " ")
            time = pl.coalesce(text.str.to_datetime(f, strict=False) for f in ("%F %TZ", "%F %T", "%F %R"))
        time = time.dt.replace_time_zone("UTC" if table[0, 0].endswith("Z") else site.timezone.key)
        times_ms = table.select(time.dt.epoch("ms")).to_series().to_numpy()
        missing = [name for name in site.names if name not in table.columns]
        table = table.with_columns(pl.lit(None).alias(name) for name in missing)
        values = np.ascontiguousarray(table.select(pl.col(site.names).cast(pl.Float64)).to_numpy().T)
        frames = judge(site, times_ms, values)
        self.report = IngestReport(rows_read=len(frames), missing_sensors=missing)
        self.report.count_frames(frames)
        yield frames


def open_export(path: Path, site: Site, progress: bool = False) -> Export:
    return Export(path, site, progress)
