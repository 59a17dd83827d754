"""Readings that were refused or dropped are reported."""

import asyncio
import gzip
import json
from datetime import datetime

import pytest
from sqlalchemy.exc import OperationalError

from firedamp.clock import now_ms
from firedamp.outages import Unavailable
from firedamp.schemas.ingest import ReadingsLost, Received, Sender
from firedamp.web import callers
from firedamp_cli.deployment import command_caller
from firedamp_ingest.intake import losses, spool
from firedamp_ingest.intake.body import TOO_LARGE, UNREADABLE_BODY, UNREADABLE_FRAMES
from firedamp_ingest.intake.connections import forwarder_of
from firedamp_ingest.intake.losses import LossReporter
from firedamp_ingest.intake.queues import MAX_SENDERS, Spool
from firedamp_ingest.sources import http
from firedamp_reporting_api.store import tokens
from tests.support.intake import cells, frame, full, ms
from tests.support.live import eventually, live, standing_alarms
from tests.support.mines import RESTING

PATH = "/v1/sites/small/readings"


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(losses, "REPORT_EVERY_S", 0.01)
    monkeypatch.setattr(spool, "RETRY_S", 0.01)


def reported(lost, refusals):
    got = []

    class Outlet:
        async def submit(self, _site, loss):
            got.append(loss)
            if len(got) <= refusals:
                raise Unavailable

    async def run():
        reporter = LossReporter(Outlet())
        for loss in lost:
            reporter.report("small", loss)
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})

    asyncio.run(run())
    return got[refusals:]


def lost_at(time_ms, name):
    return ReadingsLost(cause=f"at {time_ms}", start_ms=time_ms, end_ms=time_ms + 1, sender=Sender(name))


def test_losses_are_gathered_by_sender_and_outlast_an_outage():
    got = reported([lost_at(time_ms, "ab"[time_ms % 2]) for time_ms in range(1000)], refusals=6)
    assert [(it.sender.name, it.start_ms, it.end_ms, it.cause) for it in got] == [
        ("a", 0, 999, "at 998"),
        ("b", 1, 1000, "at 999"),
    ]


def test_any_number_of_senders_makes_a_bounded_report():
    got = reported([lost_at(time_ms, str(time_ms)) for time_ms in range(1000)], refusals=0)
    assert (len(got), got[-1].sender, got[-1].end_ms) == (MAX_SENDERS + 1, None, 1000)


@pytest.fixture
def mine(tmp_path, monkeypatch):
    """Notes what is submitted, and takes nothing while it is `down`."""

    async def noting(site, message):
        if client.down:
            raise Unavailable("Kafka does not answer.")
        await submit(site, message)
        {ReadingsLost: client.lost, Received: client.received}.get(type(message), []).append(message)

    with live(tmp_path, "ingest") as client:
        submit, client.down, client.lost, client.received = client.backend.submit, False, [], []
        monkeypatch.setattr(client.backend, "submit", noting)
        yield client


def body(*frames, **fields):
    return json.dumps({"frames": frames, **fields}).encode()


def test_each_refusal_of_live_readings_is_a_loss(mine, monkeypatch):
    def refused(content, **headers):
        status = mine.post(PATH, content=content, headers=headers).status_code
        loss = eventually(lambda: mine.lost).pop()
        assert now_ms() - 70_000 < loss.start_ms <= loss.end_ms <= now_ms()
        return status, loss.cause_code

    assert refused(b" " * 16_000_001) == refused(gzip.compress(b" " * 16_000_001)) == (413, TOO_LARGE)
    assert refused(body(full(0)), **{"Content-Encoding": "br"}) == (415, UNREADABLE_BODY)
    assert refused(b"time,FACE") == refused(b"[" * 100) == (422, UNREADABLE_BODY)
    assert refused(body(full(0) | {"time": "soon"})) == (422, UNREADABLE_FRAMES)
    assert refused(body(full(0) | {"time": "soon"}, full(0))) == (200, UNREADABLE_FRAMES)
    monkeypatch.setattr(http, "REQUEST_COST", 10**9)
    mine.post(PATH, content=body(full(10)))
    assert refused(body(full(20))) == (429, http.TOO_FAST)


def test_history_unknown_names_and_strangers_make_no_loss(mine):
    assert mine.post(PATH, content=body({"time": "soon"}, backfill=True)).status_code == 422
    assert mine.post(PATH, content=body(frame(0, TYPO=1))).status_code == 422
    assert mine.post(PATH, content=b"junk", headers={"Authorization": "Bearer wrong"}).status_code == 401
    assert mine.post(PATH, content=body(frame(0, TYPO=1), full(0))).status_code == 200
    assert (mine.lost, [(len(it), it.unknown_sensors) for it in mine.received]) == (
        [],
        [(0, ("TYPO",)), (1, ("TYPO",))],
    )


def test_a_body_that_cannot_be_read_is_lost_to_the_gateways_of_its_token_since_they_were_heard(mine):
    mine.post(PATH, content=body(full(0), source="north"))
    mine.post(PATH, content=body(full(10), source="north")[:-5])
    [loss] = eventually(lambda: mine.lost)
    assert (loss.sender, loss.start_ms) == (Sender("north", shared=False), mine.received[0].received_ms + 1)


def test_a_gzipped_body_is_taken(mine):
    packed = gzip.compress(body(*(full(seconds, FACE=seconds / 7919) for seconds in range(2000))))
    assert mine.post(PATH, content=packed, headers={"Content-Encoding": "gzip"}).json()["frames_accepted"] == 2000


def test_a_live_request_that_meets_an_outage_is_kept_once_and_history_is_not(mine):
    mine.down = True
    for content in [body(full(0, FACE=3.0))] * 3 + [body(full(-10), backfill=True)]:
        assert mine.post(PATH, content=content).status_code == 503
    answered_ms = now_ms()
    mine.post(PATH, content=body(full(10)))
    mine.down = False
    eventually(lambda: len(mine.received) >= 2)
    assert ([cells(it, "FACE") for it in mine.received], mine.lost) == ([{0: 3.0}, {10: 0.3}], [])
    assert mine.received[0].received_ms <= answered_ms


def test_a_refusal_in_an_outage_waits_on_disk(mine):
    queue = Spool(mine.backend.spool_folder / "small.sqlite")
    eventually(lambda: forwarder_of(mine.backend, "small"))
    mine.down = True
    assert mine.post(PATH, content=b"not JSON").status_code == 422
    waiting = eventually(lambda: queue.is_in_use() and queue.losses())
    mine.down = False
    assert eventually(lambda: mine.lost) == waiting


def test_a_request_after_an_outage_does_not_overtake_those_that_were_kept(mine, monkeypatch):
    monkeypatch.setattr(spool, "RETRY_S", 0.5)
    mine.down = True
    for seconds in (0, 10):
        mine.post(PATH, content=body(full(seconds)))
    mine.down = False
    eventually(lambda: mine.post(PATH, content=body(full(20, FACE=3.0))).is_success)
    assert [seconds for it in mine.received for seconds in cells(it, "FACE")][:3] == [0, 10, 20]


def test_while_the_database_is_down_only_a_token_that_was_just_in_force_has_its_readings_kept(mine, monkeypatch):
    def post(secret, seconds):
        mine.app.state.authenticator.forget()
        return mine.post(PATH, content=body(full(seconds)), headers={"Authorization": f"Bearer {secret}"}).status_code

    def fail(*_):
        raise OperationalError("", None, OSError())

    with mine.engine.begin() as connection:
        (_, good), (old, revoked), (_, reader) = (
            tokens.issue_token(connection, command_caller(), name, ["small"], [scope])
            for name, scope in (("good", "write"), ("old", "write"), ("reader", "read"))
        )
        tokens.revoke_token(connection, command_caller(), old.token_id)
    assert post(good, 0) == 200
    monkeypatch.setattr(callers.Authenticator, "_ask", fail)
    assert [post(revoked, 10), post(reader, 20), post(good, 30)] == [503, 403, 503]
    monkeypatch.setattr(callers, "TOKEN_CACHE_MAX_IDLE_S", 0)
    assert post(good, 40) == 503
    monkeypatch.setattr(callers, "TOKEN_CACHE_MAX_IDLE_S", 60)
    mine.post(PATH, content=body(full(50)))
    eventually(lambda: len(mine.received) >= 3)
    assert sorted(seconds for it in mine.received for seconds in cells(it, "FACE")) == [0, 30, 50]


def test_the_dispatcher_is_told_of_a_refusal_and_its_time_is_unobserved(tmp_path):
    def unobserved():
        items = mine.get("/v1/sites/small/unobserved").json()["items"]
        return {it["sensor"] for it in items if datetime.fromisoformat(it["end"]).timestamp() * 1000 > refused_ms}

    with live(tmp_path) as mine:
        mine.post(PATH, content=body(full((now_ms() - ms(0)) / 1000)))
        refused_ms = now_ms()
        mine.post(PATH, content=b"time,FACE")
        eventually(
            lambda: "sent a message that Firedamp could not read" in str(standing_alarms(mine).get(("system", None))),
            20,
        )
        eventually(lambda: unobserved() == set(RESTING), 20)
