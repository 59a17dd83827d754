"""`firedamp run` as a process."""

import json
import resource
import socket
import ssl
import subprocess

import httpx
import pytest
from click.testing import CliRunner

from firedamp.store.engine import connect, sqlite_url
from firedamp_cli.main import main
from tests.support.live import AS_ADMIN, Process, eventually, firedamp_run
from tests.support.mines import SMALL_SITE
from tests.support.same_results import TRAINED_MODEL, all_mines


def test_it_finds_what_analyze_finds_through_kills_repeats_and_a_full_disk(tmp_path):
    mines = all_mines(tmp_path)
    with firedamp_run(tmp_path, "--model", TRAINED_MODEL, sites=[mine.text for mine in mines]) as process:

        def post(mine, body):
            return process.client.post(mine.readings_url, json=body)

        def limit_files_to(size):
            resource.prlimit(process.popen.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

        for turn, bodies in enumerate(zip(*(mine.bodies(6) for mine in mines), strict=True)):
            if turn == 4:
                limit_files_to(1)
                refused = post(mines[0], bodies[0])
                assert (refused.status_code, "Retry-After" in refused.headers) == (503, True)
                limit_files_to(resource.RLIM_INFINITY)
                # As Retry-After asks: the answer stays 503 until the readings that were kept have gone first.
                eventually(lambda body=bodies[0]: post(mines[0], body).status_code != 503)
            for mine, body in zip(mines, bodies, strict=True):
                for _ in range(1 + turn % 2):
                    post(mine, body).raise_for_status()
            if turn in (0, 2):
                process.kill()
                process.start().wait_until_ready()

        engine = connect(sqlite_url(tmp_path / "data"))
        for mine in mines:
            eventually(lambda mine=mine: mine.assert_stored_in(engine))
        assert CliRunner().invoke(main, ["dead-letters", "list", "--data", tmp_path / "data"]).output.count("\n") == 1


def test_it_stops_cleanly_and_a_restart_keeps_limits_that_were_changed_since(tmp_path):
    with firedamp_run(tmp_path) as process:
        change = {"warning": 0.8, "reason": "Ordered by the ventilation officer"}
        process.client.patch("/v1/sites/small/sensors/RETURN/limits", json=change).raise_for_status()

        second = CliRunner().invoke(main, ["run", "--site", tmp_path / "site-0.yaml", "--data", tmp_path / "data"])
        assert "Another 'firedamp run' is using" in second.output

        assert process.stop() == 0
        entries = [json.loads(line) for line in process.log_path.read_text().splitlines()]
        assert entries[-1]["event"] == "stopped"
        assert {entry["level"] for entry in entries} <= {"info", "warning"}
        assert next(entry["url"] for entry in entries if "url" in entry).startswith("http://127.0.0.1:")

        sensors = process.start().wait_until_ready().client.get("/v1/sites/small/sensors").json()["items"]
        assert next(it["warning"] for it in sensors if it["sensor"] == "RETURN") == 0.8


def test_it_serves_https_with_a_certificate(tmp_path):
    certificate, key, site = tmp_path / "tls.crt", tmp_path / "tls.key", tmp_path / "site.yaml"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    site.write_text(SMALL_SITE)
    env = {"FIREDAMP_TLS_CERTIFICATE": str(certificate), "FIREDAMP_TLS_KEY": str(key)}
    process = Process(tmp_path / "run.log", "run", "--site", site, "--data", tmp_path / "data", env=env).start()
    try:
        trust = ssl.create_default_context(cafile=certificate)
        url = f"https://127.0.0.1:{process.port}/v1/sites/small/status"
        eventually(lambda: httpx.get(url, verify=trust, headers=AS_ADMIN, trust_env=False).is_success)
    finally:
        process.kill()


@pytest.mark.parametrize(
    ("env", "said"),
    [
        ({"FIREDAMP_PORT": "eighty"}, "FIREDAMP_PORT: Input should be a valid integer"),
        ({"FIREDAMP_TLS_KEY": "/no/such/file"}, "FIREDAMP_TLS_KEY: Path does not point to a file"),
        ({}, "Address already in use"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, env, said):
    (tmp_path / "site.yaml").write_text(SMALL_SITE)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        arguments = ["run", "--site", tmp_path / "site.yaml", "--data", tmp_path / "data"]
        result = CliRunner().invoke(main, arguments, env={"FIREDAMP_PORT": str(taken.getsockname()[1])} | env)
    assert result.exit_code == 1
    assert said in result.output
