import logging
import socket

import pytest
import standardwebhooks
from structlog.testing import capture_logs

from firedamp.channels import CHANNELS, Registration
from firedamp.clock import now_ms
from firedamp.errors import InputError
from firedamp.outbox import list_destinations
from firedamp.schemas.envelope import Envelope
from firedamp.schemas.reasons import Code
from firedamp.store.tables import destinations, recipients
from firedamp_alert_grader.notifications import outbox
from firedamp_alert_grader.notifications.health import find_faults
from firedamp_alert_grader.service import SERVICE
from firedamp_reporting_api.store.destinations import remove_destination, send_test
from tests.alarms.mine import on_one_database
from tests.support.control_room import ControlRoom, drivers, limit, tick, warning
from tests.support.receivers import mail_server, webhook_receiver


def heard(receiver):
    return [(payload["data"]["alarm"]["sensor"], payload["type"]) for payload in receiver.accepted]


def test_each_change_arrives_signed_and_in_order_from_several_replicas(mine, receiver):
    destination, secret = mine.add(receiver.url)
    mine.hear(limit(0, "warning"), drivers(0), *(limit(n, ("warning", "alarm")[n % 2]) for n in range(1, 25)))
    mine.send_until(mine.emptied(destination), replicas=3)
    assert [payload["id"] for payload in receiver.accepted] == [alarm.change_id for alarm in mine.said]
    headers, body = receiver.requests[0]
    payload = standardwebhooks.Webhook(secret).verify(body, headers)
    assert (payload["type"], payload["timestamp"]) == ("alarm.raised", "2020-01-06T00:00:00Z")
    assert (payload["data"]["site"], payload["data"]["alarm"]["what"]) == ("small", mine.said[0].what)


@on_one_database
def test_a_slow_receiver_keeps_its_sender(mine, receiver):
    destination, _ = mine.add(receiver.url)
    receiver.awake.clear()
    mine.hear(limit(0, "warning"))
    leases = set()

    def renewed_often():
        leases.add(mine.store(lambda connection: connection.execute(recipients.select()).one().busy_until_ms))
        if len(leases) > 5:
            receiver.awake.set()
        return mine.emptied(destination)()

    mine.send_until(renewed_often, lease_ms=150)
    assert len(receiver.requests) == 1


def test_an_alarm_that_is_not_stored_is_not_sent(mine, receiver):
    destination, _ = mine.add(receiver.url)
    (alarm,) = ControlRoom().hear(limit(0, "alarm"))
    with mine.engine.connect() as connection:
        SERVICE.record(connection, [Envelope(id="", site="small", body=alarm)])
        connection.rollback()
    assert mine.log(destination) == []


def test_after_an_outage_what_is_active_comes_first_under_the_same_id(mine, receiver):
    destination, _ = mine.add(receiver.url)
    receiver.answer = lambda _: 503
    mine.hear(limit(0, "alarm"), limit(90, None), limit(100, "warning", "AIR", "low"), limit(200, "alarm", "FACE"))
    mine.send_until(lambda: mine.log(destination)[0].attempts >= 2)
    assert mine.log(destination)[0].last_result == "HTTP 503"
    receiver.answer = lambda _: 200
    mine.send_until(mine.emptied(destination))
    assert heard(receiver)[-4:] == [
        ("FACE", "alarm.raised"),
        ("AIR", "alarm.raised"),
        ("RETURN", "alarm.raised"),
        ("RETURN", "alarm.returned"),
    ]
    assert {headers["webhook-id"] for headers, _ in receiver.requests} == {alarm.change_id for alarm in mine.said}


def test_a_notice_that_is_refused_holds_up_no_other_alarm(mine, receiver):
    mine.add(receiver.url)
    receiver.answer = lambda payload: 400 if payload["data"]["alarm"]["sensor"] == "RETURN" else 200
    mine.hear(*(limit(n, ("warning", "alarm")[n % 2]) for n in range(24)))
    mine.hear(limit(0, "warning", "FACE"), limit(90, None, "FACE"))
    mine.send_until(lambda: len(receiver.accepted) == 2)
    assert heard(receiver) == [("FACE", "alarm.raised"), ("FACE", "alarm.returned")]
    assert len({headers["webhook-id"] for headers, _ in receiver.requests}) == 4  # RETURN's first and its gravest


@on_one_database
def test_a_hanging_receiver_delays_no_other(mine, receiver):
    with webhook_receiver() as hanging:
        hanging.awake.clear()
        stuck, _ = mine.add(hanging.url)
        mine.add(receiver.url)
        mine.hear(limit(0, "warning"), limit(1, "alarm"))
        mine.send_until(lambda: len(receiver.accepted) == 2 and hanging.requests)
        assert [delivery.attempts for delivery in mine.log(stuck)] == [0, 0]


@pytest.mark.parametrize("mended", [True, False])
def test_a_dead_receiver_is_a_system_alarm_until_it_is_mended_or_removed(mine, receiver, mended):
    destination, _ = mine.add(receiver.url)
    receiver.answer = lambda _: 500
    mine.hear(tick(0))
    mine.send_until(lambda: mine.horns, dead_after_ms=100)
    assert mine.alarm("system").what == "Notifications do not reach 'Platform'"
    if mended:
        receiver.answer = lambda _: 200
    else:
        mine.store(remove_destination, destination.destination_id)
        assert mine.store(list_destinations, "small") == []
    mine.send_until(lambda: not mine.alarm("system").active, dead_after_ms=100)
    assert len(mine.alarms) == 1


@pytest.mark.parametrize(
    ("channel", "result"),
    [("pigeon", "This release has no channel 'pigeon'"), ("siren", "Could not send: ModuleNotFoundError")],
)
@on_one_database
def test_a_channel_that_is_gone_or_broken_is_a_dead_destination(mine, receiver, monkeypatch, channel, result):
    monkeypatch.setitem(CHANNELS, "siren", Registration("not_installed:Siren", ""))
    destination, _ = mine.add(receiver.url)
    mine.store(lambda connection: connection.execute(destinations.update().values(channel=channel)))
    mine.hear(tick(0))
    mine.send_until(lambda: mine.horns, dead_after_ms=100)
    assert mine.alarm("system").what == "Notifications do not reach 'Platform'"
    assert mine.log(destination)[0].last_result == result


@on_one_database
def test_a_dead_destination_that_wants_no_alarms_sounds_nothing(mine, receiver):
    mine.add(receiver.url, name="Manager", wants="no_alarms")
    mine.add(receiver.url)
    mine.store(lambda connection: connection.execute(recipients.update().values(failing_since_ms=1)))
    faults = mine.store(find_faults, mine.secret_key, 2)
    assert [what for what in faults.values() if what] == [Code.DESTINATION_UNREACHED(destination="Platform")]


def test_only_the_latest_heartbeat_is_sent(mine, receiver):
    destination, _ = mine.add(receiver.url)
    mine.hear(tick(0), tick(60), limit(100, "warning"), tick(120), tick(121))
    mine.send_until(mine.emptied(destination))
    (beat,) = (payload for payload in receiver.accepted if payload["type"] == "heartbeat")
    assert (beat["timestamp"], beat["data"]["active_alarms"]) == ("2020-01-06T00:02:00Z", [mine.alarm().alarm_id])


@pytest.mark.parametrize("channel", ["webhook", "apprise"])
@on_one_database
def test_no_redirect_is_followed_and_a_test_is_tried_once(mine, receiver, channel):
    with webhook_receiver() as elsewhere:
        receiver.answer, receiver.redirect_to = lambda _: 307, elsewhere.url
        address = receiver.url if channel == "webhook" else receiver.url.replace("http", "json")
        destination, _ = mine.add(address, channel)
        mine.store(send_test, destination, now_ms())
        mine.send_until(mine.emptied(destination))
        assert (len(receiver.requests), elsewhere.requests) == (1, [])
    assert [(entry.type, entry.status) for entry in mine.log(destination)] == [("test", "abandoned")]


@on_one_database
def test_people_are_mailed_what_sounds_and_its_end(mine):
    with mail_server() as (address, mails):
        destination, _ = mine.add(address, "apprise")
        mine.hear(drivers(0), limit(0, "warning"), warning(0, True), tick(1))
        mine.do(5, "acknowledge")
        mine.hear(limit(90, None), warning(100, False))
        mine.send_until(mine.emptied(destination))
    assert [mail["subject"].split(":")[0] for mail in mails] == ["WARNING at small", "Cleared at small"]
    text = mails[0].get_body(("plain",)).get_content()
    assert "Why: Air at AIR fell from 2.0 to 1.1 m/s" in text
    assert f"Do: {mine.said[0].action}" in text


def test_a_destination_may_want_only_escalations_or_the_worst(mine, receiver):
    manager, _ = mine.add(receiver.url, wants="escalations")
    rescue, _ = mine.add(receiver.url, wants="alarms", lowest_severity="alarm")
    mine.hear(limit(0, "warning", "FACE"), limit(90, None, "FACE"))
    mine.hear(limit(100, "warning"), tick(100), tick(220), limit(230, "alarm"), limit(300, "warning"), limit(400, None))
    assert [entry.type for entry in mine.log(manager)] == ["alarm.escalated", "alarm.worsened", "alarm.returned"]
    assert [entry.type for entry in mine.log(rescue)] == ["alarm.worsened", "alarm.returned"]


@pytest.mark.parametrize(("channel", "scheme"), [("webhook", "http"), ("apprise", "json")])
@pytest.mark.parametrize("listening", [True, False])
@on_one_database
def test_no_secret_reaches_a_log(mine, receiver, caplog, channel, scheme, listening):
    caplog.set_level(logging.DEBUG)
    receiver.answer = lambda _: 500
    with socket.socket() as refusing, capture_logs() as logged:
        refusing.bind(("127.0.0.1", 0))
        port = receiver.server_port if listening else refusing.getsockname()[1]
        destination, secret = mine.add(f"{scheme}://user:hunter2@127.0.0.1:{port}/hunter2?token=hunter2", channel)
        mine.store(send_test, destination, now_ms())
        mine.send_until(lambda: logged)
    shown = repr([caplog.text, logged, mine.log(destination), mine.store(list_destinations, "small")])
    assert "hunter2" not in shown
    assert not secret or secret not in shown


@pytest.mark.parametrize(
    ("channel", "address"),
    [
        ("webhook", "ftp://hunter2"),
        ("webhook", "http://127.0.0.1:hunter2/"),
        ("webhook", "http://127.0.0.1/hunter2\nx: y"),
        ("webhook", "http://127.0.0.1/" + "hunter2" * 300),
        ("apprise", "nothing://hunter2"),
        ("apprise", "json://127.0.0.1/hunter2?redirect=yes"),
        ("apprise", "mailto://user:hunter2@127.0.0.1?from=a@mine.test&to=b@mine.test,nobody"),
        ("pigeon", "hunter2"),
    ],
    ids=range(8),
)
@on_one_database
def test_a_bad_address_is_refused_without_being_quoted(mine, channel, address):
    with pytest.raises(InputError) as refused:
        mine.add(address, channel)
    assert "hunter2" not in str(refused.value)


def test_the_outbox_gives_up_after_days_and_the_log_ends_after_months(mine, receiver):
    destination, _ = mine.add(receiver.url)
    mine.hear(limit(0, "warning"), limit(1, "alarm"))
    # The newest stays, since only a delivery can show that the receiver is back.
    for days, statuses in [(2, ["pending", "pending"]), (4, ["abandoned", "pending"]), (91, ["pending"])]:
        mine.store(outbox.tidy, now_ms() + days * outbox.DAY_MS)
        assert [entry.status for entry in mine.log(destination)] == statuses
