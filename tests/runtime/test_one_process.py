import asyncio
import threading
import time
from contextlib import suppress

import numpy as np
import pytest

from firedamp.clock import now_ms
from firedamp.outages import Unavailable
from firedamp.runtime import flow, follower
from firedamp.runtime.service import Service
from firedamp.schemas.ingest import Received
from firedamp.schemas.topics import RECEIVED
from firedamp_alert_grader import watchdog
from firedamp_reporting_api.store import progress
from firedamp_reporting_api.store.setups import publish_site
from tests.runtime.tally import Tally
from tests.support.live import body_of, eventually, live
from tests.support.mines import SMALL_SITE, frames_of, small_site

LIMIT_PATH = ("ingest", "event-detector", "alert-grader", "reporting-api")


def send(client, first, values, site="small", **options):
    frames = frames_of(small_site(), range(first * 10, (first + len(values)) * 10, 10), RETURN=values)
    client.post(f"/v1/sites/{site}/readings", json=body_of(frames, **options)).raise_for_status()


def active(client, kind, site="small"):
    return [it for it in client.get(f"/v1/sites/{site}/alarms").json()["items"] if it["kind"] == kind and it["active"]]


def test_a_failing_stage_raises_a_system_alarm_and_stops_no_limit_alarm(tmp_path, monkeypatch):
    monkeypatch.setattr(watchdog, "WATCH_S", 0.2)
    monkeypatch.setattr("firedamp.store.progress.DOWN_AFTER_MS", 2500)
    mended = threading.Event()

    class Failing(Tally):
        def step(self, state, message):
            assert mended.is_set()
            return super().step(state, message)

    with live(tmp_path, *LIMIT_PATH, Service("tally", Failing), watched=["tally"]) as client:
        results = client.watch("small")
        send(client, 0, [0.3, 1.6])
        eventually(lambda: active(client, "limit"))
        (alarm,) = eventually(lambda: active(client, "system"))
        assert "tally service is down" in alarm["what"]

        mended.set()
        eventually(lambda: not active(client, "system"))
        assert [it.body.risk.tolist() for it in results if it.writer == "tally" and "risk" in it.id] == [[1, 2]]


def test_a_stage_that_hangs_fails_the_health_check_and_stops_no_limit_alarm(tmp_path, monkeypatch):
    monkeypatch.setattr(follower, "STUCK_AFTER_S", 2)
    released = threading.Event()

    class Hanging(Tally):
        def step(self, state, message):
            released.wait()
            return []

    with live(tmp_path, *LIMIT_PATH, Service("tally", Hanging)) as client:
        try:
            send(client, 0, [1.6])
            eventually(lambda: active(client, "limit"))
            eventually(lambda: client.get("/healthz").json() == {"status": "stuck", "for": ["tally"]})
        finally:
            released.set()
        eventually(lambda: client.get("/healthz").is_success)


def test_a_backfill_sounds_nothing_but_gas_that_is_still_there_does(tmp_path):
    with live(tmp_path, *LIMIT_PATH) as client:
        send(client, 0, [0.3, 1.6, *[0.3] * 200, 1.6], backfill=True)
        eventually(lambda: len(client.get("/v1/sites/small/events").json()["items"]) == 2)
        signalled_ms = now_ms()
        with client.engine.connect() as connection:
            eventually(lambda: progress.site_cursors(connection, "small")["alert-grader"].beat_ms > signalled_ms + 1000)
        assert client.get("/v1/sites/small/alarms").json()["items"] == []

        send(client, 203, [1.6])
        assert len(eventually(lambda: active(client, "limit"))) == 1


def test_a_limit_changes_and_a_site_is_added_without_a_restart(tmp_path):
    with live(tmp_path, *LIMIT_PATH) as client:
        results = client.watch()
        with client.engine.begin() as connection:
            publish_site(
                connection, SMALL_SITE.replace("warning: 1.0, alarm: 1.5", "warning: 0.6, alarm: 1.5"), "me", ""
            )
            publish_site(connection, SMALL_SITE.replace("site: small", "site: second"), "me", "")
        send(client, 0, [1.6], site="second")
        eventually(lambda: any(it.site_version == 2 for it in results))
        send(client, 0, [0.7])
        eventually(lambda: active(client, "limit") and active(client, "limit", "second"))


def test_a_flooding_site_is_held_back_while_others_pass(tmp_path, monkeypatch):
    monkeypatch.setattr(flow, "IN_FLIGHT_BYTES", flow.Rate(1, burst=10_000))
    monkeypatch.setattr(flow, "MAX_HOLD_S", 60)
    monkeypatch.setattr(flow, "MAX_QUEUE_S", 0.2)
    released = threading.Event()

    class SlowIngest(Tally):
        def step(self, state, message):
            if isinstance(message, Received):
                released.wait()
            return []

    slow_ingest = Service("first", SlowIngest, RECEIVED)

    def received(first, count, backfill):
        cells = np.zeros((1, count))
        times_ms = 1000 * np.arange(first, first + count)
        return Received(
            times_ms=times_ms,
            sensors=("FACE",),
            values=cells,
            quality=cells.astype(np.int8),
            received_ms=now_ms(),
            backfill=backfill,
        )

    with live(tmp_path, slow_ingest, sites=[SMALL_SITE, SMALL_SITE.replace("site: small", "site: calm")]) as client:
        try:
            client.submit("small", received(0, 2000, True))
            held = client.portal.start_task_soon(client.backend.submit, "small", received(2000, 2000, True))
            client.portal.call(asyncio.sleep, 0.1)
            with pytest.raises(Unavailable, match="still being worked through"):
                client.submit("small", received(4000, 2000, True))
            client.submit("calm", received(0, 1, False))
            client.submit("small", received(9000, 1, False))
            assert not held.done()
        finally:
            released.set()
        held.result(30)


def test_metrics_give_the_lag_and_the_age_of_the_last_reading_and_name_no_site(tmp_path):
    with live(tmp_path, *LIMIT_PATH) as client:
        send(client, 0, [1.6])
        eventually(lambda: active(client, "limit"))
        text = client.get("/metrics", headers={"Authorization": ""}).text
    values = dict(line.rsplit(" ", 1) for line in text.splitlines() if line.startswith("firedamp_"))
    age_s = float(values['firedamp_last_reading_age_seconds{service="event-detector"}'])
    assert age_s == pytest.approx(time.time() - 1_578_268_800, abs=600)
    assert 'firedamp_lag_seconds{service="event-detector"}' in values
    assert "small" not in text


def test_a_task_is_started_again_after_an_outage(tmp_path):
    starts = []

    async def task(_):
        starts.append(1)
        if len(starts) == 1:
            raise Unavailable("not yet")

    with live(tmp_path, Service("tasks", tasks=(task,))):
        eventually(lambda: len(starts) == 2)


def test_a_task_that_swallows_its_cancellation_does_not_keep_the_process_alive(tmp_path, monkeypatch):
    monkeypatch.setattr("firedamp_cli.process.runner.CANCEL_AGAIN_S", 0.1)
    steps = []

    async def task(_):
        with suppress(asyncio.CancelledError):
            await asyncio.Future()
        steps.append("swallowed")
        await asyncio.sleep(20)
        steps.append("went on")

    with live(tmp_path, Service("tasks", tasks=(task,))):
        pass
    assert steps == ["swallowed"]


def test_the_database_is_private_in_a_folder_that_is_not(tmp_path):
    tmp_path.chmod(0o755)
    for _ in ("new", "left open by an earlier release"):
        with live(tmp_path, "ingest"):
            assert {file.stat().st_mode & 0o777 for file in tmp_path.glob("firedamp.db*")} == {0o600}
        (tmp_path / "firedamp.db").chmod(0o644)
