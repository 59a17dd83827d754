"""The OPC UA source against a real server. FACE sends only changes."""

import json
import time
from dataclasses import replace

import numpy as np
import pytest
from asyncua import ua
from structlog.testing import capture_logs

from firedamp.clock import now_ms
from firedamp.errors import InputError
from firedamp.schemas.control import SourceHealth
from firedamp.schemas.detections import LimitState
from firedamp.schemas.frames import Frames, Quality
from firedamp.site import parse_site
from firedamp.store.history.reading import read_frames
from firedamp_ingest.intake import connections
from firedamp_ingest.service import SERVICE
from firedamp_ingest.sources.opcua import session
from firedamp_ingest.sources.opcua.tags import NotificationBuffer
from firedamp_reporting_api.store.readings import latest_readings
from firedamp_reporting_api.store.setups import publish_site
from tests.support.live import eventually, live, standing_alarms
from tests.support.mines import small_site
from tests.support.opcua import PASSWORD, USERNAME, MineServer, site_file, write_identity
from tests.support.peers import running
from tests.support.results import sensor_health, source_health, standing_limits

HOUR_MS = 3_600_000
LIMIT_LOW, LIMIT_HIGH = 0x500, 0x600  # with the bit that says that they are in use


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(connections, "RECONNECT_S", 0.2)
    monkeypatch.setattr(session, "RETRY_TAGS_S", 0.2)


@pytest.fixture(scope="module")
def running_server():
    server = MineServer()
    server.start()
    yield server
    server.close()


@pytest.fixture
def server(running_server):
    running_server.write("FACE", 0.3, at_ms=now_ms() - 12 * HOUR_MS)
    running_server.write("RETURN", 0.4)
    return running_server


def ask(mine, query, *arguments):
    with mine.engine.connect() as connection:
        return query(connection, "pit", *arguments)


def shows(mine, sensor, value, quality=Quality.GOOD):
    return eventually(lambda: (it := ask(mine, latest_readings).get(sensor)) and it[1:3] == (value, quality) and it)


def ingest(folder, text):
    return live(folder, "ingest", "event-detector", sites=[text])


def test_source_times_statuses_and_float32(server, tmp_path):
    """Field failures 4 and 6."""
    with ingest(tmp_path, site_file(server.url)) as mine:
        shows(mine, "RETURN", 0.4)
        at_ms = server.write("RETURN", 1.3, ua.StatusCodes.GoodClamped, now_ms() + 1234)
        assert shows(mine, "RETURN", 1.3).time_ms == at_ms
        assert eventually(lambda: ask(mine, standing_limits))[0].sensor == "RETURN"

        at_ms = server.write("FACE", 0.5, ua.StatusCodes.UncertainSensorNotAccurate, now_ms() + 1234)
        shows(mine, "FACE", 0.5, Quality.UNCERTAIN)
        server.write("FACE", 0.5, ua.StatusCodes.BadSensorFailure, at_ms)
        eventually(lambda: ask(mine, latest_readings)["FACE"].quality in (Quality.BAD, Quality.UNREADABLE))


def test_a_dead_sensor_falls_silent_and_a_steady_one_does_not(server, tmp_path):
    """Field failure 8."""
    with ingest(tmp_path, site_file(server.url, silent_after_s=4)) as mine:
        eventually(lambda: (it := ask(mine, sensor_health).get("RETURN")) and it.condition == "silent")
        assert "FACE" not in ask(mine, sensor_health)
        frames = ask(mine, read_frames, ["FACE", "RETURN"], 0, 2 * now_ms())
        assert frames.usable.sum(axis=1).tolist() == [1, 1]

        at_ms = server.write("RETURN", 0.4)
        eventually(lambda: "RETURN" not in ask(mine, sensor_health))
        eventually(lambda: shows(mine, "RETURN", 0.4).time_ms == at_ms)


def test_a_restart_shows_as_a_gap_and_a_vanished_tag_costs_only_itself(server, tmp_path):
    """Field failures 1, 2, 3 and 14."""
    with ingest(tmp_path, site_file(server.url, silent_after_s=3)) as mine:
        shows(mine, "FACE", 0.3)
        seen = mine.watch("pit")
        server.stop()
        stopped_ms = now_ms()
        eventually(lambda: ask(mine, source_health).silent)
        server.remove("RETURN")
        server.write("FACE", 0.7, at_ms=stopped_ms)
        started_ms = now_ms()
        server.start()

        shows(mine, "FACE", 0.7)
        shows(mine, "RETURN", None, Quality.UNREADABLE)
        assert [each.body.silent for each in seen if isinstance(each.body, SourceHealth)][-2:] == [True, False]
        times_ms = [time_ms for each in seen if isinstance(each.body, Frames) for time_ms in each.body.times_ms]
        assert not [time_ms for time_ms in times_ms if stopped_ms < time_ms < started_ms - 1000]
        assert len(server.subscriptions) == 1

        server.write("RETURN", 0.6)
        shows(mine, "RETURN", 0.6)


def test_a_tag_that_is_taken_away_and_put_back_during_a_session(server, tmp_path):
    with ingest(tmp_path, site_file(server.url)) as mine:
        shows(mine, "FACE", 0.3)
        subscriptions = server.subscriptions
        server.remove("FACE")
        shows(mine, "FACE", None, Quality.UNREADABLE)
        server.write("FACE", 0.8)
        shows(mine, "FACE", 0.8)
        assert server.subscriptions == subscriptions


def test_two_replicas_raise_one_alarm_which_stands_though_the_controllers_clock_is_behind(server, tmp_path):
    twice = replace(SERVICE, tasks=SERVICE.tasks * 2)
    text = site_file(server.url) + "detection: {off_delay_s: 0}"
    with live(tmp_path, twice, "event-detector", sites=[text]) as mine:
        eventually(lambda: len(server.subscriptions) == 2)
        first_ms = shows(mine, "FACE", 0.3).time_ms
        eventually(lambda: ask(mine, latest_readings)["FACE"].last_usable_ms > first_ms + 1000)
        seen = mine.watch("pit")
        server.write("FACE", 1.4, at_ms=first_ms - 2000)
        high_ms = shows(mine, "FACE", 1.4).time_ms
        eventually(lambda: ask(mine, latest_readings)["FACE"].last_usable_ms > high_ms + 500)
        assert [each.body.severity for each in seen if isinstance(each.body, LimitState)] == ["warning"]


def test_a_dead_subscription_on_a_live_connection_is_replaced(server, tmp_path):
    """Field failure 1."""
    with ingest(tmp_path, site_file(server.url)) as mine:
        shows(mine, "FACE", 0.3)
        server.forget_subscriptions()
        server.write("FACE", 0.9)
        shows(mine, "FACE", 0.9)
        assert len(server.subscriptions) == 1


def test_a_lost_fieldbus_link_is_a_fault_and_a_meter_off_its_scale_is_gas(server, tmp_path):
    with live(tmp_path, sites=[site_file(server.url)]) as mine:
        shows(mine, "FACE", 0.3)
        server.write("FACE", 0.3, 0x408F0000)
        eventually(lambda: ("sensor_fault", "FACE") in standing_alarms(mine, "pit"))
        server.write("FACE", None, ua.StatusCodes.BadSensorFailure | LIMIT_HIGH)
        eventually(lambda: ("limit", "FACE") in standing_alarms(mine, "pit"))


@pytest.mark.parametrize("ahead_ms", [HOUR_MS, -HOUR_MS, 0])
def test_a_wrong_or_frozen_timestamp_hides_no_gas(server, tmp_path, ahead_ms):
    with live(tmp_path, sites=[site_file(server.url)]) as mine:
        shows(mine, "FACE", 0.3)
        at_ms = now_ms() + ahead_ms
        for sensor in ("FACE", "RETURN"):
            server.write(sensor, 0.5, at_ms=at_ms)
        time.sleep(1.5)  # so that the gas comes in a message of its own
        for sensor in ("FACE", "RETURN"):
            server.write(sensor, 2.5, at_ms=at_ms)
        eventually(lambda: {("limit", "FACE"), ("limit", "RETURN")} <= standing_alarms(mine, "pit").keys(), 20)


def test_a_server_whose_clock_stands_still_is_vouched_for_by_its_keep_alives(tmp_path, monkeypatch):
    monkeypatch.setattr(session, "DEAD_AFTER_S", 3)
    server = MineServer()
    site = parse_site(site_file(server.url))
    server.write("FACE", 0.3)
    server.start()
    server.freeze_clock()

    monkeypatch.setattr(session, "RETRY_TAGS_S", 60)
    try:
        with running(site) as [link]:
            time.sleep(6)
    finally:
        server.close()
    heartbeats = [it for it in link.sent if it.quality.min() < Quality.BAD and np.isnan(it.values).all()]
    assert heartbeats[-1].received_ms - link.sent[0].received_ms > 3000


@pytest.mark.parametrize(
    ("sensor", "value", "status", "expected"),
    [
        *(("FACE", 0.3, code, (0.3, Quality.BAD)) for code in (0x408F0000, 0x40900000, 0x40910000, 0x40920480)),
        ("FACE", 0.3, ua.StatusCodes.GoodLocalOverride, (0.3, Quality.BAD)),
        ("FACE", 0.3, ua.StatusCodes.UncertainSubNormal, (0.3, Quality.UNCERTAIN)),
        ("FACE", None, ua.StatusCodes.BadSensorFailure | LIMIT_HIGH, (1.5, Quality.BAD)),
        ("FACE", 0.0, ua.StatusCodes.BadSensorFailure | LIMIT_HIGH, (1.5, Quality.BAD)),
        ("FACE", 5.0, ua.StatusCodes.UncertainSensorNotAccurate | LIMIT_HIGH, (5.0, Quality.UNCERTAIN)),
        ("FACE", None, ua.StatusCodes.BadSensorFailure | LIMIT_LOW, (np.nan, Quality.UNREADABLE)),
        ("FACE", None, ua.StatusCodes.BadSensorFailure | LIMIT_LOW | LIMIT_HIGH, (np.nan, Quality.UNREADABLE)),
        ("AIR", None, ua.StatusCodes.BadSensorFailure | LIMIT_LOW, (-5, Quality.BAD)),
        ("AIR", None, ua.StatusCodes.BadSensorFailure | LIMIT_HIGH, (np.nan, Quality.UNREADABLE)),
        ("FACE", "1,6 %", 0, (1.6, Quality.GOOD)),
        ("FACE", "ERR", 0, (np.nan, Quality.UNREADABLE)),
    ],
)
def test_statuses(sensor, value, status, expected):
    tags = NotificationBuffer(small_site())
    tags.note(sensor, value, status, HOUR_MS, wall_ms=HOUR_MS)
    [got] = tags.take(HOUR_MS, alive=True)
    np.testing.assert_equal((got.value, got.quality), expected)


def test_only_the_named_server_is_trusted_and_no_password_is_logged(tmp_path, monkeypatch, caplog):
    identity, stranger = write_identity(tmp_path, "server"), write_identity(tmp_path, "stranger")
    server = MineServer(identity)
    server.write("FACE", 0.3)
    server.start()
    for name, path in zip(("CERTIFICATE", "PRIVATE_KEY"), write_identity(tmp_path, "client"), strict=True):
        monkeypatch.setenv(f"FIREDAMP_OPCUA_{name}", str(path))
    monkeypatch.setenv("FIREDAMP_OPCUA_LOGINS", json.dumps({server.url: {"username": USERNAME, "password": PASSWORD}}))

    def publish(text):
        with mine.engine.begin() as connection:
            publish_site(connection, text, "test", "To test with")

    def causes():
        return [entry["cause"] for entry in logs if entry["event"] == "no connection to a source"]

    try:
        with capture_logs() as logs, ingest(tmp_path / "data", site_file(server.url)) as mine:
            assert "only over an encrypted session" in eventually(causes)[0]
            publish(site_file(server.url, server_certificate=stranger[0].read_text()))
            eventually(lambda: len(set(causes())) > 1)
            assert ask(mine, latest_readings) == {}
            publish(site_file(server.url, server_certificate=identity[0].read_text()))
            shows(mine, "FACE", 0.3)
    finally:
        server.close()
    assert PASSWORD not in f"{logs} {caplog.text}"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (site_file("opc.tcp://me:secret@127.0.0.1:4840"), "FIREDAMP_OPCUA_LOGINS"),
        (site_file("http://127.0.0.1:4840"), "opc.tcp"),
        (site_file("opc.tcp://127.0.0.1:4840", security="Basic256Sha256"), "server_certificate"),
        (site_file("opc.tcp://127.0.0.1:4840", server_certificate="-----BEGIN PRIVATE KEY----- secret"), "private key"),
    ],
    ids=["login", "scheme", "untrusted", "key"],
)
def test_a_site_file_holds_no_secret_and_trusts_nobody_by_default(text, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        parse_site(text)
    assert "secret" not in str(refusal.value)


def test_heartbeats_follow_the_controllers_clock_and_a_bad_status_keeps_its_value():
    tags = NotificationBuffer(parse_site(site_file("opc.tcp://127.0.0.1:4840")))
    tags.note_clock(HOUR_MS, wall_ms=HOUR_MS)
    for value in (0.3, 0.4):
        tags.note("RETURN", value, 0, HOUR_MS - 20_000, wall_ms=HOUR_MS)
    tags.take(HOUR_MS, alive=True)
    assert tags.take(HOUR_MS + 1000, alive=False) == []
    assert tags.take(HOUR_MS + 1000, alive=True)[0].time_ms == HOUR_MS - 19_000

    tags.note("RETURN", 0.4, ua.StatusCodes.BadNoCommunication, HOUR_MS - 20_000, wall_ms=HOUR_MS + 2000)
    [bad] = tags.take(HOUR_MS + 2000, alive=True)
    assert (bad.time_ms, bad.value, bad.quality) == (HOUR_MS - 18_000, 0.4, Quality.BAD)
