from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import exc

from firedamp.clock import now_ms
from firedamp.outages import Unavailable
from firedamp.schemas.detections import LimitState
from firedamp_reporting_api.actions import pipeline
from firedamp_reporting_api.store import audit
from firedamp_reporting_api.times import format_time
from tests.support.live import eventually, live
from tests.support.mines import RESTING
from tests.support.people import OTHER_SITE, PROMPT_SITE, audited, limit_alarm, ok, send, signed_in, with_token

SITE = "/v1/sites/small"


@pytest.fixture(autouse=True)
def patience_for_a_busy_machine(monkeypatch):
    monkeypatch.setattr(pipeline, "APPLY_TIMEOUT_S", 60)


def raise_alarm(mine, value=1.1):
    send(mine, FACE=value)
    return f"/v1/alarms/{limit_alarm(mine, 'FACE')['alarm_id']}"


def test_a_site_goes_from_unknown_to_green_to_red_and_leads_nobody_elses_overview(tmp_path):
    with live(tmp_path, sites=(PROMPT_SITE, OTHER_SITE)) as mine:
        assert ok(mine.get(f"{SITE}/status"))["grade"] == "unknown"
        now = now_ms()
        frames = [{"time": format_time(now - ago_s * 1000), "values": RESTING} for ago_s in range(1800, 0, -5)]
        ok(mine.post(f"{SITE}/readings", json={"frames": frames}))
        eventually(lambda: ok(mine.get(f"{SITE}/status"))["grade"] == "green", 30)
        send(mine, FACE=1.6)
        status = ok(mine.get(f"{SITE}/status"))
        assert (status["grade"], status["readings"]["FACE"]["value"]) == ("red", 1.6)
        assert "FACE" in status["reason"] and 0 <= status["readings"]["FACE"]["age_s"] < 60
        assert {line["site"]: line["grade"] for line in ok(mine.get("/v1/sites"))["items"]} == {
            "small": "red",
            "other": "unknown",
        }
        assert [line["site"] for line in ok(with_token(mine, "read", "other").get("/v1/sites"))["items"]] == ["other"]
        assert ok(mine.get(f"{SITE}/grades"))["items"][-1]["sensor"] == "RETURN"


def test_a_dispatcher_acknowledges_undoes_shelves_and_unshelves(mine):
    console, alarm = signed_in(mine, "dispatcher", "dispatcher"), raise_alarm(mine)

    def act(action, **body):
        state = ok(console.post(f"{alarm}/{action}", json=body))["state"]
        assert ok(console.get(alarm))["state"] == state
        return state

    assert console.post(f"{alarm}/unshelve").status_code == 409
    assert act("acknowledge", comment="=Shearer slowed") == act("acknowledge") == "acknowledged"
    assert act("undo-acknowledge") == "unacknowledged"
    for improper in ({"minutes": 30, "comment": " "}, {"comment": "Cable"}, {"comment": "Cable", "minutes": 481}):
        assert console.post(f"{alarm}/shelve", json=improper).status_code == 422
    assert act("shelve", comment="Cable", minutes=30) == "shelved"
    assert ok(console.get(f"{SITE}/status"))["grade"] == "orange"
    assert act("unshelve") == "unacknowledged"

    by_people = [change for change in ok(console.get(f"{alarm}/history"))["items"] if change["user"]]
    assert [change["change"] for change in by_people] == [
        "acknowledged",
        "acknowledgement_undone",
        "shelved",
        "unshelved",
    ]
    assert [(entry["who"], entry["action"], entry["reason"]) for entry in audited(mine, "alarm.")][::-1] == [
        ("dispatcher", "alarm.acknowledge", "=Shearer slowed"),
        ("dispatcher", "alarm.acknowledge_again", ""),
        ("dispatcher", "alarm.undo_acknowledge", ""),
        ("dispatcher", "alarm.shelve", "Cable"),
        ("dispatcher", "alarm.unshelve", ""),
    ]
    assert console.post("/v1/alarms/no-such-alarm/acknowledge", json={"comment": ""}).status_code == 404


def test_an_alarm_that_worsened_since_it_was_shown_is_not_silenced(mine):
    alarm = raise_alarm(mine)
    send(mine, FACE=1.7)
    limit_alarm(mine, "FACE", severity="alarm")
    assert mine.post(f"{alarm}/acknowledge", json={"seen_severity": "warning"}).status_code == 409


def test_dispatchers_who_acknowledge_at_the_same_moment_all_succeed_once(mine):
    alarm = raise_alarm(mine)
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: ok(mine.post(f"{alarm}/acknowledge"))["state"], range(4)))
    assert answers == ["acknowledged"] * 4
    assert [change["change"] for change in ok(mine.get(f"{alarm}/history"))["items"]].count("acknowledged") == 1


def test_an_acknowledgement_made_while_the_grader_is_down_is_applied_when_it_returns(tmp_path, monkeypatch):
    path = ("ingest", "event-detector", "alert-grader", "reporting-api")
    with live(tmp_path, *path, sites=(PROMPT_SITE,)) as mine:
        alarm = raise_alarm(mine)
    monkeypatch.setattr(pipeline, "APPLY_TIMEOUT_S", 0)
    with live(tmp_path, "reporting-api", sites=()) as mine:
        answer = mine.post(f"{alarm}/acknowledge", json={"comment": "Seen"})
        assert (answer.status_code, answer.json()["state"]) == (202, "unacknowledged")
    with live(tmp_path, *path, sites=()) as mine:
        limit_alarm(mine, "FACE", state="acknowledged")


def test_no_action_is_applied_without_its_record(mine, monkeypatch):
    alarm, submitted = raise_alarm(mine), []

    async def broker_is_down(_, message):
        submitted.append(message)
        raise Unavailable("Kafka does not answer.")

    def disk_is_full(*_, **__):
        raise exc.OperationalError("INSERT", {}, Exception("disk is full"))

    monkeypatch.setattr(mine.backend, "submit", broker_is_down)
    with monkeypatch.context() as patch:
        patch.setattr(audit, "record", disk_is_full)
        answer = mine.post(f"{alarm}/acknowledge")
    assert (answer.status_code, answer.headers["Retry-After"], submitted) == (503, "2", [])

    assert mine.post(f"{alarm}/acknowledge").status_code == 503
    doubt, attempt, *_ = audited(mine)
    assert (attempt["action"], doubt["action"]) == ("alarm.acknowledge", "unconfirmed")
    assert doubt["subject"] == f"entry {attempt['entry_id']}"


def test_a_declared_calibration_sounds_nothing_up_to_its_test_gas(mine):
    def declare(**changes):
        return mine.post(f"{SITE}/calibrations", json={"sensor": "FACE", "test_gas": 2.5} | changes)

    def meter():
        return next(item for item in ok(mine.get(f"{SITE}/meters"))["items"] if item["sensor"] == "FACE")

    send(mine, RETURN=1.2)
    assert meter()["calibration_due"] is None
    for improper in (
        {"minutes": 15.1},
        {"start": format_time(now_ms() - 60_000)},
        {"start": format_time(now_ms() + 2 * 3_600_000)},
        {"test_gas": 3.1},
        {"sensor": "AIR"},
    ):
        assert declare(**improper).status_code == 422
    assert declare(sensor="NOBODY").status_code == 404
    assert declare(sensor="RETURN").status_code == 409  # it would hide gas that is already there

    declared = ok(declare(comment="Weekly"))
    assert declare().status_code == 409
    assert ok(mine.get(f"{SITE}/calibrations"))["items"] == [declared]
    assert (declared["result"], meter()["last_calibration"]) == ("pending", None)
    send(mine, FACE=2.2)
    assert ok(mine.get(f"{SITE}/status"))["readings"]["FACE"]["condition"] == "calibrating"
    send(mine, FACE=2.9)
    assert "2.9" in limit_alarm(mine, "FACE")["what"]

    ok(mine.post(f"{SITE}/sensors/FACE/replace", json={"reason": "Cracked head"}))
    assert meter()["overdue"] is True


def test_an_alarm_that_sounded_again_since_it_was_shown_is_not_silenced(mine):
    alarm = raise_alarm(mine, 1.6)
    shown = ok(mine.post(f"{alarm}/acknowledge"))
    assert (shown["value"], shown["limit"], shown["unit"]) == (1.6, 1.5, "%CH4")
    ok(mine.post(f"{alarm}/shelve", json={"comment": "Cable", "minutes": 5, "seen_revision": shown["revision"]}))
    mine.submit(
        "small", LimitState(sensor="FACE", direction="high", at_ms=now_ms(), severity="alarm", value=3.2, limit=1.5)
    )
    again = limit_alarm(mine, "FACE", state="unacknowledged")
    refused = mine.post(f"{alarm}/acknowledge", json={"seen_revision": shown["revision"]})
    assert refused.status_code == 409 and "sounded again" in refused.text
    assert ok(mine.post(f"{alarm}/acknowledge", json={"seen_revision": again["revision"]}))["state"] == "acknowledged"
