"""The OPC UA source against node-opcua's server, which has small limits here."""

import asyncio
import json
import time
from zoneinfo import ZoneInfo

import pytest

from firedamp.clock import now_ms
from firedamp.schemas.frames import Quality
from firedamp.site.files import FileSettings
from firedamp.store.history.reading import read_frames
from firedamp_ingest.intake import connections
from firedamp_ingest.intake.browsing import BrowseRequest
from firedamp_ingest.sources import opcua
from firedamp_ingest.sources.opcua import history
from tests.support.live import eventually, free_port, live, standing_alarms
from tests.support.peers import METHANE, NodePeer, running, site_text, site_with

PLAIN = [f"CH4_{it}" for it in range(9)]
TYPED = {"COUNTS": "Int16", "ONE": "Float[]", "MANY": "Float[]", "TEXT": "LocalizedText"}
LIMITS = {"operationLimits": {"maxMonitoredItemsPerCall": 3}, "maxMonitoredItemsPerSubscription": 5}


@pytest.fixture(scope="module")
def server():
    port, tags = free_port(), [*PLAIN, *map(":".join, TYPED.items())]
    with NodePeer("opcua", port, *tags, env={"OPCUA_CAPABILITIES": json.dumps(LIMITS)}) as peer:
        peer.settings = {"url": f"opc.tcp://127.0.0.1:{port}", "security": "none"}
        yield peer


def tagged(names, **keys):
    return {name: METHANE | {"tag": f"ns=1;s={name}"} | keys for name in names}


def test_every_tag_is_read_though_the_server_limits_calls_and_subscriptions(server):
    for number, name in enumerate(PLAIN):
        server.tell(f"{name} {number} Good")
    with running(site_with(tagged(PLAIN), opcua=server.settings)) as [link]:
        for number, name in enumerate(PLAIN):
            link.shows(name, number)
        assert not link.failures


def test_each_kind_of_value_gives_a_reading_or_a_cause(server):
    for line in ("COUNTS 30", "ONE [0.5]", "MANY [1,2]", 'TEXT {"text":"0,7"}'):
        server.tell(f"{line} Good")
    scaling = {"COUNTS": {"scale": 0.01, "fault_codes": [-1]}}
    with running(site_with(tagged(TYPED), opcua=server.settings | {"scaling": scaling})) as [link]:
        assert link.shows("COUNTS", 0.3).raw == 30
        link.shows("ONE", 0.5)
        link.shows("TEXT", 0.7)
        assert "array of 2" in link.shows("MANY", None, Quality.UNREADABLE).problem
        server.tell("COUNTS -1 Good")
        assert "fault code" in link.shows("COUNTS", None, Quality.UNREADABLE).problem


def test_the_limit_bits_mean_what_another_makers_server_means_by_them(server):
    sensors = tagged(PLAIN[:2], low_warning=0.1, range=[0, 5])
    server.tell("CH4_0 1 BadSensorFailure|LimitHigh")
    server.tell("CH4_1 1 BadSensorFailure|LimitLow")
    with running(site_with(sensors, opcua=server.settings)) as [link]:
        assert link.shows("CH4_0", 5, Quality.BAD).problem == "Its status is BadSensorFailure, at its high limit."
        link.shows("CH4_1", 0, Quality.BAD)


def test_browsing_finds_the_tags_that_hold_numbers(server):
    server.tell("MANY [1,2] Good")
    server.tell("CH4_8 0.25 Good")
    request = BrowseRequest(server.settings["url"], ZoneInfo("UTC"), FileSettings())
    browsed = asyncio.run(opcua.browse(request))
    assert set(browsed.sensors) == {*PLAIN, *TYPED} - {"MANY"}
    site = site_with({"CH4_8": METHANE | browsed.sensors["CH4_8"].keys}, **browsed.source(["CH4_8"]))
    with running(site) as [link]:
        link.shows("CH4_8", 0.25)


def test_an_outage_is_filled_from_the_history_and_sounds_nothing(server, tmp_path, monkeypatch):
    monkeypatch.setattr(connections, "RECONNECT_S", 0.2)
    monkeypatch.setattr(history, "VALUES_IN_AN_ANSWER", 2)
    text = site_text(tagged(["CH4_2", "COUNTS"]), opcua=server.settings)
    services = tmp_path, "ingest", "alert-grader", "reporting-api"

    def stored():
        with mine.engine.connect() as connection:
            frames = read_frames(connection, "pit", ["CH4_2"], 0, 2 * now_ms())
        return frames.values[frames.usable].round(3).tolist()

    server.kill()
    with live(*services, sites=[text]) as mine:
        server.start().tell("CH4_2 0.1 Good")
        eventually(lambda: stored() == [0.1])
    for value in (0.2, 1.6, 0.3, 0.4, 0.5):
        server.tell(f"CH4_2 {value} Good {now_ms()}")
        time.sleep(0.01)
    with live(*services, sites=[]) as mine:
        eventually(lambda: stored() == [0.1, 0.2, 1.6, 0.3, 0.4, 0.5], 30)
        assert ("limit", "CH4_2") not in standing_alarms(mine, "pit")
        server.kill()
        server.start().tell("CH4_2 1.3 Good")
        eventually(lambda: ("limit", "CH4_2") in standing_alarms(mine, "pit"))
