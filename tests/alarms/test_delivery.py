"""Notices reach whoever can be reached, and nothing that is stuck or stale gets in their way."""

import json
from email.utils import formatdate

import pytest
import standardwebhooks
from structlog.testing import capture_logs

from firedamp.channels.apprise import Apprise
from firedamp.clock import now_ms
from firedamp.schemas.alarms import SystemCondition
from firedamp.store.tables import deliveries, recipients
from firedamp_alert_grader.notifications.store import REPLACED
from firedamp_reporting_api.store.destinations import RecipientState, remove_destination, send_test
from tests.alarms.mine import on_one_database
from tests.support.control_room import at, limit, tick
from tests.support.receivers import MAIL_PASSWORD, mail_server, webhook_receiver

LONG_PAUSE = {"shortest_pause_ms": 50_000, "longest_pause_ms": 50_000}


def changes(receiver):
    alarms = [(it["type"], it["data"].get("alarm")) for it in receiver.accepted]
    return [(kind, alarm["severity"]) for kind, alarm in alarms if alarm and alarm["kind"] == "limit"]


def headings(subjects):
    return [subject.split(":")[0] for subject in subjects if "Notifications" not in subject]


@pytest.mark.parametrize("second", [",left@mine.test", "&cc=left@mine.test", "&bcc=left@mine.test"])
def test_a_refused_mailbox_costs_only_that_mailbox(mine, tls, second):
    with mail_server(tls) as (address, mails), capture_logs() as logged:
        mails.refused.add("left@mine.test")
        destination, _ = mine.add(address + second, "apprise")
        mine.hear(limit(0, "warning"))
        mine.send_until(lambda: mails and mine.log(destination)[0].attempts >= 3)
        mine.hear(limit(10, "alarm"))
        mine.send_until(lambda: len(headings(mails.subjects())) >= 2 and len(mine.horns) == 3, dead_after_ms=0)

        assert headings(mails.subjects()) == ["WARNING at small", "ALARM at small, worse"]
        assert mine.alarm("system").what == "Notifications do not reach 'Platform': left@mine.test"
        assert {entry["recipient"] for entry in logged if entry["event"] == "delivery failed"} == {"left@mine.test"}
        failing = [(it.recipient, bool(it.failing_since_ms)) for it in mine.recipients(destination)]
        assert failing == [("left@mine.test", True), ("officer@mine.test", False)]

        mails.refused.clear()
        mine.send_until(lambda: not mine.alarm("system").active and mine.emptied(destination)(), dead_after_ms=0)
    # A sender that is stopped in the middle of a mail sends it again.
    assert set(headings(mails.subjects("left@mine.test"))) == {"ALARM at small, worse"}
    assert MAIL_PASSWORD not in repr([logged, mine.log(destination), mine.recipients(destination)])


@on_one_database
def test_each_telephone_gets_its_own_sms_with_the_action_in_it(mine, receiver):
    gateway = f"smseagle://token@127.0.0.1:{receiver.server_port}/15550000001/15550000002?batch=yes"
    receiver.reply = b'{"result": {"status": "ok"}}'
    destination, _ = mine.add(gateway, "apprise")
    receiver.answer = lambda payload: 400 if "15550000001" in json.dumps(payload) else 200
    mine.hear(limit(0, "alarm", value=1.8))
    mine.send_until(
        lambda: [it.attempts >= 2 or it.status == "delivered" for it in mine.log(destination)] == [True] * 2
    )
    assert {it.recipient[-1]: it.status for it in mine.log(destination)} == {"1": "pending", "2": "delivered"}
    (sms,) = (payload["params"]["message"] for payload in receiver.accepted)
    assert mine.alarm().action in sms[:160]
    assert sms.count("RETURN") == 1


def test_a_target_that_may_be_a_token_is_not_shown():
    assert Apprise.recipients("ntfy://127.0.0.1/hunter2/hunter3?mode=private") == ["recipient 1", "recipient 2"]
    assert Apprise.recipients("json://127.0.0.1/hunter2") == [""]


def test_a_webhook_arrives_over_https(mine, tls):
    with webhook_receiver(tls) as receiver:
        destination, secret = mine.add(receiver.url)
        mine.hear(limit(0, "alarm"))
        mine.send_until(mine.emptied(destination))
    ((headers, body),) = receiver.requests
    assert standardwebhooks.Webhook(secret).verify(body, headers)["type"] == "alarm.raised"


@on_one_database
def test_nothing_is_sent_to_a_server_whose_certificate_is_not_trusted(mine, tls, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE")
    with webhook_receiver(tls) as receiver, mail_server(tls) as (address, mails):
        added = [mine.add(receiver.url)[0], mine.add(address, "apprise")[0]]
        mine.hear(limit(0, "alarm"))
        mine.send_until(lambda: all(mine.log(destination)[0].attempts for destination in added))
    assert (receiver.requests, mails) == ([], [])


def test_a_stuck_warning_neither_holds_back_its_worsening_nor_follows_it(mine, receiver):
    destination, _ = mine.add(receiver.url)
    receiver.answer = lambda payload: 500 if payload["type"] == "alarm.raised" else 200
    mine.hear(limit(0, "warning"))
    mine.send_until(lambda: mine.recipients(destination)[0].failing_since_ms, **LONG_PAUSE)
    receiver.answer = lambda _: 200
    mine.hear(limit(10, "alarm"))
    started_ms = now_ms()
    mine.send_until(mine.emptied(destination), **LONG_PAUSE)
    assert now_ms() - started_ms < 25_000
    assert changes(receiver) == [("alarm.worsened", "alarm")]
    assert [it.last_result for it in mine.log(destination)] == [REPLACED, "HTTP 200"]


@on_one_database
def test_a_change_that_the_receiver_never_takes_holds_back_neither_gas_nor_the_end(mine, receiver):
    destination, _ = mine.add(receiver.url)
    receiver.answer = lambda payload: 422 if payload["type"].startswith("alarm.ack") else 200
    mine.hear(limit(0, "warning"))
    mine.do(1, "acknowledge")
    mine.hear(limit(2, "alarm"))
    mine.do(3, "acknowledge")
    mine.hear(limit(90, None))
    mine.send_until(mine.emptied(destination))
    assert [kind for kind, _ in changes(receiver)] == ["alarm.raised", "alarm.worsened", "alarm.returned"]


def test_many_stuck_warnings_do_not_hold_back_an_alarm_that_has_passed(mine, receiver):
    destination, _ = mine.add(receiver.url)
    receiver.answer = lambda payload: 400 if payload["data"]["alarm"]["kind"] == "system" else 200
    mine.hear(*(SystemCondition(key=str(n), active=True, what="A fault", wall_ms=at(0)) for n in range(6)))
    mine.hear(limit(0, "alarm"), limit(90, None))
    mine.send_until(lambda: [it.status for it in mine.log(destination)] == ["pending"] * 6 + ["delivered"] * 2)
    assert changes(receiver) == [("alarm.raised", "alarm"), ("alarm.returned", "alarm")]


@on_one_database
def test_a_late_all_clear_is_not_the_last_word_on_gas_that_is_back(mine):
    with mail_server() as (address, mails):
        destination, _ = mine.add(address, "apprise")
        mails.refused.add("officer@mine.test")
        mine.hear(limit(0, "warning"), limit(90, None))
        mine.send_until(lambda: mine.recipients(destination)[0].failing_since_ms, **LONG_PAUSE)
        mine.hear(limit(200, "alarm"))
        mails.refused.clear()
        mine.send_until(mine.emptied(destination))
    assert headings(mails.subjects()) == ["ALARM at small", "ALARM at small, still stands"]
    assert "Another alarm has ended" in mails[-1].get_body(("plain",)).get_content()


def test_a_test_that_fails_is_shown_but_is_no_alarm(mine):
    with mail_server() as (address, mails):
        destination, _ = mine.add(address, "apprise")
        mails.refused.add("officer@mine.test")
        mine.store(send_test, destination, now_ms())
        mine.send_until(mine.emptied(destination), dead_after_ms=0)
        mine.send_for(0.3, dead_after_ms=0)
    assert mine.alarms == []
    assert mine.recipients(destination) == [RecipientState("officer@mine.test", None, "Not accepted")]


@on_one_database
def test_a_dead_destination_alarm_whose_end_was_lost_is_ended(mine, receiver):
    destination, _ = mine.add(receiver.url)
    receiver.answer = lambda _: 500
    mine.hear(tick(0))
    mine.send_until(lambda: mine.horns, dead_after_ms=0)
    mine.store(remove_destination, destination.destination_id)
    mine.send_until(lambda: not mine.alarm("system").active)  # by a sender that never said that it began


def test_a_destination_that_is_added_while_an_alarm_stands_hears_of_it(mine, receiver):
    mine.hear(limit(0, "alarm", "FACE"), limit(90, None, "FACE"), limit(100, "warning"))
    mine.do(101, "acknowledge")
    told = [mine.add(receiver.url, wants=wants)[0] for wants in ("everything", "alarms")]
    untold = [mine.add(receiver.url, wants="escalations")[0], mine.add(receiver.url, lowest_severity="alarm")[0]]
    assert [[(it.type, it.sensor) for it in mine.log(one)] for one in told] == [[("alarm.raised", "RETURN")]] * 2
    mine.hear(tick(102), limit(200, None))
    assert [it.type for it in mine.log(told[1])] == ["alarm.raised", "alarm.returned"]
    assert [it.type for one in untold for it in mine.log(one) if it.alarm_id] == []


def test_an_alarm_that_a_new_destination_just_missed_comes_with_the_next_heartbeat(mine, receiver):
    destination, _ = mine.add(receiver.url, wants="alarms")
    mine.hear(limit(0, "alarm"))
    mine.store(lambda connection: connection.execute(deliveries.delete()))
    mine.hear(tick(1), tick(61))
    assert [it.type for it in mine.log(destination)] == ["alarm.raised"]


@on_one_database
def test_optional_in_an_address_does_not_turn_a_failure_into_a_delivery(mine, receiver):
    receiver.answer = lambda _: 500
    destination, _ = mine.add(receiver.url.replace("http", "json") + "?optional=yes&retry=3", "apprise")
    mine.store(send_test, destination, now_ms())
    mine.send_until(mine.emptied(destination))
    assert [(it.status, it.last_result) for it in mine.log(destination)] == [("abandoned", "Not accepted")]
    assert len(receiver.requests) == 1


@pytest.mark.parametrize(
    ("status", "header", "wait_s"),
    [(429, "120", 120), (503, "date", 120), (429, "", 10), (429, "soon", 10), (429, "9" * 30, 3600)],
)
@on_one_database
def test_a_webhook_waits_as_long_as_it_is_asked_to(mine, receiver, status, header, wait_s):
    destination, _ = mine.add(receiver.url)
    receiver.answer = lambda _: status
    receiver.retry_after = formatdate(now_ms() / 1000 + wait_s, usegmt=True) if header == "date" else header
    mine.hear(limit(0, "warning"), limit(0, "warning", "FACE"))
    mine.send_until(lambda: any(it.attempts for it in mine.log(destination)))
    mine.hear(limit(1, "alarm"))
    mine.send_for(0.3)
    assert len(receiver.requests) == 1
    until_ms = mine.store(lambda connection: connection.execute(recipients.select()).one().throttled_until_ms)
    assert wait_s - 8 < (until_ms - now_ms()) / 1000 <= wait_s


def test_a_webhook_goes_on_once_its_wait_is_over(mine, receiver):
    destination, _ = mine.add(receiver.url)
    asked_ms = []
    receiver.answer, receiver.retry_after = lambda _: asked_ms.append(now_ms()) or (429, 200)[len(asked_ms) > 1], "1"
    mine.hear(limit(0, "warning"))
    mine.send_until(mine.emptied(destination))
    assert asked_ms[1] - asked_ms[0] >= 1000


def test_a_webhook_that_is_gone_gets_no_more_until_a_test_is_delivered(mine, receiver):
    destination, _ = mine.add(receiver.url)
    receiver.answer = lambda _: 410
    mine.hear(limit(0, "warning"), tick(1))
    mine.send_until(lambda: len(mine.horns) == 2)
    assert mine.alarm("system").what.startswith("Notifications to 'Platform' have stopped")
    mine.hear(limit(10, "alarm"), tick(61))
    mine.send_for(0.3)
    assert len(receiver.requests) == 1

    receiver.answer = lambda _: 200
    mine.store(send_test, destination, now_ms())
    mine.send_until(lambda: not mine.alarm("system").active and mine.emptied(destination)())
    assert changes(receiver) == [("alarm.raised", "alarm")]
