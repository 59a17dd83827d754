"""Live sites: from a reading past its limit to its alarm in the API, and whether any stage falls behind.

    python -m benchmarks.latency --sites 200
    python -m benchmarks.latency --way run --sites 20

Each site posts 28 sensors once a second, with a token of its own. It has a history, so every stage is at work.
Times count from when a reading was due, so a sender that is held up hides nothing.
"""

import time

import click
import numpy as np

from benchmarks.deployed import (
    Client,
    bodies_of,
    cpu_report,
    deployed,
    site_texts,
    wait_for_stages,
    way_option,
)
from benchmarks.live_sites import live_sites
from benchmarks.measure import seed_option
from firedamp.clock import now_ms
from firedamp.schemas.blocks import join, take
from firedamp.store.progress import all_cursors
from firedamp_lab.simulator import simulate

HISTORY_S = 700
WARM_UP_S = 15
CROSSINGS_PER_S = 3


def plan_crossings(sites, meters, seconds, seed):
    """Each is on a meter of its own, so it raises an alarm of its own."""
    places = np.random.default_rng(seed).permutation([(site, meter) for site in sites for meter in meters]).tolist()
    chosen = enumerate(places[: seconds * CROSSINGS_PER_S])
    return {(site, WARM_UP_S + number // CROSSINGS_PER_S): meter for number, (site, meter) in chosen}


def watch_lag(firedamp, seconds):
    """For each second, how long each stage's latest message had waited, in its worst partition."""
    lags_ms, started_s = {}, time.monotonic()
    with firedamp.engine.connect() as connection:
        for second in range(seconds):
            time.sleep(max(0, started_s + second + 1 - time.monotonic()))
            for cursor in all_cursors(connection):
                of_stage = lags_ms.setdefault(cursor.service, np.zeros(seconds))
                of_stage[second] = max(of_stage[second], cursor.lag_ms)
    return lags_ms


@click.command()
@way_option
@seed_option
@click.option("--sites", "site_count", default=200, show_default=True)
@click.option("--seconds", default=240, show_default=True, help="In 240, the store settles each site's tail once.")
def main(way, seed, site_count, seconds):
    simulation = simulate(0.1, seed)
    frames, sites = join(list(simulation.blocks())), [f"site-{number}" for number in range(site_count)]
    meters = [name for name, it in simulation.site.sensors.items() if it.subsystem == "methane" and it.alarm]
    rows = [simulation.site.rows[name] for name in meters]
    frames.values[rows] = frames.values[rows].clip(max=0.5)  # so that no alarm stands before its crossing
    history, live = take(frames, slice(HISTORY_S)), take(frames, slice(HISTORY_S, HISTORY_S + WARM_UP_S + seconds))

    with deployed(way, site_texts(simulation.site_text, sites, baseline_s=600)) as firedamp:
        history.times_ms[:] = now_ms() - 1000 * np.arange(HISTORY_S, 0, -1)
        client, (body,) = Client(firedamp.ingest), bodies_of(history, backfill=True)
        for site in sites:
            client.post(site, body)
        wait_for_stages(firedamp, sites, int(history.times_ms[-1]))

        print(f"firedamp {way}: {site_count} live sites for {seconds} s", flush=True)
        with live_sites(firedamp, sites, live, plan_crossings(sites, meters, seconds, seed)) as mines:
            time.sleep(WARM_UP_S)
            with cpu_report(firedamp, site_count * seconds):
                lags_ms = watch_lag(firedamp, seconds)
        alarmed_s = [alarm.result() for alarm in mines.alarms]
        acknowledged_s = [took_s for second, took_s in mines.acknowledged if second >= WARM_UP_S]

    for name, times_s in (("alarm in the API", alarmed_s), ("acknowledged", acknowledged_s)):
        p50, p99, worst = np.percentile(times_s, [50, 99, 100]) * 1000
        print(f"  reading to {name}: p50 {p50:.0f} ms, p99 {p99:.0f} ms, worst {worst:.0f} ms, of {len(times_s):,}")
    print("  mean lag in each third of the run, ms:")
    for service, of_stage in sorted(lags_ms.items()):
        print(f"  {service:20}", *(f"{third.mean():7.0f}" for third in np.array_split(of_stage, 3)))


if __name__ == "__main__":
    main()
