"""Risk scoring of a backlog on Kafka: the risk scorer beside a Faust agent and Quix Streams.

    python -m benchmarks.scoring

All three read the same records and must give the same risk, stage and trigger, by `preset: paper`. Each is timed from
its first result to its last. Quix Streams does not fit our pins, so the first run installs it in out/benchmarks/.
"""

import json
import os
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import msgspec
import numpy as np
from kafka import KafkaConsumer, TopicPartition

from benchmarks.deployed import cpu_s, servers_cpu_s, site_texts
from benchmarks.measure import FIREDAMP, SCRATCH, seed_option
from firedamp.runtime.cluster.kafka import Kafka, Producer
from firedamp.runtime.records import Outgoing
from firedamp.schemas.blocks import join, take
from firedamp.schemas.codec import encode
from firedamp.schemas.envelope import Envelope
from firedamp.series.anomaly import AnomalyScorer
from firedamp.site import parse_site
from firedamp.store.progress import all_cursors
from firedamp_ingest.cleaning.quality import clean_frames
from firedamp_ingest.intake.pieces import MAX_PIECE_CELLS
from firedamp_lab.simulator import simulate
from tests.support.live import free_port
from tests.support.servers import cluster_settings, new_deployment, shared_env
from tests.support.stack import stack

HERE = Path(__file__).parent
QUIX = "quixstreams==3.28.1"
SITES = [f"site-{number}" for number in range(20)]
BASELINE_FRAMES = 60
COMPARED = ("times_ms", "risk", "stage", "trigger")


def quix_python():
    folder, uv = SCRATCH / QUIX.replace("==", "-"), [sys.executable, "-m", "uv", "--quiet"]
    if not folder.exists():
        subprocess.run([*uv, "venv", "--python", sys.executable, folder], check=True)
    subprocess.run([*uv, "pip", "install", "--python", folder, QUIX, f"numpy=={np.__version__}"], check=True)
    return folder / "bin" / "python"


def described(site):
    """What formula.py needs to know of a site."""
    anomaly = AnomalyScorer(site)
    return {
        "baseline_frames": BASELINE_FRAMES,
        "directions": anomaly.direction.tolist(),
        "subsystems": [
            [site.rows[name] for name, it in site.sensors.items() if it.subsystem == kind]
            for kind in anomaly.subsystems
        ],
        "alarms": [(site.rows[name], site.sensors[name].alarm) for name in site.targets],
    }


def fill_topic(kafka, frames, size):
    """The sites take turns, as live ones do."""
    with closing(Producer(kafka)) as producer:
        for first in range(0, len(frames), size * 10):
            ends = range(first + size, min(first + size * 10, len(frames)) + 1, size)
            blocks = {end: take(frames, slice(end - size, end)) for end in ends}
            envelopes = (
                Envelope(id=f"ingest/{site}/frames/{end}", site=site, writer="ingest", sequence=end, body=block)
                for end, block in blocks.items()
                for site in SITES
            )
            producer.send([Outgoing("readings", it.site, encode(it)) for it in envelopes])
    return len(frames) // size * len(SITES)


@contextmanager
def running(command, env, folder):
    with (folder / "worker.log").open("w") as log:
        worker = subprocess.Popen(command, env=os.environ | env, cwd=folder, stdout=log, stderr=log)
    try:
        yield worker
    finally:
        worker.kill()
        worker.wait()
        if worker.returncode != -9:
            print((folder / "worker.log").read_text()[-4000:])


def time_backlog(worker, progress, total):
    """Messages, then seconds: of the clock, of the worker's CPU and of the servers'."""

    def sample_at(count):
        while (done := progress()) < count:
            assert worker.poll() is None
            time.sleep(0.05)
        return np.array([done, time.monotonic(), cpu_s(worker.pid), servers_cpu_s().total()])

    first = sample_at(1)
    return sample_at(total) - first


def results_on(kafka, topic):
    """Each site's scored frames, with a row for each of COMPARED."""
    parts = defaultdict(list)
    for record in kafka.read(topic):
        message = msgspec.json.decode(record.value)
        if "risk" in (body := message.get("body", message)):
            parts[record.site].append(np.array([body[name] for name in COMPARED], float))
    results = np.stack([np.hstack(parts[site]) for site in SITES])
    return results[..., ~np.isnan(results[0, 1])]


def compare(simulation, frames, size, python_with_quix):
    texts = site_texts(simulation.site_text, SITES, preset="paper", baseline_s=BASELINE_FRAMES)
    workers = {
        "Firedamp": ("risk", [*FIREDAMP, "serve", "risk-scorer", "--port", str(free_port())]),
        "Faust agent": ("faust-risk", [sys.executable, HERE / "with_faust.py", "worker"]),
        "Quix Streams": ("quix-risk", [python_with_quix, HERE / "with_quix.py"]),
    }
    with (
        TemporaryDirectory() as folder,
        new_deployment(shared_env(), partitions=1) as env,
        stack(Path(folder), env, services=(), sites=texts) as store,
        closing(KafkaConsumer(**(kafka := Kafka(cluster_settings(env))).client_options)) as watcher,
    ):
        with kafka.admin() as admin:
            layout = {"num_partitions": 1, "replication_factor": 1}
            admin.create_topics({kafka.name(topic): layout for topic in ("faust-risk", "quix-risk")})
        total = fill_topic(kafka, frames, size)
        settings = env | {"BENCHMARK_SITE": json.dumps(described(parse_site(texts[0]))), "OMP_NUM_THREADS": "1"}

        def progress(topic):
            if topic != "risk":  # a record out for each record in
                return sum(watcher.end_offsets([TopicPartition(kafka.name(topic), 0)]).values())
            with store.engine.connect() as connection:
                return sum(cursor.next_offset for cursor in all_cursors(connection))

        print(f"{total * size:,} frames of {len(SITES)} sites, {size} to a message")
        print(f"  {'frames a second':16}{'of the clock':>14}{'of its CPU':>14}{'with servers':>14}")
        for name, (topic, command) in workers.items():
            with running(command, settings, Path(folder)) as worker:
                count, wall_s, own_s, servers_s = time_backlog(worker, lambda topic=topic: progress(topic), total)
            print(f"  {name:16}" + "".join(f"{count * size / s:14,.0f}" for s in (wall_s, own_s, own_s + servers_s)))

        ours, *others = (results_on(kafka, topic) for topic, _ in workers.values())
        assert ours.shape == (len(SITES), len(COMPARED), len(frames) - BASELINE_FRAMES)
        for theirs in others:
            np.testing.assert_allclose(theirs[:, 1:], ours[:, 1:], rtol=1e-9, atol=1e-8)
            np.testing.assert_array_equal(theirs[:, 0], ours[:, 0])
        print("  The results are the same.")


@click.command()
@seed_option
@click.option("--singles", default=3000, show_default=True, help="Messages of one frame, for each site.")
@click.option("--blocks", default=40, show_default=True, help="Messages of the size that ingest makes, for each site.")
def main(seed, singles, blocks):
    simulation, python_with_quix = simulate(1, seed), quix_python()
    frames = join(list(simulation.blocks()))
    # The alternatives know nothing of gaps and faulty meters, so the readings have none.
    values = frames.values[:, frames.usable.all(axis=0)]
    frames = clean_frames(simulation.site, frames.times_ms[0] + 1000 * np.arange(values.shape[1]), values)
    for size, count in ((MAX_PIECE_CELLS // len(frames.sensors), blocks), (1, singles)):
        compare(simulation, take(frames, slice(size * count)), size, python_with_quix)


if __name__ == "__main__":
    main()
