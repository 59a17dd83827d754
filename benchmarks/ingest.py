"""What ingest costs for 28 sensors, beside reading the same body with json and pandas."""

import json
import time

import click
import numpy as np
import pandas as pd

from benchmarks.measure import seed_option
from firedamp.runtime.stage import Setup
from firedamp.schemas.blocks import take
from firedamp.schemas.codec import decode, encode
from firedamp.schemas.ingest import Received
from firedamp.site import Site
from firedamp_ingest.cleaning.quality import clean_frames
from firedamp_ingest.intake.body import read_body
from firedamp_ingest.replay import as_readings
from firedamp_ingest.stage import Ingest

NOW_MS = 1_700_000_000_000
SENSORS = {f"MM{number}": {"subsystem": "methane", "warning": 1.0} for number in range(28)}
SITE = Site(site="bench", timezone="UTC", interval_s=1, baseline_s=600, sensors=SENSORS)


def bodies_of(batch, count, seed):
    values = np.random.default_rng(seed).normal(0.4, 0.15, (len(SENSORS), batch * count)).round(1)
    frames = clean_frames(SITE, NOW_MS - 1000 * np.arange(batch * count)[::-1], values)
    return [encode(as_readings(take(frames, slice(start, start + batch)))) for start in range(0, len(frames), batch)]


def with_pandas(body):
    frames = json.loads(body)["frames"]
    times = pd.to_datetime([frame["time"] for frame in frames], format="ISO8601")
    return pd.DataFrame([frame["values"] for frame in frames], index=times).sort_index()


def timed(work, items):
    started = time.process_time()
    results = [work(item) for item in items]
    return results, time.process_time() - started


def measure(batch, count, seed):
    bodies, stage = bodies_of(batch, count, seed), Ingest(Setup(SITE))
    state = stage.start()
    read, read_s = timed(lambda body: read_body(body, SITE, NOW_MS)[0], bodies)
    tables, pandas_s = timed(with_pandas, bodies)
    assert (np.hstack([piece.values for piece in read[0]]) == tables[0].to_numpy().T).all()
    pieces, topic_s = timed(lambda piece: decode(encode(piece), Received), [it for body in read for it in body])
    _, stage_s = timed(lambda piece: stage.step(state, piece), pieces)
    return {
        "read the body": read_s,
        "  json and pandas instead": pandas_s,
        "to and from the topic": topic_s,
        "the stage": stage_s,
        "all three": read_s + topic_s + stage_s,
    }


@click.command()
@seed_option
def main(seed):
    for batch, count in ((1, 2000), (5000, 10)):
        print(f"Batches of {batch:,}, frames a second of CPU time")
        for name, seconds in measure(batch, count, seed).items():
            print(f"  {name:<28}{batch * count / seconds:>12,.0f}")


if __name__ == "__main__":
    main()
