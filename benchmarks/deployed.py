"""What the live benchmarks share: a running Firedamp, simulated sites to feed it, and the CPU time of each part."""

import json
import os
import time
from collections import Counter
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import click
import yaml
from sqlalchemy import Engine, func, select

from firedamp.runtime.cluster.kafka import Kafka
from firedamp.schemas.blocks import take
from firedamp.schemas.codec import encode
from firedamp.schemas.topics import TOPICS
from firedamp.store.engine import connect, sqlite_url
from firedamp.store.progress import all_cursors
from firedamp.store.tables import log
from firedamp_ingest.replay import BATCH_FRAMES, as_readings
from firedamp_reporting_api.store.readings import latest_readings
from tests.support.live import TOKEN, Process, firedamp_run
from tests.support.servers import cluster_settings, new_deployment, shared_env
from tests.support.stack import stack

PARTITIONS = 6
SERVERS = {"java": "Kafka", "postgres": "TimescaleDB", "redis-server": "Redis"}

way_option = click.option("--way", type=click.Choice(["run", "serve"]), default="serve", show_default=True)


class Deployed(NamedTuple):
    ingest: Process
    api: Process
    engine: Engine
    processes: dict[str, Process]

    @property
    def kafka(self):
        return None if "run" in self.processes else Kafka(cluster_settings(self.processes.env))

    @property
    def pids(self):
        return {name: process.popen.pid for name, process in self.processes.items()}


@contextmanager
def deployed(way, site_texts):
    with TemporaryDirectory() as name:
        folder = Path(name)
        if way == "run":
            with firedamp_run(folder, sites=site_texts) as process:
                yield Deployed(process, process, connect(sqlite_url(folder / "data")), {"run": process})
        else:
            with new_deployment(shared_env(), PARTITIONS) as env, stack(folder, env, sites=site_texts) as services:
                yield Deployed(services["ingest"], services["reporting-api"], services.engine, services)


def site_texts(text, names, **changes):
    document = yaml.safe_load(text) | changes
    return [yaml.safe_dump(document | {"site": name}, sort_keys=False) for name in names]


class Client(HTTPConnection):
    """Leaner than httpx, since it shares the cores with what it measures."""

    def __init__(self, process):
        super().__init__("127.0.0.1", process.port)

    def ask(self, path, body=None, token=TOKEN):
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        while True:
            try:
                self.request("POST" if body else "GET", path, body, headers)
                response = self.getresponse()
            except (ConnectionResetError, BrokenPipeError):  # the server closes a connection that has been idle
                self.close()
                continue
            content = response.read()
            if response.status not in (429, 503):
                assert response.status == 200, (path, content)
                return content
            time.sleep(0.2)

    def post(self, site, body, token=TOKEN):
        assert not json.loads(self.ask(f"/v1/sites/{site}/readings", body, token))["frames_rejected"]


def bodies_of(frames, backfill):
    starts = range(0, len(frames), BATCH_FRAMES)
    return [encode(as_readings(take(frames, slice(start, start + BATCH_FRAMES)), backfill)) for start in starts]


def wait_for_stages(firedamp, sites, last_ms):
    """Until ingest has stored these sites' last frame, and the four stages after it have got to the end."""
    with firedamp.engine.connect() as connection:
        for site in sites:
            while max((it.time_ms for it in latest_readings(connection, site).values()), default=0) < last_ms:
                time.sleep(0.1)
        for service, partition, end in _ends_of_readings(firedamp):
            while any(it.service == service and it.next_offset < end for it in all_cursors(connection, partition)):
                time.sleep(0.1)


def _ends_of_readings(firedamp):
    with firedamp.engine.connect() as connection:
        followers = [it for it in all_cursors(connection) if it.service not in ("ingest", "alert-grader")]
        if not firedamp.kafka:
            ends = {0: connection.scalar(select(func.max(log.c.offset) + 1).filter_by(topic="readings")) or 0}
        else:
            bounds = firedamp.kafka.bounds("readings", range(PARTITIONS))
            ends = {partition: held.end_offset for partition, held in bounds.items()}
    return [(it.service, it.partition, ends[it.partition]) for it in followers]


def cpu_s(pid, children=False):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11 : 15 if children else 13])) / os.sysconf("SC_CLK_TCK")


def servers_cpu_s():
    """Of every such server on the machine, so stop any others first."""
    used = Counter()
    for name in Path("/proc").glob("[0-9]*/comm"):
        with suppress(OSError):
            if server := SERVERS.get(name.read_text().strip()):
                used[server] += cpu_s(name.parent.name, children=True)
    return used


def memory_mib(pid, key="VmRSS"):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(key)) / 1024


def bytes_on(kafka):
    with kafka.admin() as admin:
        brokers = admin.describe_log_dirs([kafka.name(topic) for topic in TOPICS])
    topics = [topic for broker in brokers for folder in broker["log_dirs"] for topic in folder["topics"]]
    return sum(partition["partition_size"] for topic in topics for partition in topic["partitions"])


@contextmanager
def cpu_report(firedamp, frames):
    def used_s():
        own = {name: cpu_s(pid) for name, pid in firedamp.pids.items()}
        return own | (dict(servers_cpu_s()) if firedamp.kafka else {}) | {"this benchmark": time.process_time()}

    bytes_before = firedamp.kafka and bytes_on(firedamp.kafka)
    before, started_s = used_s(), time.monotonic()
    yield
    spent = {name: total_s - before[name] for name, total_s in used_s().items()}
    elapsed_s = time.monotonic() - started_s
    print(f"  {'':20}{'CPU s':>8}{'cores':>8}{'µs a frame':>12}{'MiB':>6}")
    for name, spent_s in (spent | {"all": sum(spent.values())}).items():
        memory = f"{memory_mib(firedamp.pids[name]):6.0f}" if name in firedamp.pids else ""
        print(f"  {name:20}{spent_s:8.1f}{spent_s / elapsed_s:8.2f}{spent_s / frames * 1e6:12.1f}{memory}")
    if firedamp.kafka:
        print(f"  {(bytes_on(firedamp.kafka) - bytes_before) / frames:,.0f} bytes a frame on Kafka")
