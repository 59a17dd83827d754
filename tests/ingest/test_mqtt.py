"""The MQTT source against Mosquitto with TLS and a login, and sparkplug-client as the edge node."""

import asyncio
import json
import threading
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from firedamp.clock import epoch_ms, now_ms
from firedamp.errors import InputError
from firedamp.schemas.frames import Quality
from firedamp.site.files import FileSettings
from firedamp_ingest.intake import connections
from firedamp_ingest.intake.browsing import BrowseRequest
from firedamp_ingest.sources import mqtt
from firedamp_ingest.sources.mqtt.router import Router
from firedamp_reporting_api.store.readings import latest_readings
from tests.support.live import eventually, live, standing_alarms
from tests.support.peers import METHANE, PASSWORD, Mosquitto, running, site_text, site_with

HOLDING = METHANE | {"changes_only": True}
UNKNOWN = None, Quality.UNREADABLE
METRICS = {
    "FACE": {"group": "Pit", "node": "Edge", "device": "Face", "metric": "CH4", "scale": 0.01},
    "TAIL": {"group": "Pit", "node": "Edge", "device": "Face", "metric": "Tail/CH4"},
    "RETURN": {"group": "Pit", "node": "Edge", "device": "Return", "metric": "CH4"},
}


@pytest.fixture
def broker(tmp_path, monkeypatch):
    with Mosquitto(tmp_path) as broker:
        monkeypatch.setenv("FIREDAMP_SOURCE_LOGINS", broker.logins)
        yield broker


def be_born(edge):
    face = [
        {"name": "CH4", "alias": 1, "type": "Int16", "value": -5},
        {"name": "Tail/CH4", "alias": 2, "type": "Float", "value": 0.4},
    ]
    edge.ask(["DBIRTH", "Face", face])
    return edge.ask(["DBIRTH", "Return", [{"name": "CH4", "alias": 3, "type": "Double", "value": 0.5}]])


def change(value, **more):
    return ["DDATA", "Face", [{"alias": 1, "type": "Int16", "value": value, **more}]]


def sparkplug_site(broker, **more):
    return site_with(dict.fromkeys(METRICS, HOLDING), mqtt=broker.settings(sparkplug=METRICS, **more))


def until_heard(send, link, sensor):
    """What is published before the subscription stands is lost."""
    count = len(link.readings(sensor))
    eventually(lambda: (send(), len(link.readings(sensor)) > count)[1])


def test_retained_gas_alarms_retained_calm_proves_nothing_and_a_restart_is_survived(broker, tmp_path, monkeypatch):
    monkeypatch.setattr(connections, "RECONNECT_S", 0.2)
    broker.publish("pit/face", "0.3", retain=True)
    broker.publish("pit/return", '{"gas": {"ch4": 160}}', retain=True)
    topics = {"FACE": {"topic": "pit/face"}, "RETURN": {"topic": "pit/return", "field": "gas.ch4", "scale": 0.01}}
    text = site_text(dict.fromkeys(topics, METHANE), mqtt=broker.settings(topics=topics))
    with live(tmp_path / "data", "ingest", "alert-grader", "reporting-api", sites=[text]) as mine:
        eventually(lambda: ("limit", "RETURN") in standing_alarms(mine, "pit"))
        with mine.engine.connect() as connection:
            assert "FACE" not in latest_readings(connection, "pit")
        broker.kill()
        broker.start()
        eventually(lambda: broker.publish("pit/face", "1,3") or ("limit", "FACE") in standing_alarms(mine, "pit"))


@pytest.mark.parametrize(
    ("keys", "payload", "expected"),
    [
        ({}, b"1.3", [(1.3, Quality.GOOD, 5000)]),
        ({}, b"ERR", [(*UNKNOWN, 5000)]),
        ({}, b"\xff\xfe", [(*UNKNOWN, 5000)]),
        ({}, b'{"v": 1}', [(*UNKNOWN, 5000)]),
        ({"fault_codes": [99]}, b"99", [(*UNKNOWN, 5000)]),
        ({"field": "v"}, b'{"other": 1}', []),
        ({"field": "v"}, b'{"v": null}', [(*UNKNOWN, 5000)]),
        ({"field": "v"}, b"[" * 100_000, [(*UNKNOWN, 5000)]),
        ({"field": "a.1.b.c"}, b'{"a": [0, {"b.c": "2"}]}', [(2, Quality.GOOD, 5000)]),
        ({"field": "v", "time_field": "t"}, b'{"v": 2, "t": 1700000000.5}', [(2, Quality.GOOD, 1_700_000_000_500)]),
        ({"field": "v", "time_field": "t"}, b'{"v": 2, "t": "1970-01-01T01:00:01+01:00"}', [(2, Quality.GOOD, 1000)]),
        ({"field": "v", "time_field": "t"}, b'{"v": 2, "t": 1e400}', [(2, Quality.GOOD, 5000)]),
    ],
    ids=lambda it: str(it)[:30],
)
def test_payloads(keys, payload, expected):
    site = site_with({"FACE": METHANE}, mqtt={"url": "mqtt://127.0.0.1", "topics": {"FACE": {"topic": "t", **keys}}})
    [batch] = Router(site, site.source.mqtt, {}).receive("t", payload, False, 5000)
    assert [(it.value if it.value == it.value else None, it.quality, it.time_ms) for it in batch.readings] == expected


@pytest.mark.parametrize("utc", ["2019-10-27T00:30:00Z", "2019-10-27T01:30:00Z"])
def test_a_local_time_that_autumn_repeats_is_the_one_nearer_to_the_present(utc):
    topics = {"FACE": {"topic": "t", "field": "v", "time_field": "t"}}
    site = site_with({"FACE": METHANE}, mqtt={"url": "mqtt://127.0.0.1", "topics": topics})
    site, wall_ms = (
        site.model_copy(update={"timezone": ZoneInfo("Europe/Warsaw")}),
        epoch_ms(datetime.fromisoformat(utc)),
    )
    [batch] = Router(site, site.source.mqtt, {}).receive("t", b'{"v": 2, "t": "2019-10-27T02:30:00"}', False, wall_ms)
    assert [it.time_ms for it in batch.readings] == [wall_ms]


def test_a_wrong_password_or_an_untrusted_broker_gives_its_cause(broker, monkeypatch):
    topics = {"FACE": {"topic": "pit/face"}}
    with running(site_with({"FACE": METHANE}, mqtt={"url": broker.url, "topics": topics})) as [link]:
        assert "certificate verify failed" in eventually(lambda: link.failures)[0]
    monkeypatch.setenv("FIREDAMP_SOURCE_LOGINS", broker.logins.replace(PASSWORD, "wrong"))
    with running(site_with({"FACE": METHANE}, mqtt=broker.settings(topics=topics))) as [link]:
        assert "refused the connection: Not authorized" in eventually(lambda: link.failures)[0]


def test_births_aliases_and_deaths(broker):
    with broker.edge_node() as edge, running(sparkplug_site(broker)) as [link]:
        until_heard(lambda: be_born(edge), link, "FACE")
        link.shows("FACE", -0.05)
        edge.ask([*change(130), {"compress": True, "algorithm": "GZIP"}])
        link.shows("FACE", 1.3)
        edge.ask(change(20, properties={"Quality": {"type": "Int32", "value": 500}}))
        link.shows("FACE", 0.2, Quality.BAD)
        edge.ask(change(170, isHistorical=True, timestamp=(past_ms := now_ms() - 60_000)))
        assert eventually(lambda: link.readings("FACE", backfill=True)) == [(past_ms, 1.7, Quality.GOOD)]

        edge.ask(["DDEATH", "Face"])
        assert link.shows("TAIL", *UNKNOWN).problem == "The device is offline."
        eventually(lambda: link.readings("TAIL")[-1][1:] == UNKNOWN)
        link.shows("RETURN", 0.5)
        count = len(link.sent) + 1
        eventually(lambda: len(link.sent) > count + 2)
        assert {it.sender.name for it in link.sent[count:]} == {"mqtt Pit/Edge/Return"}

        assert edge.ask(["NOTHING"]) == 0, "it was sent a command"
        edge.kill()
        assert link.shows("RETURN", *UNKNOWN).problem == "The edge node is offline."
        be_born(edge.start())
        link.shows("TAIL", 0.4)


def test_after_a_missed_birth_remembered_aliases_give_gas_and_unchanged_meters_are_unknown(broker):
    with broker.edge_node() as edge:
        with running(sparkplug_site(broker)) as [before]:
            until_heard(lambda: be_born(edge), before, "FACE")
            eventually(lambda: before.position)
        with running(sparkplug_site(broker), json.loads(json.dumps(before.position))) as [link]:
            until_heard(lambda: edge.ask(change(150)), link, "FACE")
            link.shows("FACE", 1.5, Quality.UNCERTAIN)
            link.shows("TAIL", *UNKNOWN)
            assert "request_births" in link.problems["Pit/Edge"]


def test_births_are_requested_where_that_is_allowed_and_a_lost_message_is_noticed(broker):
    with broker.edge_node() as edge:
        be_born(edge)
        with running(sparkplug_site(broker, request_births=True)) as [link]:
            link.shows("RETURN", 0.5)
            broker.publish("spBv1.0/Pit/DDATA/Edge/Other", "\x18\x64")  # only a sequence number, of 100
            assert "was lost" in link.shows("RETURN", *UNKNOWN).problem
            broker.kill()
            broker.start()
            link.shows("RETURN", 0.5)
            broker.publish("spBv1.0/Pit/DDATA/Edge/Face", "not a payload")
            assert "not Sparkplug B" in link.shows("TAIL", *UNKNOWN).problem


def test_listening_finds_topics_fields_and_metrics(broker):
    broker.publish("pit/face", "0.3", retain=True)
    broker.publish("pit/return", '{"ts": 1700000000, "ch4": 0.4, "state": "fine"}', retain=True)
    request = BrowseRequest(broker.url, ZoneInfo("UTC"), FileSettings(), listen_s=2, certificate=broker.certificate)
    with broker.edge_node() as edge:
        threading.Timer(1, be_born, [edge]).start()
        browsed = asyncio.run(mqtt.browse(request))
    site = site_with(
        {name: METHANE | it.keys for name, it in browsed.sensors.items()}, **browsed.source(browsed.sensors)
    )
    assert {name: (it.topic, it.field) for name, it in site.source.mqtt.topics.items()} == {
        "pit_face": ("pit/face", None),
        "pit_return_ch4": ("pit/return", "ch4"),
    }
    assert [(it.device, it.metric, it.alias) for it in site.source.mqtt.sparkplug.values()] == [
        ("Face", "CH4", 1),
        ("Face", "Tail/CH4", 2),
        ("Return", "CH4", 3),
    ]
    assert len(site.changes_only) == 3


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"url": "mqtts://me:secret@127.0.0.1"}, "FIREDAMP_SOURCE_LOGINS"),
        ({"url": "http://127.0.0.1"}, "mqtts://"),
        ({"ca_certificate": "/etc/ca.pem"}, "PEM text"),
        ({"topics": {"FACE": {"topic": "pit/+/ch4"}}}, "one topic"),
        ({"topics": {"FACE": {"topic": "pit"}}, "sparkplug": {"FACE": METRICS["FACE"]}}, "already read"),
    ],
)
def test_mistakes_are_refused_when_the_file_is_published(settings, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        site_with({"FACE": METHANE}, mqtt={"url": "mqtts://127.0.0.1"} | settings)
    assert "secret" not in str(refusal.value)
