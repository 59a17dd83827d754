"""What open consoles cost with hundreds of sites, and checking a token beside looking it up every time."""

import asyncio
import tempfile
import time
from pathlib import Path

import numpy as np
import yaml
from fastapi import Request

from firedamp.clock import now_ms
from firedamp.runtime.local import LocalBackend
from firedamp.schemas.envelope import Envelope
from firedamp.store.setups import current_site
from firedamp.web.callers import Authenticator
from firedamp_cli.deployment import command_caller
from firedamp_ingest.cleaning.quality import clean_frames
from firedamp_ingest.store import record_readings
from firedamp_reporting_api.console.alarm_banner import GradeCache, read_alarm_banner
from firedamp_reporting_api.store import setups, tokens

SENSORS, SECONDS, CHECKS = 28, 5, 2000


def add_site(connection, name):
    meters = {f"M{n}": {"subsystem": "methane", "warning": 1, "alarm": 1.5, "target": n < 3} for n in range(SENSORS)}
    file = {"site": name, "timezone": "UTC", "interval_s": 600, "baseline_s": 600, "sensors": meters}
    setups.publish_site(connection, yaml.safe_dump(file), "benchmark", "")
    frame = clean_frames(current_site(connection, name), np.array([now_ms()]), np.full((SENSORS, 1), 0.3))
    record_readings(connection, [Envelope(id="", site=name, body=frame)])


def consoles_cpu_ms(engine, consoles):
    """For one second in which each asks once about every site."""
    grades, start_ms, started_s = GradeCache(), now_ms(), time.process_time()
    for asked_ms in range(start_ms, start_ms + SECONDS * 1000, 1000 // consoles):
        with engine.connect() as connection:
            read_alarm_banner(connection, grades, command_caller(), asked_ms)
    return (time.process_time() - started_s) * 1000 / SECONDS


async def token_cpu_us(engine, secret, remembering):
    keeper, started_s = Authenticator(engine), time.process_time()
    request = Request({"type": "http", "headers": [(b"authorization", f"Bearer {secret}".encode())]})
    for _ in range(CHECKS):
        if not remembering:
            keeper.forget()
        assert await keeper.identify(request)
    return (time.process_time() - started_s) * 1e6 / CHECKS


def main(engine):
    print(f"ms of CPU a second, for consoles that see every site of {SENSORS} sensors")
    print("  sites  1 console  20 consoles")
    for added in (range(20), range(20, 200), range(200, 500)):
        with engine.begin() as connection:
            for number in added:
                add_site(connection, f"site-{number}")
        print(f"  {added.stop:5}{consoles_cpu_ms(engine, 1):11.0f}{consoles_cpu_ms(engine, 20):13.0f}")

    with engine.begin() as connection:
        _, secret = tokens.issue_token(connection, command_caller(), "gateway", ["*"], ["write"])
    remembered, looked_up = (asyncio.run(token_cpu_us(engine, secret, mode)) for mode in (True, False))
    print(f"Checking a token: {remembered:.0f} µs of CPU; looking it up every time {looked_up:.0f} µs")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(LocalBackend(Path(folder)).engine)
