"""From a reading past its limit to its alarm in the API, and a backfill through every stage, in both ways of running.

    python -m benchmarks.latency --way run --sites 20
    python -m benchmarks.latency --way serve --sites 200

Each site has 28 sensors at 1 Hz and a history behind it, so every stage is at work. The floor beside the latency is the
time that the same request takes to be acknowledged as durable.
"""

import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import click
import numpy as np
import yaml

from firedamp.clock import now_ms
from firedamp.schemas.blocks import join, take
from firedamp.store.engine import connect, sqlite_url
from firedamp.store.progress import all_cursors
from firedamp.store.risk import latest_risk
from firedamp_lab.simulator import simulate
from tests.support.live import AS_ADMIN, body_of, firedamp_run
from tests.support.servers import new_deployment, shared_env
from tests.support.stack import stack

HISTORY_S = 1500
SENDERS = 10


def ask(connection, path, body=None):
    while True:
        connection.request("POST" if body else "GET", path, body, AS_ADMIN | {"Content-Type": "application/json"})
        response = connection.getresponse()
        content = response.read()
        if response.status not in (429, 503):
            assert response.status == 200, content
            return content
        time.sleep(0.2)


@contextmanager
def deployed(way, folder, sites):
    if way == "run":
        with firedamp_run(folder, sites=sites) as process:
            engine = connect(sqlite_url(folder / "data"))
            yield SimpleNamespace(ingest=process.port, api=process.port, engine=engine, processes={"run": process})
    else:
        with new_deployment(shared_env(), partitions=6) as env, stack(folder, env, sites=sites) as services:
            ports = {"ingest": services["ingest"].port, "api": services["reporting-api"].port}
            yield SimpleNamespace(**ports, engine=services.engine, processes=services)


@contextmanager
def cpu_report(firedamp):
    def used_s():
        stats = {
            name: Path(f"/proc/{it.popen.pid}/stat").read_text().split() for name, it in firedamp.processes.items()
        }
        return {name: (int(stat[13]) + int(stat[14])) / os.sysconf("SC_CLK_TCK") for name, stat in stats.items()}

    before, started_s = used_s(), time.monotonic()
    yield
    spent = {name: total_s - before[name] for name, total_s in used_s().items()}
    print(f"  CPU s in {time.monotonic() - started_s:.1f} s:", ", ".join(f"{n} {s:.1f}" for n, s in spent.items()))


def wait_for_stages(firedamp, site, last_ms):
    """Until the scorer has stored the last frame's neighbours, and every stage has found nothing more to do."""
    with firedamp.engine.connect() as connection:
        while not (risk := latest_risk(connection, site)) or risk.time_ms < last_ms - 60_000:
            time.sleep(0.1)
        while True:
            followers = [it for it in all_cursors(connection) if it.service not in ("ingest", "alert-grader")]
            ends = {
                n: max(it.next_offset for it in followers if it.partition == n)
                for n in {it.partition for it in followers}
            }
            if all(it.next_offset == ends[it.partition] for it in followers):
                return
            time.sleep(0.1)


def as_backfill(frames):
    pieces = (take(frames, slice(start, start + 5000)) for start in range(0, len(frames), 5000))
    return [json.dumps(body_of(piece, backfill=True)).encode() for piece in pieces]


def backfill(firedamp, sites, bodies, last_ms):
    connection = HTTPConnection("127.0.0.1", firedamp.ingest)
    for site in sites:
        for body in bodies:
            ask(connection, f"/v1/sites/{site}/readings", body)
    wait_for_stages(firedamp, sites[-1], last_ms)


def live(firedamp, sites, frames, meters, crossings_per_s):
    """Each crossing is on a meter of its own, so it raises an alarm of its own."""
    rows = [frame["values"] for frame in body_of(frames)["frames"]]
    places = np.random.default_rng(0).permutation([(site, meter) for site in sites for meter in meters]).tolist()
    crossing_at = {}
    for n, (site, meter) in enumerate(places[: (len(rows) - 5) * crossings_per_s]):
        crossing_at.setdefault((site, 5 + n // crossings_per_s), meter)
    acknowledged_s, alarms, started_s = [], [], time.monotonic()

    def look_for(site, meter, sent_s):
        connection = HTTPConnection("127.0.0.1", firedamp.api)
        while time.monotonic() - sent_s < 30:
            time.sleep(0.05)
            items = json.loads(ask(connection, f"/v1/sites/{site}/alarms"))["items"]
            if any((it["kind"], it["sensor"], it["severity"]) == ("limit", meter, "alarm") for it in items):
                break
        return time.monotonic() - sent_s

    def send(first):
        connection = HTTPConnection("127.0.0.1", firedamp.ingest)
        for second, row in enumerate(rows):
            for number in range(first, len(sites), SENDERS):
                site, due_s = sites[number], started_s + second + number / len(sites)
                time.sleep(max(0, due_s - time.monotonic()))
                meter = crossing_at.get((site, second))
                frame = {"time": datetime.now(UTC).isoformat(), "values": row | ({meter: 5.0} if meter else {})}
                if meter:
                    alarms.append(lookers.submit(look_for, site, meter, due_s))
                ask(connection, f"/v1/sites/{site}/readings", json.dumps({"frames": [frame]}))
                acknowledged_s.append(time.monotonic() - due_s)

    with ThreadPoolExecutor(64) as lookers, ThreadPoolExecutor(SENDERS) as senders:
        list(senders.map(send, range(SENDERS)))
        with firedamp.engine.connect() as connection:
            lag_ms = max(cursor.lag_ms for cursor in all_cursors(connection))
    for name, times_s in (("alarm in the API", [alarm.result() for alarm in alarms]), ("acknowledged", acknowledged_s)):
        p50, p99, worst = np.percentile(times_s, [50, 99, 100]) * 1000
        print(f"  reading to {name}: p50 {p50:.0f} ms, p99 {p99:.0f} ms, worst {worst:.0f} ms, of {len(times_s)}")
    print(f"  worst lag of any stage at the end: {lag_ms} ms")


@click.command()
@click.option("--way", type=click.Choice(["run", "serve"]), required=True)
@click.option("--sites", "site_count", default=20)
@click.option("--seconds", default=60, help="Of live readings.")
@click.option("--days", default=2.0, help="Of backfill.")
def main(way, site_count, seconds, days):
    simulation = simulate(days, seed=1)
    frames, document = join(list(simulation.blocks())), yaml.safe_load(simulation.site_text)
    sites = [f"site-{number}" for number in range(site_count)]
    texts = [yaml.safe_dump(document | {"site": site, "baseline_s": 600}, sort_keys=False) for site in [*sites, "past"]]
    meters = [name for name, it in simulation.site.sensors.items() if it.subsystem == "methane" and it.alarm]

    with TemporaryDirectory() as folder, deployed(way, Path(folder), texts) as firedamp:
        print(f"firedamp {way}: a backfill of {len(frames):,} frames")
        bodies = as_backfill(frames)
        started_s = time.monotonic()
        with cpu_report(firedamp):
            backfill(firedamp, ["past"], bodies, int(frames.times_ms[-1]))
            print(f"  {len(frames) / (time.monotonic() - started_s):,.0f} frames a second")

        history = take(frames, slice(HISTORY_S))
        history.times_ms[:] = now_ms() - 1000 * np.arange(HISTORY_S, 0, -1)
        backfill(firedamp, sites, as_backfill(history), int(history.times_ms[-1]))
        print(f"firedamp {way}: {site_count} live sites")
        with cpu_report(firedamp):
            live(firedamp, sites, take(frames, slice(HISTORY_S, HISTORY_S + seconds)), meters, crossings_per_s=3)


if __name__ == "__main__":
    main()
