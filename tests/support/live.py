"""A live Firedamp for tests: chosen services in this process, or the real commands as processes."""

import asyncio
import os
import random
import signal
import socket
import subprocess
import sys
import time
from contextlib import asynccontextmanager, contextmanager, suppress
from datetime import UTC, datetime
from itertools import cycle

import httpx
import numpy as np
import pytest
from fastapi.testclient import TestClient

from firedamp.runtime.backend import Backend
from firedamp.runtime.local import LocalBackend
from firedamp.store.migrate import upgrade
from firedamp_cli.process.runner import Runner
from firedamp_cli.services import SERVICES, load_service
from firedamp_reporting_api.store.setups import publish_site
from tests.support.mines import SMALL_SITE

TOKEN = "a-token-that-only-tests-use"
AS_ADMIN = {"Authorization": f"Bearer {TOKEN}"}
_PORTS = cycle(random.SystemRandom().sample(range(10_000, 20_000), 10_000))


def eventually(check, timeout_s=60):
    """The first true result of `check`, which may also fail an assertion or a connection until then."""
    deadline = time.monotonic() + timeout_s
    while time.monotonic() < deadline:
        with suppress(AssertionError, httpx.TransportError):
            if result := check():
                return result
        time.sleep(0.1)
    result = check()
    assert result, f"still {result!r} after {timeout_s} s"
    return result


def standing_alarms(mine, site="small"):
    """The alarm list, by kind and sensor."""
    return {(it["kind"], it["sensor"]): it for it in mine.get(f"/v1/sites/{site}/alarms").json()["items"]}


def free_port():
    """Below the servers' ports and those that the system hands out, which any outgoing connection could take first."""
    while True:
        with suppress(OSError), socket.create_server(("127.0.0.1", next(_PORTS))) as probe:
            return probe.getsockname()[1]


def body_of(frames, backfill=False):
    """Frames as the body of POST /v1/sites/{site}/readings."""
    return {
        "backfill": backfill,
        "frames": [
            {
                "time": datetime.fromtimestamp(time_ms / 1000, UTC).isoformat(timespec="milliseconds"),
                "values": {name: value for name, value in zip(frames.sensors, row, strict=True) if not np.isnan(value)},
            }
            for time_ms, row in zip(frames.times_ms.tolist(), frames.values.T.tolist(), strict=True)
        ],
    }


class Live(TestClient):
    """An HTTP client with the admin's token, which also reaches the backend."""

    def __init__(self, app, backend):
        super().__init__(app, headers=AS_ADMIN)
        self.backend, self.engine = backend, backend.engine

    def submit(self, site, message):
        self.portal.call(self.backend.submit, site, message)

    def watch(self, site=None):
        """A list that fills with the envelopes of results from now on."""
        seen = []

        async def collect():
            async for envelope in self.backend.watch(site):
                seen.append(envelope)

        self._watching.append(self.portal.start_task_soon(collect))
        self.portal.call(asyncio.sleep, 0)
        return seen

    def __enter__(self):
        self._watching = []
        return super().__enter__()

    def __exit__(self, *error):
        for watching in self._watching:
            watching.cancel()
        super().__exit__(*error)


@contextmanager
def live(where, *services, sites=(SMALL_SITE,), watched=(), ready=True):
    """Services, by name or as objects; all seven if none are given. `where` is a folder or a backend."""
    backend = where if isinstance(where, Backend) else LocalBackend(where)
    upgrade(backend.engine)
    with backend.engine.begin() as connection:
        for text in sites:
            publish_site(connection, text, "test", "To test with")
    chosen = [load_service(service) if isinstance(service, str) else service for service in services or SERVICES]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FIREDAMP_ADMIN_TOKEN", TOKEN)
        runner = Runner(chosen, backend, watched)
        runner.app.router.lifespan_context = asynccontextmanager(lambda _: _while_running(runner))
        with Live(runner.app, backend) as client:
            eventually(lambda: not ready or client.get("/readyz").is_success)
            yield client


async def _while_running(runner):
    async with runner.running():
        yield


class Process:
    """`firedamp ARGUMENTS --port FREE`. It can be killed and started again, on the same port."""

    def __init__(self, log_path, *arguments, env=None):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.client = httpx.Client(base_url=self.url, headers=AS_ADMIN, timeout=60, trust_env=False)
        self.log_path = log_path
        self._command = [sys.executable, "-m", "firedamp_cli", *map(str, arguments), "--port", str(self.port)]
        self._env = os.environ | {"FIREDAMP_ADMIN_TOKEN": TOKEN, "OMP_NUM_THREADS": "1"} | (env or {})
        self.popen = None

    def start(self):
        with self.log_path.open("ab") as log:
            self.popen = subprocess.Popen(
                self._command, env=self._env, stdout=log, stderr=log, cwd=self.log_path.parent
            )
        return self

    def wait_until_ready(self):
        def ready():
            if self.popen.poll() is not None:
                raise RuntimeError(f"{self._command} ended:\n{self.log_path.read_text()[-4000:]}")
            return self.client.get("/readyz").status_code == 200

        eventually(ready, 180)
        return self

    def kill(self):
        self.popen.kill()
        self.popen.wait()

    def stop(self):
        """By SIGTERM. Gives the exit status."""
        self.popen.send_signal(signal.SIGTERM)
        try:
            return self.popen.wait(60)
        finally:
            self.kill()


@contextmanager
def firedamp_run(folder, *arguments, sites=(SMALL_SITE,), env=None):
    """`firedamp run` as a process, ready, with its data in folder/data and its log in folder/run.log."""
    for number, text in enumerate(sites):
        (folder / f"site-{number}.yaml").write_text(text)
        arguments = (*arguments, "--site", folder / f"site-{number}.yaml")
    process = Process(folder / "run.log", "run", "--data", folder / "data", *arguments, env=env).start()
    try:
        yield process.wait_until_ready()
    finally:
        process.kill()
        process.client.close()
