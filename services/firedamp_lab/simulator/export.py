"""A simulation as a mine would export it."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

from firedamp.schemas.frames import Frames
from firedamp.site import Site
from firedamp_lab.simulator.simulation import TrueEvent

_ISO_UTC = "%Y-%m-%dT%H:%M:%SZ"


def write_readings(site: Site, blocks: Iterable[Frames], path: Path) -> None:
    whole_numbers = [name for name, sensor in site.sensors.items() if sensor.resolution == 1]
    with path.open("wb") as file:
        for number, frames in enumerate(blocks):
            table = pl.DataFrame({"time": frames.times_ms, **dict(zip(frames.sensors, frames.values, strict=True))})
            table = table.fill_nan(None).cast({"time": pl.Datetime("ms")}).with_columns(pl.col(whole_numbers).cast(int))
            table.write_csv(file, include_header=not number, datetime_format=_ISO_UTC)
            file.flush()  # an inbox may be following the file


def write_causes(events: Iterable[TrueEvent], path: Path) -> None:
    time = pl.Datetime("ms")
    pl.DataFrame(
        [(it.event.event_id, it.event.start_ms, it.event.end_ms, it.cause, it.has_precursor) for it in events],
        schema={"event_id": pl.String, "start": time, "end": time, "cause": pl.String, "has_precursor": pl.Boolean},
        orient="row",
    ).write_csv(path, datetime_format=_ISO_UTC)
