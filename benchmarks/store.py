"""Bytes a reading and write speed over a long history, beside a table with a row per reading.

    python -m benchmarks.store [--way run]

Simulated readings go through the real stages for a few days, which are then repeated to fill the history.
"""

import tempfile
import time
from contextlib import contextmanager
from itertools import count, cycle
from pathlib import Path

import click
import numpy as np
from msgspec.structs import replace
from sqlalchemy import BigInteger, Column, Double, MetaData, SmallInteger, Table, Text, func, select

from benchmarks.deployed import way_option
from benchmarks.measure import seed_option
from firedamp.runtime.stage import Setup
from firedamp.schemas.base import Block
from firedamp.schemas.blocks import join, take
from firedamp.schemas.detections import Event, Exceedance
from firedamp.schemas.envelope import Envelope
from firedamp.schemas.networks import Network
from firedamp.store.engine import connect, sqlite_url
from firedamp.store.migrate import upgrade
from firedamp_cli.services import load_service
from firedamp_ingest.store import record_readings
from firedamp_lab.simulator import simulate
from firedamp_reporting_api.store.setups import publish_site
from tests.support.servers import new_database, shared_env

DAY_MS = 86_400_000
SAMPLE_DAYS = 4
BLOCK_FRAMES = 5000  # one request of a backfill
EVENTS_A_DAY = 7.5  # as in the first paper's mine
LIVE_SITES = 200
STAGES = ("event-detector", "risk-scorer", "dependency-analyzer", "forecaster")


@contextmanager
def scratch_store(way):
    if way == "run":
        with tempfile.TemporaryDirectory() as folder:
            yield connect(sqlite_url(Path(folder)))
    else:
        with new_database(shared_env()["FIREDAMP_DATABASE_URL"]) as url:
            yield connect(url)


def size_bytes(engine):
    """All that is allocated, with indexes and space that updates have left behind."""
    query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    with engine.connect() as connection:
        return connection.exec_driver_sql(
            query if engine.dialect.name == "sqlite" else "SELECT pg_database_size(current_database())"
        ).scalar()


def record(engine, recorder, messages_by_site):
    envelopes = [Envelope(id="", site=site, body=body) for site, body in messages_by_site]
    started = time.perf_counter()
    with engine.begin() as connection:
        recorder(connection, envelopes)
    return time.perf_counter() - started


def sample(seed=1, start_ms=1_600_000_000_000):
    """The site file, some days of frames in blocks, and what each stage says to them."""
    simulation = simulate(SAMPLE_DAYS, seed, start_ms)
    site, frames = simulation.site, join(list(simulation.blocks()))
    blocks = [take(frames, slice(first, first + BLOCK_FRAMES)) for first in range(0, len(frames), BLOCK_FRAMES)]
    said = {}
    for service in map(load_service, STAGES):
        stage = service.stage(Setup(site))
        state = stage.start()
        said[service.name] = service.record, [message for block in blocks for message in stage.step(state, block)]
    return simulation.site_text, site, blocks, said


def fill(engine, site, blocks, said, days):
    seconds = dict.fromkeys(("readings", "risk-scorer", "forecaster"), 0.0)
    series = {"readings": (record_readings, blocks), **said}
    for shift_ms in range(0, days * DAY_MS, SAMPLE_DAYS * DAY_MS):
        end_ms = blocks[0].times_ms[0] + days * DAY_MS
        for name in seconds:
            recorder, messages = series[name]
            for block in messages:
                if isinstance(block, Block) and block.times_ms[0] + shift_ms < end_ms:
                    moved = replace(block, times_ms=block.times_ms + shift_ms)
                    seconds[name] += record(engine, recorder, [(site.site, take(moved, moved.times_ms < end_ms))])

    found = [message for name in STAGES for message in said[name][1]]
    event, row = (next(it for it in found if isinstance(it, kind) and not it.ongoing) for kind in (Event, Exceedance))
    networks = cycle(message for message in found if isinstance(message, Network))
    for number, start_ms in enumerate(range(int(blocks[0].times_ms[0]), int(end_ms), int(DAY_MS / EVENTS_A_DAY))):
        span = {"start_ms": start_ms, "end_ms": start_ms + 300_000}
        rows = [replace(row, exceedance_id=f"{number}-{copy}", **span) for copy in range(5)]
        detections = [replace(event, event_id=str(number), **span), *rows]
        record(engine, said["event-detector"][0], [(site.site, it) for it in detections])
        network = replace(next(networks), event_id=str(number), start_ms=start_ms)
        record(engine, said["dependency-analyzer"][0], [(site.site, network)])
    return seconds


def live_seconds(engine, block, sites, first_ms):
    """Endless transactions, each with one more frame of every site."""
    for second in count():
        frame = replace(take(block, [second % len(block)]), times_ms=np.array([first_ms + second * 1000]))
        yield record(engine, record_readings, [(site, frame) for site in sites])


def row_per_reading(engine, site, blocks):
    rows = Table(
        "plain",
        MetaData(),
        Column("site", Text, primary_key=True),
        Column("sensor", Text, primary_key=True),
        Column("time_ms", BigInteger, primary_key=True),
        Column("value", Double),
        Column("quality", SmallInteger),
    )
    rows.create(engine)
    before, started = size_bytes(engine), time.perf_counter()
    for block in blocks:
        readings = [
            {"site": site.site, "sensor": sensor, "time_ms": time_ms, "value": value, "quality": code}
            for sensor, values, codes in zip(block.sensors, block.values.tolist(), block.quality.tolist(), strict=True)
            for time_ms, value, code in zip(block.times_ms.tolist(), values, codes, strict=True)
        ]
        with engine.begin() as connection:
            connection.execute(rows.insert(), readings)
    frames, wrote_s = sum(map(len, blocks)), time.perf_counter() - started
    with engine.connect() as connection:
        started = time.perf_counter()
        connection.execute(select(func.max(rows.c.value), func.avg(rows.c.value)).group_by(rows.c.sensor)).all()
        asked_ms = (time.perf_counter() - started) * 1000
    print(
        f"A row per reading: {(size_bytes(engine) - before) / frames / len(site.names):.0f} bytes a reading, "
        f"{frames / wrote_s:,.0f} frames/s, and {asked_ms:.0f} ms for the summary of {frames / 86_400:.2f} days"
    )


@click.command()
@way_option
@seed_option
@click.option("--days", default=106, show_default=True)
def main(way, seed, days):
    text, site, blocks, said = sample(seed)
    sensors, frames = len(site.names), days * 86_400
    with scratch_store(way) as engine:
        upgrade(engine)
        with engine.begin() as connection:
            publish_site(connection, text, "benchmark", "To measure with")
        print(f"{engine.dialect.name}, {days} simulated days of {sensors} sensors at 1 Hz")
        before = size_bytes(engine)
        for name, seconds in fill(engine, site, blocks, said, days).items():
            print(f"Backfill, storing {name}: {frames / seconds:,.0f} frames/s")
        print(f"With all results and indexes: {(size_bytes(engine) - before) / frames / sensors:.2f} bytes a reading")

        names = [f"live-{number}" for number in range(LIVE_SITES)]
        live = live_seconds(engine, blocks[0], names, int(blocks[0].times_ms[0]))
        took_ms = np.array([next(live) for _ in range(240)]) * 1000
        print(f"A second of {LIVE_SITES} live sites: mean {took_ms.mean():.0f} ms, worst {took_ms.max():.0f} ms")
        alone = live_seconds(engine, blocks[0], ["alone"], int(blocks[0].times_ms[0]))
        print(f"One frame in its own transaction: mean {np.mean([next(alone) for _ in range(500)]) * 1000:.2f} ms")
        row_per_reading(engine, site, blocks[:3])


if __name__ == "__main__":
    main()
