"""The memory of `firedamp run` while one site replays a month, alarms and all, and 19 others are live.

python -m benchmarks.memory
"""

import time

import click

from benchmarks.deployed import (
    Client,
    bodies_of,
    cpu_report,
    deployed,
    memory_mib,
    site_texts,
    wait_for_stages,
)
from benchmarks.live_sites import live_sites
from benchmarks.measure import seed_option
from firedamp.schemas.blocks import take
from firedamp_lab.simulator import simulate

SITES = [f"site-{number}" for number in range(20)]
DAY_FRAMES = 86_400
REPORTS = 10


@click.command()
@seed_option
@click.option("--days", default=30, show_default=True)
def main(seed, days):
    simulation = simulate(days, seed)
    calm = take(next(simulate(0.1, seed).blocks()), slice(600))
    with deployed("run", site_texts(simulation.site_text, SITES)) as firedamp, live_sites(firedamp, SITES[1:], calm):
        print(f"firedamp run: {days} days replayed beside {len(SITES) - 1} live sites")
        client, pid, sent, started_s = Client(firedamp.ingest), firedamp.pids["run"], 0, time.monotonic()
        report_every = days * DAY_FRAMES // REPORTS
        with cpu_report(firedamp, days * DAY_FRAMES):
            for block in simulation.blocks():
                for body in bodies_of(block, backfill=False):
                    client.post(SITES[0], body)
                if sent // report_every != (sent := sent + len(block)) // report_every:
                    print(f"  day {sent / DAY_FRAMES:4.1f}: {memory_mib(pid):4.0f} MiB", flush=True)
            wait_for_stages(firedamp, SITES[:1], int(block.times_ms[-1]))
            rate = sent / (time.monotonic() - started_s)
            print(f"  {memory_mib(pid, 'VmHWM'):.0f} MiB at most; {rate:,.0f} frames a second")


if __name__ == "__main__":
    main()
