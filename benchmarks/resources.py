"""Memory and CPU of each of the seven services, from which the requests and limits in k8s/ are set.

python -m benchmarks.resources [--model DIR]
"""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks.deployed import cpu_s, memory_mib
from benchmarks.measure import seed_option
from firedamp.clock import now_ms
from firedamp.models import Model
from firedamp.schemas.blocks import join, take
from firedamp_ingest.replay import ReplayClient, as_readings
from firedamp_lab.simulator import Disturbance, simulate
from tests.support.servers import new_deployment, shared_env
from tests.support.stack import stack

SITES = [f"face-{number}" for number in range(10)]
HISTORY_S, LIVE_S = 4 * 3600, 40
LARGE_REQUEST_FRAMES = 7200
FOLLOWED = {"ingest": "received", "alert-grader": "signals"}
# Gas passes its limit in the history, so that every stage has an event to work on.
BUILD_UP = (
    Disturbance("cutting", HISTORY_S - 1800, 600, 7),
    Disturbance("ventilation_fault", HISTORY_S - 1700, 400, 0.6),
)


def millicores(services, each_second):
    before, started_s = {name: cpu_s(process.popen.pid) for name, process in services.items()}, time.monotonic()
    for second in range(LIVE_S):
        each_second(second)
        time.sleep(max(0, started_s + second + 1 - time.monotonic()))
    elapsed_s = time.monotonic() - started_s
    return {name: 1000 * (cpu_s(process.popen.pid) - before[name]) / elapsed_s for name, process in services.items()}


def measure(services, frames):
    api = services["reporting-api"].client
    senders = [ReplayClient(services["ingest"].client, site, 120, lambda _: None) for site in SITES]
    idle = millicores(services, lambda _: None)

    for start in range(0, HISTORY_S, LARGE_REQUEST_FRAMES):
        history = as_readings(take(frames, slice(start, start + LARGE_REQUEST_FRAMES)), backfill=True)
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(ReplayClient.send, senders, [history] * len(senders)))
    for name in services:
        if name != "reporting-api":
            services.catch_up(name, FOLLOWED.get(name, "readings"))
    for form in ("html", "xlsx"):
        api.get(f"/sites/{SITES[0]}/report", params={"period": "day", "format": form}).raise_for_status()

    def go_live(second):
        frame = as_readings(take(frames, slice(HISTORY_S + second, HISTORY_S + second + 1)))
        for sender in senders:
            sender.send(frame)
        api.get(f"/sites/{SITES[second % len(SITES)]}").raise_for_status()

    live = millicores(services, go_live)
    print(f"{len(SITES)} sites of {len(frames.sensors)} sensors at 1 Hz, after {HISTORY_S // 3600} h of history each")
    print(f"{'service':20} {'idle, mCPU':>11} {'live, mCPU':>11} {'live, MiB':>10} {'peak, MiB':>10}")
    for name, process in services.items():
        now, peak = memory_mib(process.popen.pid), memory_mib(process.popen.pid, "VmHWM")
        print(f"{name:20} {idle[name]:11.0f} {live[name]:11.0f} {now:10.0f} {peak:10.0f}")


@click.command()
@seed_option
@click.option("--model", "model_path", type=Path, help="Of the simulated longwall. The paper's makes it load torch.")
def main(seed, model_path):
    model = model_path and Model.load(model_path)
    mine = simulate((HISTORY_S + LIVE_S + 1) / 86400, seed, (now_ms() // 1000 - HISTORY_S) * 1000, BUILD_UP)
    with (
        TemporaryDirectory() as folder,
        new_deployment(shared_env(), partitions=6) as env,
        stack(Path(folder), env, sites=()) as services,
    ):
        for site in SITES:
            services.publish(mine.site_text.replace(f"site: {mine.site.site}", f"site: {site}"), model)
        measure(services, join(list(mine.blocks())))


if __name__ == "__main__":
    main()
