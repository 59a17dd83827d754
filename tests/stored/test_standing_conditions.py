"""What stands in the checkpoints of 0.2.0 still stands after the upgrade.

The stored states are those of second 100. FACE and RETURN send only changes. FACE has read 2.0 since second 50, BARO is
silent, and RETURN has just changed to 1.2, in a frame that still waits for the grace.
"""

import base64
import json
from pathlib import Path

import msgspec
import pytest

from firedamp.runtime.checkpoint import load_state, read_checkpoint
from firedamp.schemas.detections import SensorHealth
from firedamp.store.engine import SQLITE_FILE, connect
from firedamp.store.migrate import upgrade
from firedamp.store.tables import checkpoints, conditions
from tests.stored.history import unpacked
from tests.support.contract import only
from tests.support.intake import Feed, frame, limits, ms
from tests.support.mines import sensors_with, small_site

RELEASE = Path(__file__).parent / "0.2.0"
SITE = small_site(sensors=sensors_with(FACE={"changes_only": True}, RETURN={"changes_only": True}))


@pytest.fixture
def feed(tmp_path, monkeypatch):
    stored = json.loads((RELEASE / "standing_conditions.json").read_text())
    engine = connect(f"sqlite:///{unpacked(RELEASE, SQLITE_FILE, tmp_path)}")

    def content_of(connection, service):
        return connection.scalar(
            checkpoints.select().with_only_columns(checkpoints.c.content).filter_by(service=service)
        )

    with engine.begin() as connection:
        for service, state in stored["states"].items():
            checkpoint = msgspec.msgpack.decode(content_of(connection, service))
            content = msgspec.msgpack.encode(checkpoint | {"states": {"": base64.b64decode(state)}})
            connection.execute(checkpoints.update().filter_by(service=service).values(content=content))
        connection.execute(conditions.delete())
        for number, message in enumerate(stored["conditions"]):
            row = {"site": "small", "kind": message["type"], "subject": str(number), "message": json.dumps(message)}
            connection.execute(conditions.insert().values(row))
    with monkeypatch.context() as patch:
        patch.setattr("time.time", lambda: ms(103) / 1000)
        upgrade(engine)
    feed = Feed(SITE)
    with engine.connect() as connection:
        feed.state = load_state(feed.stage, read_checkpoint(content_of(connection, "ingest")).states[""])
    engine.dispose()
    return feed


def gateway(feed, second):
    return second % 10 or feed.post(frame(second, AIR=2.0, CUTTER=0), at=second)


@pytest.mark.parametrize("first_s", [105, 110, 505])
def test_limits_faults_and_unchanged_values_go_on_and_nothing_else_is_raised(feed, first_s):
    feed.post(frame(first_s - 1, FACE=2.0, RETURN=1.2, AIR=2.0), at=first_s - 1)
    feed.play(first_s, first_s + 100, gateway)
    assert {it.sensor: (it.severity, it.value) for it in feed.present.limits} == {
        "FACE": ("alarm", 2.0),
        "RETURN": ("warning", 1.2),
    }
    assert [(it.sensor, it.condition) for it in feed.present.faults] == [("BARO", "silent")]
    assert limits(feed.said) == only(SensorHealth, feed.said) == []


def test_no_gateway_keeps_an_unchanged_value_alive_before_it_has_sent_that_meter(feed):
    feed.post(frame(104, RETURN=1.2, AIR=2.0), at=104)
    feed.play(105, 205, gateway)
    [silent] = only(SensorHealth, feed.said)
    assert (silent.sensor, silent.condition, silent.why_code.code) == ("FACE", "silent", "gateway_in_doubt")
    assert {it.sensor: it.value for it in feed.present.limits} == {"FACE": 2.0, "RETURN": 1.2}
