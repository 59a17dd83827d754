"""What `firedamp analyze` finds in a file, to hold a live Firedamp's store against."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from firedamp.models import Model
from firedamp.runtime.stage import Setup
from firedamp.schemas.blocks import join, take
from firedamp.site import parse_site
from firedamp.store.history.reading import read_frames
from firedamp_cli.analysis.run import analyze
from firedamp_ingest.files import open_export
from firedamp_reporting_api.store.events import events_between, exceedances_between
from firedamp_reporting_api.store.forecasts import forecasts_between
from firedamp_reporting_api.store.networks import get_network
from firedamp_reporting_api.store.outlooks import outlook_and_outcome, select_outlooks
from firedamp_reporting_api.store.risk import risk_rows
from tests.support.contract import assert_same
from tests.support.live import body_of
from tests.support.mines import REAL_DATA, SMALL_SITE, rough_frames

ALL_TIME = (0, 2**42)
UNFINISHED_MS = 3_600_000  # a file's end closes what is open; a live stream has no end
TRAINED_MODEL = Path(__file__).parents[1] / "stored" / "0.1.0" / "model"  # for the site "small"


@dataclass
class Mine:
    text: str
    file: Path
    out: Path
    model: Model | None = None

    def __post_init__(self):
        self.site = parse_site(self.text)
        self.frames = join(list(open_export(self.file, self.site).blocks()))
        self.findings = analyze(self.file, Setup(self.site, self.model), self.out)
        self.readings_url = f"/v1/sites/{self.site.site}/readings"

    def bodies(self, count):
        """The readings in this many requests. Where it can, each ends in the middle of an event."""
        middles = np.searchsorted(self.frames.times_ms, [event.start_ms for event in self.findings.events], "right")
        even = np.linspace(0, len(self.frames), count + 1).astype(int)
        near = [middles[np.abs(middles - edge).argmin()] for edge in even[1:-1]]
        edges = [0, *(n if abs(n - e) < even[1] / 2 else e for n, e in zip(near, even[1:-1], strict=True)), even[-1]]
        return [body_of(take(self.frames, slice(edges[n], edges[n + 1]))) for n in range(count)]

    def assert_stored_in(self, engine):
        name, until_ms = self.site.site, int(self.frames.times_ms[-1]) - UNFINISHED_MS
        with engine.connect() as db:
            assert_same(read_frames(db, name, self.site.names, *ALL_TIME), self.frames)

            def finished(spans):
                return sorted((span for span in spans if span.end_ms < until_ms), key=repr)

            events = finished(self.findings.events)
            assert len(events) > 5
            assert finished(events_between(db, name, *ALL_TIME)) == events
            assert finished(exceedances_between(db, name, *ALL_TIME)) == finished(self.findings.exceedances)
            for event in events:
                stored = get_network(db, name, event.event_id)
                assert stored is not None
                assert_same(stored.edges, self.findings.networks[event.event_id].edges)
            self._assert_risk(risk_rows(db, name, 0, until_ms, 10**6), until_ms)
            self._assert_forecasts(forecasts_between(db, name, 0, until_ms), until_ms)
            stored = [outlook_and_outcome(row)[0] for row in db.execute(select_outlooks(name)).all()]
            at_start = [it for it in stored if not it.ahead and it.start_ms >= self.frames.times_ms[0]]
            assert sorted(at_start, key=lambda it: it.start_ms) == self.findings.outlooks != []
        return True

    def _read(self, name, until_ms):
        return (
            pl.read_parquet(self.out / name)
            .with_columns(pl.col("time").dt.epoch("ms"))
            .filter(pl.col("time") < until_ms)
        )

    def _assert_risk(self, stored, until_ms):
        expected = self._read("risk.parquet", until_ms)
        np.testing.assert_array_equal(stored.times_ms, expected["time"])
        columns = pl.col("risk", "stage", "trigger", "warning", "probability")
        rows = expected.select(columns.cast(pl.Float64)).to_numpy().T
        np.testing.assert_allclose(stored.cells[0, :5], rows, atol=1e-3)  # the store rounds

    def _assert_forecasts(self, stored, until_ms):
        expected = self._read("forecasts.parquet", until_ms).drop_nulls("mean").drop_nans("mean")
        expected = expected.sort("time", "sensor", "step").select("time", "mean", "lower", "upper").to_numpy()
        rows = [(it.time_ms, *step) for it in stored for step in zip(it.mean, it.lower, it.upper, strict=True)]
        assert len(rows) == len(expected) > 0
        np.testing.assert_allclose(rows, expected, rtol=0, atol=1e-6)


def rough_mine(folder, name="small", seed=1, model=None):
    """Irregular steps, gaps, blanks and fault values."""
    text = SMALL_SITE.replace("site: small", f"site: {name}")
    frames = rough_frames(parse_site(text), seed, 3000)
    columns = dict(zip(frames.sensors, frames.values, strict=True))
    table = pl.DataFrame(
        {"time": pl.from_epoch(pl.Series(frames.times_ms), "ms").dt.replace_time_zone("UTC")} | columns
    )
    table.fill_nan(None).write_csv(folder / f"{name}.csv")
    return Mine(text, folder / f"{name}.csv", folder / name, model)


def all_mines(folder):
    """Two made up, the first with a trained model, and, if it is beside this checkout, the real longwall."""
    mines = [rough_mine(folder, model=Model.load(TRAINED_MODEL)), rough_mine(folder, "heading", 3)]
    if (real := REAL_DATA / "longwall-30s").is_dir():
        mines.append(Mine((real / "site.yaml").read_text(), real / "readings.csv", folder / "real"))
    return mines
