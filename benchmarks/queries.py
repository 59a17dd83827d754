"""The API and the console over a long history, while that site and 19 others send readings.

    python -m benchmarks.queries [--way run]

The history is four simulated days over and over, with alarms at their usual rate, written straight to the store.
Pages are also loaded in Chromium.
"""

import time

import click
import numpy as np

from benchmarks.deployed import Client, deployed, site_texts, way_option
from benchmarks.live_sites import live_sites
from benchmarks.measure import seed_option
from benchmarks.past_alarms import past_alarms
from benchmarks.store import DAY_MS, fill, record, sample, size_bytes
from firedamp.clock import now_ms
from firedamp.schemas.blocks import take
from firedamp_alert_grader.store import record_alarms
from firedamp_reporting_api.times import format_time
from tests.support.chromium import chromium_page

OTHER_SITES = [f"site-{number}" for number in range(19)]
ASKED, LOADED = 40, 3
USER = {"name": "dispatcher", "password": "a long passphrase"}


def questions(site, days):
    """Paths, each with the days that it spans, if any."""
    whole = ("readings/summary", "risk?points=1000", "events?limit=1000", "exceedances", "unobserved", "recurrence")
    api = [
        *(("readings?points=1000", span) for span in (days, 3, 0.1)),
        (f"readings?points=1000&sensor={site.targets[0]}", days),
        *((path, days) for path in (*whole, "forecasts", "readings/frames")),
        *((path, None) for path in ("status", "alarms", "alarms?open=true", "forecasts/latest")),
    ]
    pages = [
        *((path, None) for path in ("", "/alarms", "/events", "/events/100", "/meters", "/handover")),
        *(("/trends", span) for span in (days, 1)),
        *(("/report?page=1", span) for span in (days, 7, 1)),
        ("/report", days),  # whole, as for printing
    ]
    return (
        [(f"/v1/sites/{site.site}/{path}", span) for path, span in api],
        [("/", None), *((f"/sites/{site.site}{path}", span) for path, span in pages)],
    )


def times_ms(fetch, path, days, count, rng):
    """No two requests ask for the same span."""
    took_ms = []
    for _ in range(count):
        end_ms = now_ms() - int(rng.integers(60_000))
        span = days and f"start={format_time(end_ms - int(days * DAY_MS))}&end={format_time(end_ms)}"
        started_s = time.perf_counter()
        fetch(f"{path}{'&' if '?' in path else '?'}{span}" if days else path)
        took_ms.append((time.perf_counter() - started_s) * 1000)
    return took_ms


@click.command()
@way_option
@seed_option
@click.option("--days", default=106, show_default=True)
def main(way, seed, days):
    text, site, blocks, said = sample(seed, now_ms() // 1000 * 1000 - days * DAY_MS)
    sites, rng = [site.site, *OTHER_SITES], np.random.default_rng(seed)
    api, pages = questions(site, days)
    with deployed(way, site_texts(text, sites)) as firedamp:
        fill(firedamp.engine, site, blocks, said, days)
        changes = list(past_alarms(site, now_ms() - days * DAY_MS, now_ms()))
        record(firedamp.engine, record_alarms, [(site.site, alarm) for alarm in changes])
        firedamp.api.client.post("/v1/users", json=USER | {"roles": {"*": "dispatcher"}}).raise_for_status()
        with live_sites(firedamp, sites, take(blocks[0], slice(600))), chromium_page(firedamp.api.url) as browser:
            assert browser.request.post(f"{firedamp.api.url}/v1/session", data=USER).ok

            def load(path):
                assert browser.goto(firedamp.api.url + path).ok and "sign-in" not in browser.url

            print(f"firedamp {way}: {days} days of history, {len(sites)} live sites")
            print(f"  {len({alarm.alarm_id for alarm in changes}):,} past alarms, with {len(changes):,} changes")
            print(f"  {size_bytes(firedamp.engine) / days / 1e6:.1f} MB a day in the database")
            print(f"  {'ms':48}{'days':>5}{'median':>8}{'p95':>6}{'first':>7}{'slowest load in Chromium':>26}")
            client = Client(firedamp.api)
            for path, span in api + pages:
                took_ms = times_ms(client.ask, path, span, ASKED, rng)
                loads_ms = times_ms(load, path, span, LOADED if (path, span) in pages else 0, rng)
                browser.goto("about:blank")
                figures = "{:8.0f}{:6.0f}{:7.0f}".format(*np.percentile(took_ms, [50, 95]), took_ms[0])
                loaded = f"{max(loads_ms):26.0f}" if loads_ms else ""
                print(f"  {path.replace(site.site, 'S'):48}{span or '':>5}{figures}{loaded}", flush=True)


if __name__ == "__main__":
    main()
