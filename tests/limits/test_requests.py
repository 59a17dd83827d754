"""Requests past each limit, to a `firedamp run` that has little memory and processor time to spare."""

import json
import os
import resource
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest

from firedamp_reporting_api.routes.stream import MAX_STREAMS
from tests.support.live import AS_ADMIN, eventually, firedamp_run
from tests.support.people import ok, send

SPARE_BYTES = 400 * 2**20
CPU_S = 5
SITE = "/v1/sites/small"
FRAME = {"time": "2020-01-06T00:00:00Z", "values": {"FACE": 0.3}}


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    with firedamp_run(tmp_path_factory.mktemp("run")) as process:
        status = dict(line.split(":") for line in Path(f"/proc/{process.popen.pid}/status").read_text().splitlines())
        limit = int(status["VmData"].split()[0]) * 1024 + SPARE_BYTES
        resource.prlimit(process.popen.pid, resource.RLIMIT_DATA, (limit, limit))
        yield process
        send(process.client, RETURN=1.6)
        eventually(lambda: process.client.get(f"{SITE}/status").json()["grade"] == "red")


@pytest.fixture
def server(started):
    ticks = Path(f"/proc/{started.popen.pid}/stat").read_text().split()[13:15]
    used_s = sum(map(int, ticks)) // os.sysconf("SC_CLK_TCK")
    resource.prlimit(started.popen.pid, resource.RLIMIT_CPU, (used_s + 1 + CPU_S, resource.RLIM_INFINITY))
    return started


def endless():
    """Without a length, and far more than the server has memory for."""
    return (b" " * 2**20 for _ in range(1000))


PAST_A_LIMIT = {
    "address": ("GET", "events?cursor=" + "a" * 16_000, None, 414, "longer than 16,000 bytes"),
    "page": ("GET", "events?limit=1001", None, 422, "1,000"),
    "trend": ("GET", "readings?points=2001", None, 422, "2,000"),
    "body": ("POST", "notes", endless, 413, "larger than 2,000,000 bytes"),
    "nesting": ("POST", "notes", lambda: b"[" * 1_900_000, 422, "nested more than 16 deep"),
    "note": ("POST", "notes", lambda: json.dumps({"text": "a" * 2001}), 422, "2,000"),
    "site file": ("PUT", "file", lambda: json.dumps({"text": "#" * 1_000_001, "reason": "Long"}), 422, "1,000,000"),
    "readings": ("POST", "readings", endless, 413, "larger than 16,000,000 bytes"),
    "nested readings": ("POST", "readings", lambda: b"[" * 15_000_000, 422, "nested more than 16 deep"),
    "objects": ("POST", "readings", lambda: b'{"frames": [' + b"{}," * 5_000_000 + b"{}]}", 422, "1,000,000 objects"),
    "frames": ("POST", "readings", lambda: json.dumps({"frames": [FRAME] * 10_001}), 422, "more than 10,000 frames"),
}


@pytest.mark.parametrize("what", PAST_A_LIMIT)
def test_a_request_past_a_limit_is_refused(server, what):
    method, path, make, status, cause = PAST_A_LIMIT[what]
    headers = {"content-type": "application/json"}
    answer = server.client.request(method, f"{SITE}/{path}", content=make and make(), headers=headers)
    assert (answer.status_code, cause in answer.text) == (status, True), answer.text[:300]


def test_a_model_of_too_many_files_is_refused(server):
    answer = server.client.post(f"{SITE}/models", files=[("files", (f"{n}.json", b"{}")) for n in range(101)])
    assert (answer.status_code, "100" in answer.text) == (400, True)


def test_one_callers_open_streams_are_limited_and_shut_out_nobody_else(server):
    other = ok(server.client.post("/v1/tokens", json={"name": "wall", "sites": ["small"], "scopes": ["read"]}))
    unlimited = httpx.Limits(max_connections=None)
    with httpx.Client(base_url=server.url, headers=AS_ADMIN, limits=unlimited, timeout=60, trust_env=False) as client:

        def status_of_another(**options):
            with client.stream("GET", f"{SITE}/stream", **options) as answer:
                return answer.status_code

        with ExitStack() as streams:
            opened = [streams.enter_context(client.stream("GET", "/v1/stream")) for _ in range(MAX_STREAMS)]
            assert {stream.status_code for stream in opened} == {200}
            assert status_of_another() == 429
            assert status_of_another(headers={"Authorization": f"Bearer {other['token']}"}) == 200
        eventually(lambda: status_of_another() == 200)
