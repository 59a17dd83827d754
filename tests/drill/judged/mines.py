"""Mines that send what their meters read, once a second, and keep a story of it for the judge."""

import subprocess
import time
from contextlib import suppress

import httpx
import yaml

from tests.judge.story import Frame, Meter, Story
from tests.support.live import free_port
from tests.support.servers import SCRIPT

CLEAN = 0.3
OFF_DELAY_S, SILENT_AFTER_S = 3, 8
METERS = ("STANDING", "RISING", "FALLING", "PULSE")
SPARE = "SPARE"  # its limit may be changed, so it is not judged


class Mine:
    """One gateway posts every meter's value. What is refused waits, and goes with the next request."""

    changes_only = False

    def __init__(self, name, clock=lambda now_s: now_s, quality="good"):
        self.name, self.clock, self.quality, self.alive = name, clock, quality, True
        self.values = dict.fromkeys((*METERS, SPARE), CLEAN)
        meters = dict.fromkeys(METERS, Meter("gas", changes_only=self.changes_only))
        self.story, self.horns, self.looks = Story(meters, OFF_DELAY_S, SILENT_AFTER_S), [], []
        self._waiting = []

    def site_file(self):
        meter = {"subsystem": "methane", "unit": "%CH4", "resolution": 0.1, "warning": 1.0, "alarm": 1.5}
        sensors = {name: meter | {"changes_only": self.changes_only} for name in self.values}
        site = {"site": self.name, "timezone": "UTC", "interval_s": 1, "baseline_s": 600, "sensors": sensors}
        return site | {"silent_after_s": SILENT_AFTER_S, "detection": {"off_delay_s": OFF_DELAY_S}}

    def site_text(self):
        return yaml.safe_dump(self.site_file())

    def send(self, deployment):
        if self.alive:
            self._post(deployment, self._frames(time.time()))

    def close(self):
        pass

    def _frames(self, now_s):
        cells = {name: (value, self.quality) for name, value in self.values.items()}
        return [Frame(now_s, "gas", self.clock(now_s), cells)]

    def _post(self, deployment, frames):
        self.story.frames += frames
        self._waiting += frames
        with suppress(httpx.HTTPError):
            body = {"frames": [frame.as_json() for frame in self._waiting]}
            deployment.ask("POST", f"/v1/sites/{self.name}/readings", body, "ingest", timeout_s=5)
            self._waiting.clear()


class LaggingMine(Mine):
    """The methane gateway's readings arrive 5 s after those of another gateway, which has the same token."""

    def site_file(self):
        file = super().site_file()
        file["sensors"]["AIR"] = {"subsystem": "ventilation", "unit": "m/s"}
        return file

    def send(self, deployment):
        now_s = time.time()
        self._post(deployment, [Frame(now_s, "air", now_s, {"AIR": (2.0, "good")})])
        if self.alive:
            self._post(deployment, [frame._replace(stamp_s=frame.stamp_s - 5) for frame in self._frames(now_s)])


class ChangesMine(Mine):
    """Only changes are sent, and else heartbeats."""

    changes_only = True

    def __init__(self, name):
        super().__init__(name)
        self._sent = {}

    def _frames(self, now_s):
        (frame,) = super()._frames(now_s)
        changes = {name: cell for name, cell in frame.cells.items() if cell != self._sent.get(name)}
        self._sent = frame.cells
        return [frame._replace(cells=changes)]


class OpcUaMine(ChangesMine):
    """Firedamp subscribes to a node-opcua server. When the gateway dies, the server says so in its tags' status."""

    def __init__(self, name):
        super().__init__(name)
        self._port = free_port()
        command = [SCRIPT, "opcua", str(self._port), *self.values]
        self._server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1)
        if "listening\n" not in self._server.stdout:
            raise OSError("The OPC UA server did not start.")
        self.send(None)

    def site_file(self):
        file = super().site_file()
        for name, sensor in file["sensors"].items():
            sensor["tag"] = f"ns=1;s={name}"
        return file | {"source": {"opcua": {"url": f"opc.tcp://127.0.0.1:{self._port}", "security": "none"}}}

    def send(self, deployment):
        self.quality, status = ("good", "Good") if self.alive else ("bad", "UncertainNoCommunicationLastUsableValue")
        (frame,) = self._frames(time.time())
        self.story.frames.append(frame)
        for name, (value, _) in frame.cells.items():
            print(name, value, status, file=self._server.stdin)

    def close(self):
        self._server.communicate()
