"""A mine's devices and broker, by other makers than our client libraries, on loopback. Each can be restarted."""

import asyncio
import getpass
import json
import os
import shutil
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import yaml

from firedamp.schemas.frames import Quality
from firedamp.site import parse_site
from firedamp_ingest.intake.devices import Link, describe_failure
from firedamp_ingest.sources import devices_of
from tests.support.live import eventually, free_port
from tests.support.requirements import unavailable

SCRIPT = Path(__file__).parents[2] / "infra" / "servers.sh"
USERNAME, PASSWORD = "firedamp", "a-password-that-only-tests-use"
METHANE = {"subsystem": "methane", "warning": 1.3}


def site_text(sensors, **source):
    site = {"site": "pit", "timezone": "UTC", "interval_s": 0.2, "baseline_s": 600}
    return yaml.safe_dump(site | {"sensors": sensors, "source": source}, sort_keys=False)


def site_with(sensors, **source):
    return parse_site(site_text(sensors, **source))


class NodePeer:
    """infra/servers/NAME/server.cjs, which says what it takes."""

    def __init__(self, name, *arguments, env=None):
        if not shutil.which("npm"):
            unavailable(f"the {name} peer needs npm")
        self._command, self._env = [SCRIPT, name, *map(str, arguments)], os.environ | (env or {})

    def start(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        self.process = subprocess.Popen(self._command, env=self._env, **pipes)
        assert "listening\n" in self.process.stdout, f"{self._command[:2]} did not start"
        return self

    def tell(self, line):
        print(line, file=self.process.stdin)

    def ask(self, message):
        self.tell(json.dumps(message))
        return int(next(line for line in self.process.stdout if line.strip().isdigit()))

    def kill(self):
        self.process.kill()
        with suppress(BrokenPipeError), self.process:  # closes its pipes, and waits
            pass

    __enter__ = start

    def __exit__(self, *_):
        self.kill()


class Mosquitto:
    """It takes only TLS with a login."""

    def __init__(self, folder):
        self._program = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
        if not self._program:
            unavailable("the MQTT broker is not installed. Run: apt-get install mosquitto mosquitto-clients")
        self.port, self.certificate, self._settings = free_port(), folder / "broker.pem", folder / "mosquitto.conf"
        self.url = f"mqtts://127.0.0.1:{self.port}"
        self.logins = json.dumps({self.url: {"username": USERNAME, "password": PASSWORD}})
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", folder / "key.pem"]
        names = ["-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1"]
        subprocess.run(
            ["openssl", "req", "-x509", *key, *names, "-out", self.certificate], check=True, capture_output=True
        )
        subprocess.run(["mosquitto_passwd", "-c", "-b", folder / "logins", USERNAME, PASSWORD], check=True)
        self._settings.write_text(
            f"user {getpass.getuser()}\nlog_dest none\npassword_file {folder}/logins\nlistener {self.port} 127.0.0.1\n"
            f"certfile {self.certificate}\nkeyfile {folder}/key.pem\n"
        )

    def start(self):
        self.process = subprocess.Popen([self._program, "-c", self._settings])
        eventually(self._listens)
        return self

    def _listens(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True

    def settings(self, **more):
        return {"url": self.url, "ca_certificate": self.certificate.read_text(), **more}

    def publish(self, topic, payload, retain=False):
        login = ["-u", USERNAME, "-P", PASSWORD, "--cafile", self.certificate, "-h", "127.0.0.1", "-p", str(self.port)]
        subprocess.run(["mosquitto_pub", *login, "-q", "1", "-t", topic, "-m", payload, *["-r"] * retain], check=True)

    def edge_node(self):
        return NodePeer("sparkplug", self.url, USERNAME, PASSWORD, self.certificate)

    def kill(self):
        self.process.kill()
        self.process.wait()

    __enter__ = start

    def __exit__(self, *_):
        self.kill()


class RecordingLink(Link):
    def __init__(self, site, device, position):
        super().__init__(site, device, Path(os.devnull))
        self.position, self.sent, self.failures = position, [], []

    def _send(self, received):
        self.sent.append(received)

    async def _submit(self, received):
        self.sent.append(received)

    def readings(self, sensor, backfill=False):
        """What has gone to ingest, as (time, value, quality)."""
        row = self.site.rows[sensor]
        return [
            (time_ms, None if np.isnan(value) else value, quality)
            for it in list(self.sent)
            if it.backfill == backfill
            for time_ms, value, quality in zip(it.times_ms, it.values[row], it.quality[row], strict=True)
            if not np.isnan(value) or quality == Quality.UNREADABLE
        ]

    def shows(self, sensor, value, quality=Quality.GOOD):
        """Waits until the Sources page would show this."""

        def is_shown():
            reading, _ = self._seen.get(sensor, (None, None))
            assert reading, self.failures
            shown = None if np.isnan(reading.value) else round(reading.value, 6)
            assert (shown, reading.quality) == (value, quality), reading
            return reading

        return eventually(is_shown, 30)


@contextmanager
def running(site, position=None):
    """The site's devices, in a thread of their own and without ingest. Each is run again when it fails."""
    links = [RecordingLink(site, device, position) for device in devices_of(site)]
    stopped = threading.Event()

    async def keep(link):
        while True:
            try:
                await link.device.run(link)
            except Exception as error:
                link.failures.append(describe_failure(error))
            await asyncio.sleep(0.1)

    async def run():
        tasks = [asyncio.create_task(keep(link)) for link in links]
        await asyncio.to_thread(stopped.wait)
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)

    thread = threading.Thread(target=lambda: asyncio.run(run()))
    thread.start()
    try:
        yield links
    finally:
        stopped.set()
        thread.join()
