"""The overview of 200 sites beside a status for each, and checking a token beside looking it up every time."""

import asyncio
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import yaml
from fastapi import Request

from firedamp.access import command_caller
from firedamp.clock import now_ms
from firedamp.runtime.local import LocalBackend
from firedamp.schemas.envelope import Envelope
from firedamp.series.quality import judge
from firedamp.store import setups, tokens
from firedamp.store.readings import record_readings
from firedamp.web.callers import Doorkeeper
from firedamp_reporting_api.status import overview, site_status

SITES, SENSORS, CHECKS = 200, 28, 2000


def add_site(connection, name):
    meters = {f"M{n}": {"subsystem": "methane", "warning": 1, "alarm": 1.5, "target": n < 3} for n in range(SENSORS)}
    file = {"site": name, "timezone": "UTC", "interval_s": 600, "baseline_s": 600, "sensors": meters}
    setups.publish_site(connection, yaml.safe_dump(file), "benchmark", "")
    site = setups.current_site(connection, name)
    frame = judge(site, np.array([now_ms()]), np.full((SENSORS, 1), 0.3))
    record_readings(connection, [Envelope(id="", site=name, body=frame)])
    return site


def cpu_ms(work):
    def once():
        started = time.process_time()
        work()
        return (time.process_time() - started) * 1000

    return statistics.median(once() for _ in range(5))


async def check_token(keeper, secret, remembering):
    request = Request({"type": "http", "headers": [(b"authorization", f"Bearer {secret}".encode())]})
    for _ in range(CHECKS):
        if not remembering:
            keeper.forget()
        assert await keeper.identify(request)


with tempfile.TemporaryDirectory() as folder:
    engine, caller = LocalBackend(Path(folder)).engine, command_caller()
    with engine.begin() as connection:
        sites = [add_site(connection, f"site-{number}") for number in range(SITES)]
        _, secret = tokens.issue_token(connection, caller, "gateway", ["*"], ["write"])
    with engine.connect() as connection:
        together = cpu_ms(lambda: overview(connection, caller, now_ms()))
        apart = cpu_ms(lambda: [site_status(connection, site, now_ms()) for site in sites])
    print(f"{SITES} sites of {SENSORS} sensors: overview {together:.0f} ms of CPU; a status for each {apart:.0f} ms")

    remembered, looked_up = (
        cpu_ms(lambda mode=mode: asyncio.run(check_token(Doorkeeper(engine), secret, mode))) / CHECKS * 1000
        for mode in (True, False)
    )
    print(f"Checking a token: {remembered:.0f} µs of CPU; looking it up every time {looked_up:.0f} µs")
