"""What needs `firedamp run` as a process: streams, generated requests, and a look through all that it writes."""

import json
import subprocess
import sys

import httpx
import pytest

from tests.support.live import TOKEN, eventually, firedamp_run
from tests.support.people import OTHER_SITE, PASSWORD, PROMPT_SITE, add_user, ok, send, sign_in
from tests.support.receivers import webhook_receiver

# Real names take requests past the 404. The sensor that is retired is not the one that the others need.
SCHEMATHESIS = """
[parameters]
"path.site" = "small"
"path.sensor" = "FACE"

[[operations]]
include-path = "/v1/sites/{site}/sensors/{sensor}/retire"
parameters = { "path.sensor" = "CUTTER" }
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder, env = tmp_path_factory.mktemp("run"), {"FIREDAMP_LOG_LEVEL": "debug"}
    with firedamp_run(folder, sites=(PROMPT_SITE, OTHER_SITE), env=env) as process:
        yield process


def issue(server, scope, site):
    return ok(server.client.post("/v1/tokens", json={"name": "script", "sites": [site], "scopes": [scope]}))


def events(response):
    for line in response.iter_lines():
        if line.startswith("event: "):
            name = line.removeprefix("event: ")
        elif line.startswith("data: "):
            yield name, json.loads(line.removeprefix("data: "))


@pytest.mark.parametrize(("path", "sensor"), [("/v1/sites/small/stream", "FACE"), ("/v1/stream", "RETURN")])
def test_a_stream_carries_its_readers_alarms_until_the_token_is_revoked(server, path, sensor):
    api, token = server.client, issue(server, "read", "small")
    with api.stream("GET", path, headers={"Authorization": f"Bearer {token['token']}"}) as response:
        stream = events(response)
        assert next(stream)[0] == "ping"
        send(api, "other", **{sensor: 1.2})
        send(api, **{sensor: 1.2})
        for name, envelope in stream:
            assert envelope.get("site", "small") == "small"
            if name == "alarm" and (envelope["body"]["kind"], envelope["body"]["sensor"]) == ("limit", sensor):
                break
        else:
            pytest.fail("The stream ended without the alarm.")
        ok(api.delete(f"/v1/tokens/{token['token_id']}"))
        send(api, **{sensor: 1.234})
        assert "1.234" not in str(list(stream))


def test_no_secret_reaches_a_log_a_metric_an_error_or_a_record(server):
    api, folder = server.client, server.log_path.parent / "data"
    token, mistyped, in_address = issue(server, "read", "small")["token"], "typed-in-the-wrong-box", "hook-password"
    add_user(api, "dispatcher", "dispatcher")
    with webhook_receiver() as receiver:
        receiver.answer = lambda _: 500
        address = f"http://user:{in_address}@127.0.0.1:{receiver.server_port}/{in_address}?key={in_address}"
        destination = ok(api.post("/v1/sites/small/destinations", json={"name": "Broken", "address": address}))
        path = f"/v1/sites/small/destinations/{destination['destination_id']}"
        ok(api.post(f"{path}/test"))
        eventually(lambda: any(item["last_result"] for item in ok(api.get(f"{path}/deliveries"))["items"]))
        listed = [api.get("/v1/sites/small/destinations"), api.get(f"{path}/deliveries")]
        ok(api.delete(path))

    with httpx.Client(base_url=server.url, trust_env=False, timeout=60) as console:
        csrf_token = ok(sign_in(console, "dispatcher"))["csrf_token"]
        errors = [
            sign_in(console, mistyped, mistyped),
            sign_in(console, "dispatcher", mistyped),
            console.post("/v1/session", json={"password": PASSWORD}),
            console.post(
                "/v1/session", content=f'{{"password": "{PASSWORD}"', headers={"Content-Type": "application/json"}
            ),
            console.get("/v1/users"),
            console.get("/v1/users", headers={"Authorization": f"Bearer {token}"}),
            console.get("/v1/users", headers={"Authorization": f"Bearer {token}x"}),
            api.post("/v1/users", json={"name": "long", "password": PASSWORD * 20, "roles": {}}),
            api.post("/v1/users", json={"name": "dispatcher", "password": PASSWORD, "roles": {}}),
            api.post("/v1/sites/small/destinations", json={"name": "Bad", "address": f"nothing://{in_address}"}),
        ]
        cookies = list(console.cookies.values())
    assert all(error.is_client_error for error in errors)
    listed += map(api.get, ("/v1/users", "/v1/tokens", "/v1/audit", "/metrics"))
    answers = [*errors, *(answer.raise_for_status() for answer in listed)]

    shown = server.log_path.read_text() + "".join(f"{answer.headers}{answer.text}" for answer in answers)
    stored = b"".join(file.read_bytes() for file in folder.glob("firedamp.db*"))
    first_password = (folder / "first-sign-in.txt").read_text().split()[3]
    never_stored = [TOKEN, token, PASSWORD, first_password, mistyped, csrf_token, *cookies]
    assert [secret for secret in [*never_stored, in_address, destination["secret"], "$argon2"] if secret in shown] == []
    assert [secret for secret in never_stored if secret.encode() in stored] == []
    assert b"$argon2id$" in stored


def test_generated_requests_get_only_documented_answers(server, tmp_path):
    (tmp_path / "schemathesis.toml").write_text(SCHEMATHESIS)
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    command = [
        *(sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"),
        *("--header", f"Authorization: Bearer {TOKEN}", "--checks", checks, "--no-color"),
        *("--phases", "examples,fuzzing", "--max-examples", "6", "--seed", "1", "--generation-database", "none"),
        *("--suppress-health-check", "all", "--request-timeout", "60"),
        # A stream never ends, and the others would have Firedamp connect to an address that was generated.
        *("--exclude-path-regex", "/stream$|/destinations$"),
    ]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout[-8000:] + result.stderr[-2000:]
    assert "Traceback" not in server.log_path.read_text()
