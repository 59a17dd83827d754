"""From a reading sent over HTTP to the alarm list and a webhook."""

import numpy as np

from firedamp.clock import now_ms
from tests.support.live import body_of, eventually, firedamp_run, live
from tests.support.mines import START_MS, frames_of, small_site
from tests.support.receivers import webhook_receiver


def send(client, gas, first_ms, backfill=False):
    frames = frames_of(small_site(), (first_ms - START_MS) / 1000 + 10 * np.arange(len(gas)), RETURN=gas)
    client.post("/v1/sites/small/readings", json=body_of(frames, backfill)).raise_for_status()


def listed(client, what, **params):
    return client.get(f"/v1/sites/small/{what}", params=params).raise_for_status().json()["items"]


def test_gas_that_a_backfill_leaves_over_its_limit_alarms_with_the_first_live_reading(tmp_path):
    with live(tmp_path, "ingest", "event-detector", "alert-grader", "reporting-api") as client:
        start_ms = now_ms() - 1_000_000
        send(client, [1.6] * 10 + [0.4] * 80 + [1.1] * 10, start_ms, backfill=True)
        eventually(lambda: len(listed(client, "events")) == 2)
        assert listed(client, "alarms", kind="limit") == []
        send(client, [1.1], start_ms + 1_000_000)
        (alarm,) = eventually(lambda: listed(client, "alarms", kind="limit"))
    assert (alarm["state"], alarm["severity"]) == ("unacknowledged", "warning")


def test_gas_backfilled_into_a_span_with_results_does_not_hide_the_next_live_crossing(tmp_path):
    with live(tmp_path, "ingest", "event-detector", "alert-grader", "reporting-api") as client:
        start_ms = now_ms() - 200_000
        send(client, [0.4] * 20, start_ms)
        send(client, [1.7] * 3, start_ms + 35_000, backfill=True)
        send(client, [1.6], start_ms + 200_000)
        (alarm,) = eventually(lambda: listed(client, "alarms", kind="limit"))
    assert (alarm["state"], alarm["what"].endswith("1.6 %CH4")) == ("unacknowledged", True)


def test_history_that_ends_in_gas_sounds_nothing_when_calm_readings_follow(tmp_path):
    with live(tmp_path) as client:
        send(client, np.linspace(0.4, 1.8, 60), START_MS, backfill=True)
        send(client, [0.4] * 12, now_ms() - 110_000)
        eventually(lambda: listed(client, "events") and client.get("/v1/sites/small/status").json()["grade"] == "green")
        assert listed(client, "alarms") == []


def test_a_calm_forecast_from_old_readings_is_not_shown_as_green(tmp_path):
    with live(tmp_path) as client:
        send(client, [0.4] * 30, START_MS)
        eventually(lambda: [it for it in listed(client, "grades") if it["grade"] == "green"])
        status = client.get("/v1/sites/small/status").json()
    assert status["grade"] == status["forecasts"]["RETURN"]["grade"] == "unknown"


def test_an_acknowledgement_and_the_outbox_survive_a_kill(tmp_path):
    with webhook_receiver() as receiver, firedamp_run(tmp_path) as firedamp:
        client, receiver.answer = firedamp.client, lambda _: 503
        client.post("/v1/sites/small/destinations", json={"name": "SCADA", "address": receiver.url}).raise_for_status()
        start_ms = now_ms() - 200_000
        send(client, [0.4, 1.1, 1.1], start_ms)
        (alarm,) = eventually(lambda: listed(client, "alarms", kind="limit"))
        client.post(f"/v1/alarms/{alarm['alarm_id']}/acknowledge", json={"comment": "Face told"}).raise_for_status()
        firedamp.kill()

        receiver.answer = lambda _: 200
        firedamp.start().wait_until_ready()
        eventually(lambda: listed(client, "alarms", kind="limit", state="acknowledged"))
        send(client, [0.4] * 15, start_ms + 30_000)

        def told():
            about = (payload for payload in receiver.accepted if payload["id"].startswith(alarm["alarm_id"]))
            return [payload["type"] for payload in about if payload["type"] != "alarm.explained"]

        eventually(lambda: "alarm.returned" in told())
        assert told() == ["alarm.raised", "alarm.acknowledged", "alarm.returned"]
        assert [alarm["state"] for alarm in listed(client, "alarms", kind="limit")] == ["normal"]
        eventually(lambda: any(payload["type"] == "heartbeat" for payload in receiver.accepted))
