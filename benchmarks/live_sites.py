"""Sites that post the same rows once a second, each with its own token and connection, spread over the second."""

import asyncio
import json
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle

import uvloop

from benchmarks.deployed import Client
from firedamp.clock import now_ms
from firedamp.schemas.codec import encode
from firedamp_ingest.replay import as_readings
from firedamp_reporting_api.times import format_time

LOOK_EVERY_S = 0.05
GIVE_UP_S = 30


class Gateway:
    def __init__(self, port, site, token):
        self.port, self.reader, self.writer = port, None, None
        self.head = f"POST /v1/sites/{site}/readings HTTP/1.1\r\nHost: firedamp\r\nAuthorization: Bearer {token}\r\n"

    async def post(self, body):
        request = f"{self.head}Content-Length: {len(body)}\r\n\r\n".encode() + body
        while True:
            if self.writer is None or self.writer.is_closing():
                self.reader, self.writer = await asyncio.open_connection("127.0.0.1", self.port)
            try:
                self.writer.write(request)
                head = await self.reader.readuntil(b"\r\n\r\n")
                answer = await self.reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
            except (ConnectionError, asyncio.IncompleteReadError):  # the server closes a connection that has been idle
                self.close()
                continue
            if head.split()[1] not in (b"429", b"503"):
                assert b'"frames_accepted":1,' in answer, answer
                return
            await asyncio.sleep(0.2)

    def close(self):
        if self.writer:
            self.writer.close()


class Mines:
    def __init__(self, firedamp, sites, frames, crossings):
        self.firedamp, self.sites, self.crossings = firedamp, sites, crossings
        self.rows = [frame.values for frame in as_readings(frames).frames]
        self.tokens = {site: issue_token(firedamp, site) for site in sites}
        self.lookers, self.stopped = ThreadPoolExecutor(64), threading.Event()
        self.acknowledged, self.alarms = [], []
        self.started_s = time.monotonic()

    async def send_all(self):
        await asyncio.gather(*map(self.send, range(len(self.sites)), self.sites))

    async def send(self, number, site):
        """On one event loop and without an HTTP library, since the senders share the cores with what they measure."""
        gateway = Gateway(self.firedamp.ingest.port, site, self.tokens[site])
        for second, row in enumerate(cycle(self.rows)):
            due_s = self.started_s + second + number / len(self.sites)
            await asyncio.sleep(due_s - time.monotonic())
            if self.stopped.is_set():
                break
            if meter := self.crossings.get((site, second)):
                self.alarms.append(self.lookers.submit(self.look_for, site, meter, due_s))
            read_ms = now_ms() - round((time.monotonic() - due_s) * 1000)
            frame = {"time": format_time(read_ms), "values": row | {meter: 5.0} if meter else row}
            await gateway.post(encode({"frames": [frame]}))
            self.acknowledged.append((second, time.monotonic() - due_s))
        gateway.close()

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
    with ThreadPoolExecutor(1) as senders:
        sent = senders.submit(uvloop.run, mines.send_all())
        try:
            yield mines
        finally:
            mines.stopped.set()
        sent.result()
