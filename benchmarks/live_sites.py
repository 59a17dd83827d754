"""Sites that post the same rows once a second, each with its own token and connection, spread over the second."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle

from benchmarks.deployed import Client
from firedamp.clock import now_ms
from firedamp.schemas.codec import encode
from firedamp_ingest.replay import as_readings
from firedamp_reporting_api.times import format_time

LOOK_EVERY_S = 0.05
GIVE_UP_S = 30


class Mines:
    def __init__(self, firedamp, sites, frames, crossings):
        self.firedamp, self.sites, self.crossings = firedamp, sites, crossings
        self.rows = [frame.values for frame in as_readings(frames).frames]
        self.tokens = {site: issue_token(firedamp, site) for site in sites}
        self.lookers, self.stopped = ThreadPoolExecutor(64), threading.Event()
        self.acknowledged, self.alarms = [], []
        self.started_s = time.monotonic()

    def send(self, number, site):
        client = Client(self.firedamp.ingest)
        for second, row in enumerate(cycle(self.rows)):
            due_s = self.started_s + second + number / len(self.sites)
            if self.stopped.wait(due_s - time.monotonic()):
                return
            if meter := self.crossings.get((site, second)):
                self.alarms.append(self.lookers.submit(self.look_for, site, meter, due_s))
            read_ms = now_ms() - round((time.monotonic() - due_s) * 1000)
            frame = {"time": format_time(read_ms), "values": row | {meter: 5.0} if meter else row}
            client.post(site, encode({"frames": [frame]}), self.tokens[site])
            self.acknowledged.append((second, time.monotonic() - due_s))

    def look_for(self, site, meter, due_s):
        client = Client(self.firedamp.api)
        while time.monotonic() - due_s < GIVE_UP_S:
            # Less often as the wait grows, or the looking would itself be what overloads the machine.
            time.sleep(max(LOOK_EVERY_S, (time.monotonic() - due_s) / 4))
            items = json.loads(client.ask(f"/v1/sites/{site}/alarms?kind=limit&sensor={meter}"))["items"]
            if any(alarm["severity"] == "alarm" for alarm in items):
                break
        return time.monotonic() - due_s


def issue_token(firedamp, site):
    token = {"name": site, "sites": [site], "scopes": ["write"]}
    return firedamp.api.client.post("/v1/tokens", json=token).raise_for_status().json()["token"]


@contextmanager
def live_sites(firedamp, sites, frames, crossings=None):
    """`crossings` names, by site and second, a meter that reads past its alarm limit then."""
    mines = Mines(firedamp, sites, frames, crossings or {})
    with ThreadPoolExecutor(len(sites)) as senders:
        sent = senders.map(mines.send, range(len(sites)), sites)
        try:
            yield mines
        finally:
            mines.stopped.set()
        list(sent)
