"""Risk scoring of a backlog on Kafka: the risk scorer's runner beside Quix Streams.

    python -m benchmarks.scoring

Both run the same stage on the same records, send its results to Kafka and store them in TimescaleDB. Each is timed
from its first commit to its last, and the results must be the same. Quix Streams does not fit our pins, so the first
run installs it in out/benchmarks/.
"""

import os
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import closing, contextmanager
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import msgspec
import numpy as np

from benchmarks.deployed import cpu_s, servers_cpu_s, site_texts
from benchmarks.measure import FIREDAMP, SCRATCH, seed_option
from firedamp.runtime.cluster.kafka import Kafka, Producer
from firedamp.runtime.records import Outgoing
from firedamp.schemas.blocks import join, take
from firedamp.schemas.codec import encode
from firedamp.schemas.envelope import Envelope
from firedamp.store.progress import all_cursors
from firedamp_ingest.intake.pieces import MAX_PIECE_CELLS
from firedamp_lab.simulator import simulate
from tests.support.live import free_port
from tests.support.servers import cluster_settings, new_deployment, shared_env
from tests.support.stack import stack

HERE = Path(__file__).parent
QUIX = "quixstreams==3.28.1"
SITES = [f"site-{number}" for number in range(20)]
QUIX_COMMITS = 20  # about as many as Firedamp makes
COMPARED = ("times_ms", "risk", "stage", "trigger")


def quix_python():
    folder, uv = SCRATCH / QUIX.replace("==", "-"), [sys.executable, "-m", "uv", "--quiet"]
    if not folder.exists():
        subprocess.run([*uv, "venv", "--python", sys.executable, folder], check=True)
    same = [f"{name}=={version(name)}" for name in ("msgspec", "numpy", "psycopg2-binary", "sqlalchemy")]
    subprocess.run([*uv, "pip", "install", "--python", folder, QUIX, *same, "--editable", HERE.parents[1]], check=True)
    return folder / "bin" / "python"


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


def results_on(kafka):
    """Each site's frames, with a row for each of COMPARED."""
    parts = defaultdict(list)
    for record in kafka.read("risk"):
        if "risk" in (body := msgspec.json.decode(record.value)["body"]):
            parts[record.site].append(np.array([body[name] for name in COMPARED], float))
    return np.stack([np.hstack(parts[site]) for site in SITES])


def measure(name, command, texts, frames, size):
    with (
        TemporaryDirectory() as folder,
        new_deployment(shared_env(), partitions=1) as env,
        stack(Path(folder), env, services=(), sites=texts) as store,
    ):
        kafka = Kafka(cluster_settings(env))
        total = fill_topic(kafka, frames, size)

        def progress():
            with store.engine.connect() as connection:
                return sum(cursor.next_offset for cursor in all_cursors(connection))

        settings = env | {"BENCHMARK_COMMIT_EVERY": str(total // QUIX_COMMITS), "OMP_NUM_THREADS": "1"}
        with running(command, settings, Path(folder)) as worker:
            count, wall_s, own_s, servers_s = time_backlog(worker, progress, total)
        print(f"  {name:16}" + "".join(f"{count * size / s:14,.0f}" for s in (wall_s, own_s, own_s + servers_s)))
        return results_on(kafka)


def compare(simulation, frames, size, python_with_quix):
    texts = site_texts(simulation.site_text, SITES, baseline_s=len(frames) // 4)
    print(f"{len(frames) * len(SITES):,} frames of {len(SITES)} sites, {size} to a message")
    print(f"  {'frames a second':16}{'of the clock':>14}{'of its CPU':>14}{'with servers':>14}")
    ours = measure("Firedamp", [*FIREDAMP, "serve", "risk-scorer", "--port", str(free_port())], texts, frames, size)
    theirs = measure("Quix Streams", [python_with_quix, HERE / "with_quix.py"], texts, frames, size)
    assert np.isfinite(ours[:, COMPARED.index("risk")]).mean() > 0.5
    np.testing.assert_allclose(theirs, ours, rtol=1e-13, atol=1e-8)
    print("  The results are the same.")


@click.command()
@seed_option
@click.option("--singles", default=3000, show_default=True, help="Messages of one frame, for each site.")
@click.option("--blocks", default=40, show_default=True, help="Messages of the size that ingest makes, for each site.")
def main(seed, singles, blocks):
    simulation, python_with_quix = simulate(1, seed), quix_python()
    frames = join(list(simulation.blocks()))
    for size, count in ((MAX_PIECE_CELLS // len(frames.sensors), blocks), (1, singles)):
        compare(simulation, take(frames, slice(size * count)), size, python_with_quix)


if __name__ == "__main__":
    main()
