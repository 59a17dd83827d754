"""The HTTP source and `firedamp replay`, in front of the real stages and store."""

import socket
from contextlib import contextmanager

import numpy as np
import pytest
import uvicorn
from click.testing import CliRunner
from structlog.testing import capture_logs

from firedamp.clock import now_ms
from firedamp.outages import Unavailable
from firedamp.schemas.codec import encode
from firedamp.schemas.detections import LimitState
from firedamp.schemas.frames import Quality
from firedamp.store.history.reading import read_frames
from firedamp_cli.deployment import command_caller
from firedamp_cli.main import main
from firedamp_ingest import replay
from firedamp_ingest.cleaning.quality import clean_frames
from firedamp_ingest.intake.body import read_body
from firedamp_ingest.sources import http
from firedamp_reporting_api.store.events import exceedances_between
from firedamp_reporting_api.store.readings import latest_readings
from firedamp_reporting_api.store.tokens import issue_token, revoke_token
from tests.support.contract import assert_same
from tests.support.intake import cells, frame, full, judged, ms
from tests.support.live import TOKEN, eventually, live
from tests.support.mines import SMALL_SITE, frames_of, rough_frames, small_site
from tests.support.results import standing_limits

SITE = small_site()
PATH = "/v1/sites/small/readings"


@pytest.fixture
def mine(tmp_path):
    other = SMALL_SITE.replace("site: small", "site: other")
    with live(tmp_path / "data", "ingest", "event-detector", sites=(SMALL_SITE, other)) as client:
        yield client


def ask(mine, query, *arguments):
    with mine.engine.connect() as connection:
        return query(connection, "small", *arguments)


def stored(mine):
    return ask(mine, read_frames, SITE.names, 0, 2 * now_ms())


def register(mine):
    return sorted(((row.start_ms - ms(0)) // 1000, row.late) for row in ask(mine, exceedances_between, 0, now_ms()))


def post(mine, *frames, **fields):
    response = mine.post(PATH, json={"frames": frames, **fields})
    assert response.status_code == 200, response.text
    return response.json()


def test_the_answer_says_what_was_lost_and_the_rest_is_stored(mine):
    receipt = post(mine, full(0, AIR="n/a", FACE=1.6), {"time": "soon", "values": {}}, full(10**9))
    assert (receipt["frames_accepted"], receipt["frames_rejected"], receipt["frames_in_future"]) == (2, 1, 1)
    assert [(flaw["frame"], flaw["sensor"]) for flaw in receipt["problems"]] == [(0, "AIR"), (1, None)]
    assert cells(eventually(lambda: stored(mine)), "FACE") == {0: 1.6}


def test_repeats_change_nothing_and_late_gas_alarms_without_becoming_the_latest(mine):
    """Field failure 13."""
    seen = mine.watch("small")
    first = [full(seconds, FACE=1.6 if seconds in (20, 30) else 0.3) for seconds in range(0, 1000, 10)]
    second = [full(seconds) for seconds in range(1000, 2000, 10)]
    for batch in (first, second, first, second, first[2:4]):
        post(mine, *batch)
    post(mine, frame(1505, FACE=1.2))
    eventually(lambda: register(mine) == [(20, False), (1505, True)])
    assert [each.body.severity for each in seen if isinstance(each.body, LimitState)] == ["alarm", None, "warning"]
    assert ask(mine, latest_readings)["FACE"][:2] == (ms(1990), 0.3)
    assert len(stored(mine)) == 201


def test_a_lone_reading_alarms_and_is_then_stored_though_nothing_follows(mine):
    post(mine, frame(0, FACE=1.5))
    assert eventually(lambda: ask(mine, standing_limits))[0].severity == "alarm"
    eventually(lambda: register(mine) == [(0, False)])


def test_older_history_is_registered_and_leaves_the_present_alone(mine):
    post(mine, full(1000))
    post(mine, *(full(s, FACE=1.6 if s > 900 else 0.3) for s in range(0, 1000, 10)), backfill=True)
    eventually(lambda: register(mine) == [(910, False)])
    assert ask(mine, standing_limits) == []


def test_refusals(mine):
    assert mine.post(PATH, json={"frames": []}, headers={"Authorization": "Bearer wrong"}).status_code == 401
    assert mine.post("/v1/sites/nowhere/readings", json={"frames": []}).status_code == 404
    assert mine.post(PATH, content=b" " * 16_000_001).status_code == 413
    assert "not JSON" in mine.post(PATH, content=b"time,FACE").json()["detail"]
    assert "nested" in mine.post(PATH, content=b"[" * 100).json()["detail"]


def test_when_no_name_is_known_the_sender_the_log_and_the_control_room_are_told(tmp_path):
    def alarms():
        refusals.append(mine.post(PATH, json={"frames": [frame(len(refusals), face=1.6)]}))
        return sorted(it["what"] for it in mine.get("/v1/sites/small/alarms").json()["items"])

    refusals = []
    with capture_logs() as logs, live(tmp_path, sites=[f"{SMALL_SITE}\nsilent_after_s: 1"]) as mine:
        lost = "Readings were lost. A gateway sends face, which the site file lacks"
        eventually(lambda: alarms() == ["No readings arrive from the site", lost])
        assert mine.get("/v1/sites/small/status").json()["grade"] == "unknown"
    assert {refusal.status_code for refusal in refusals} == {422}
    cause = refusals[0].json()["detail"]
    assert cause.endswith("The site file of small has no 'face'. Did you mean 'FACE'?")
    assert [entry["cause"] for entry in logs if entry["event"] == "readings were refused"] == [cause]


def test_a_token_that_another_process_revokes_stops_working(mine):
    def status(secret):
        return mine.post(PATH, json={"frames": []}, headers={"Authorization": f"Bearer {secret}"}).status_code

    with mine.engine.begin() as connection:
        token, secret = issue_token(connection, command_caller(), "gateway", ["small"], ["write"])
    assert status(secret) == 200
    mine.app.state.authenticator.forget()  # as after a second, so that the token is among those kept in memory
    assert status(secret) == 200
    with mine.engine.begin() as connection:
        revoke_token(connection, command_caller(), token.token_id)
    mine.app.state.authenticator.forget()
    assert status(secret) == 401


def refuse_submits(mine, monkeypatch, count):
    submit, refusals = mine.backend.submit, [Unavailable("Kafka does not answer.")] * count

    async def flaky(site, message):
        if refusals and hasattr(message, "received_ms"):
            raise refusals.pop()
        await submit(site, message)

    monkeypatch.setattr(mine.backend, "submit", flaky)


def test_a_flood_shuts_out_neither_another_site_nor_the_sites_own_live_readings(mine, monkeypatch):
    monkeypatch.setattr(http, "SITE_READINGS", http.Rate(10, burst=50))
    large = {"frames": [full(seconds) for seconds in range(500)], "backfill": True}
    assert mine.post(PATH, json=large).status_code == 200
    refused = mine.post(PATH, json=large)
    assert (refused.status_code, int(refused.headers["Retry-After"]) > 0) == (429, True)
    assert mine.post("/v1/sites/other/readings", json=large).status_code == 200
    post(mine, full(1000))


def test_the_body_is_described_in_openapi(mine):
    route = mine.app.openapi()["paths"]["/v1/sites/{site}/readings"]["post"]
    schema = route["requestBody"]["content"]["application/json"]["schema"]
    assert schema["properties"]["frames"]["items"]["required"] == ["time", "values"]


@contextmanager
def listening(mine):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(mine.app, lifespan="off", log_config=None))
        serving = mine.portal.start_task_soon(server.serve, [listener])
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            serving.result()


def run_replay(folder, url, *options, token=TOKEN):
    (folder / "site.yaml").write_text(SMALL_SITE)
    rows = [f"2020-01-06 00:0{minute}:00,2.0,{0.3 + minute / 2},0.4,1010,0" for minute in range(4)]
    (folder / "day.csv").write_text("\n".join([",".join(["time", *SITE.names]), *rows]))
    arguments = ["replay", str(folder / "day.csv"), "--site", str(folder / "site.yaml"), *options]
    return CliRunner().invoke(main, arguments, env={"FIREDAMP_URL": url, "FIREDAMP_TOKEN": token, "NO_PROXY": "*"})


def test_replay_keeps_the_times_and_outlasts_an_outage(mine, tmp_path, monkeypatch):
    refuse_submits(mine, monkeypatch, 1)
    with listening(mine) as url:
        result = run_replay(tmp_path, url)
    assert "answers 503" in result.stderr
    assert "Sent 4 frames to small." in result.stdout
    eventually(lambda: cells(stored(mine), "FACE") == {0: 0.3, 60: 0.8, 120: 1.3, 180: 1.8})


def test_replay_shifted_to_now_never_runs_ahead_of_the_clock(mine, tmp_path):
    before_ms = now_ms()
    with listening(mine) as url:
        assert run_replay(tmp_path, url, "--to-now", "--speed", "600").exit_code == 0
    eventually(lambda: len(stored(mine)) == 4)
    assert np.diff(stored(mine).times_ms).tolist() == [60_000] * 3
    assert before_ms <= stored(mine).times_ms[-1] <= now_ms()


def test_replay_says_why_it_fails_and_never_shows_the_token(mine, tmp_path):
    with listening(mine) as url:
        refused = run_replay(tmp_path, url, token="not-the-token")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        unreached = run_replay(tmp_path, f"http://127.0.0.1:{deaf.getsockname()[1]}", "--patience", "0")
    assert (refused.exit_code, "401" in refused.output, "not-the-token" in refused.output) == (1, True, False)
    assert (unreached.exit_code, "cannot be reached" in unreached.output) == (1, True)


def test_replay_to_the_reporting_api_asks_for_the_address_of_ingest(tmp_path):
    with live(tmp_path / "data", "reporting-api") as api, listening(api) as url:
        assert "give ingest's as --url" in run_replay(tmp_path, url).output


def test_replay_carries_every_value_and_quality():
    rough = rough_frames(SITE, 1)
    reported = np.random.default_rng(0).choice([0, 0, Quality.UNCERTAIN, Quality.BAD], rough.values.shape)
    frames = clean_frames(SITE, rough.times_ms, rough.values, reported)
    got = judged(SITE, read_body(encode(replay.as_readings(frames)), SITE, now_ms())[0])
    assert_same([got.times_ms, got.values, got.quality], [frames.times_ms, frames.values, frames.quality])


def test_replay_sends_each_frame_when_it_is_due(monkeypatch):
    class Clock:
        now_s = 0.0

        def monotonic(self):
            return self.now_s

        def sleep(self, seconds):
            self.now_s += seconds

    monkeypatch.setattr(replay, "time", clock := Clock())
    frames = frames_of(SITE, [0, 10, 10.1, 10.2, 60], FACE=[0.3] * 5)
    sent = [(round(clock.now_s, 2), len(batch)) for batch in replay.paced([frames], speed=10)]
    assert sent == [(0, 1), (1, 1), (1.05, 2), (6, 1)]
