"""One site's history, over HTTP and through every stage, until all its results are stored.

python -m benchmarks.backfill [--way run]
"""

import time

import click

from benchmarks.deployed import Client, bodies_of, cpu_report, deployed, wait_for_stages, way_option
from benchmarks.measure import seed_option
from firedamp.schemas.blocks import join
from firedamp_lab.simulator import simulate
from firedamp_reporting_api.store.readings import reading_summary
from firedamp_reporting_api.store.risk import latest_risk


@click.command()
@way_option
@seed_option
@click.option("--days", default=7.0, show_default=True)
def main(way, seed, days):
    simulation = simulate(days, seed)
    site, frames = simulation.site, join(list(simulation.blocks()))
    bodies, last_ms = bodies_of(frames, backfill=True), int(frames.times_ms[-1])
    with deployed(way, [simulation.site_text]) as firedamp:
        print(f"firedamp {way}: a backfill of {len(frames):,} frames of {len(site.names)} sensors")
        client, started_s = Client(firedamp.ingest), time.monotonic()
        with cpu_report(firedamp, len(frames)):
            for body in bodies:
                client.post(site.site, body)
            wait_for_stages(firedamp, [site.site], last_ms)
            print(f"  {len(frames) / (time.monotonic() - started_s):,.0f} frames a second")
        with firedamp.engine.connect() as connection:
            stored = reading_summary(connection, site.site, site.names, 0, last_ms + 1)
            assert [it.readings for it in stored.values()] == frames.usable.sum(axis=1).tolist()
            assert latest_risk(connection, site.site).time_ms == last_ms


if __name__ == "__main__":
    main()
