"""The forecaster on a simulated 28-sensor site: training, a file in large blocks, and live frames."""

import time

import click
import numpy as np

from benchmarks.measure import FIREDAMP, SCRATCH, cost_of, seed_option, simulated_file
from firedamp.models import Model
from firedamp.runtime.checkpoint import dump_state
from firedamp.runtime.stage import Setup
from firedamp.schemas.blocks import take
from firedamp.site import load_site
from firedamp_forecaster.stage import Forecaster
from firedamp_ingest.files import open_export

LIVE_FRAMES = 1800


def timed(stage, state, frames):
    start = time.perf_counter()
    said = stage.step(state, frames)
    return time.perf_counter() - start, bool(said)


def measure_stage(name, setup, path):
    stage = Forecaster(setup)
    state, seconds, count = stage.start(), 0, 0
    for frames in open_export(path, setup.site).blocks():
        seconds, count = seconds + timed(stage, state, frames)[0], count + len(frames)
    size_kb = len(dump_state(stage, state)) / 1000

    state, first = stage.start(), next(open_export(path, setup.site).blocks())
    stage.step(state, take(first, slice(-LIVE_FRAMES)))
    live = np.array([timed(stage, state, take(first, [at])) for at in range(-LIVE_FRAMES, 0)])
    frame_ms, forecast_ms = (1000 * np.median(live[live[:, 1] == said, 0]) for said in (False, True))
    print(
        f"{name}: {count / seconds:,.0f} frames/s in blocks; live, {frame_ms:.3f} ms a frame and "
        f"{forecast_ms:.1f} ms a forecast of {len(setup.site.targets)} targets; checkpoint {size_kb:.0f} kB"
    )


@click.command(help=__doc__)
@click.option("--days", default=2.0, show_default=True)
@seed_option
def main(days, seed):
    path = simulated_file(days, seed)
    site_path = path.with_suffix(".yaml")
    site = load_site(site_path)
    measure_stage("untrained", Setup(site), path)
    for preset in ("default", "paper"):
        out = SCRATCH / f"model-{preset}"
        cost = cost_of(*FIREDAMP, "train", path, "--site", site_path, "--out", out, "--preset", preset)
        print(f"train --preset {preset}, {days:g} days: {cost}")
        measure_stage(preset, Setup(site, Model.load(out)), path)


if __name__ == "__main__":
    main()
