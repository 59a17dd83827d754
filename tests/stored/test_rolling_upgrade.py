"""From this release to the next and back, one replica at a time, on real servers with an alarm open.

The next release has new fields, a new column, a new key in the site file and a new kind of alarm.
"""

import os
import shutil
from itertools import count
from pathlib import Path

import pytest
from alembic.script import ScriptDirectory
from sqlalchemy import text

from firedamp.runtime.cluster.kafka import Kafka
from firedamp.schemas.envelope import Envelope
from firedamp.schemas.reader import decode_record
from firedamp.site.loader import parse_stored_site
from firedamp.store.migrate import revision_of
from firedamp_reporting_api.store.alarms import alarm_history
from tests.stored.history import items
from tests.support.live import body_of, eventually, standing_alarms
from tests.support.mines import SMALL_SITE, frames_of, small_site
from tests.support.servers import cluster_settings
from tests.support.stack import stack

SOURCES = [Path(__file__).parents[2] / name for name in ("shared", "services")]
LIMIT_PATH = ["ingest", "event-detector", "alert-grader", "reporting-api"]
# Each file, a piece of it, and the line that the next release has after that.
ADDITIONS = [
    ("firedamp/schemas/envelope.py", "    site: str\n", '    trace: str = "next"'),
    ("firedamp/schemas/base.py", "    times_ms: Ints\n", "    depth_m: int = 900"),
    ("firedamp/schemas/detections.py", "    value: float | None\n", "    depth_m: int = 900"),
    ("firedamp/schemas/alarms.py", "    revision: int\n", "    depth_m: int = 900"),
    (
        "firedamp/runtime/checkpoint.py",
        "    setup: SetupChanged  # less any model that could not be loaded\n",
        "    n: int = 1",
    ),
    (
        "firedamp/store/tables.py",
        '    Column("urgency", Integer, nullable=False),',
        'Column("depth_m", Integer, onupdate=900),',
    ),
    (
        "firedamp_event_detector/stage.py",
        '    gaps: GapsState = msgspec.field(name="health")\n',
        "    depth_m: int = 900",
    ),
    ("firedamp_alert_grader/state.py", "    occurrence: int\n", "    depth_m: int = 900"),
    # A key of the site file, a subsystem, and a kind of alarm with its situation and its reason code.
    ("firedamp/site/sensor.py", "    target: bool = False\n", "    max_rise: float | None = None"),
    ("firedamp/site/sensor.py", '"drainage", "operation"', ', "seismic"'),
    ("firedamp/site/alarms.py", '"source_silent", "system",\n', '    "rising",'),
    ("firedamp/schemas/alarms.py", '"sensor_fault", "system"', ', "rising"'),
    ("firedamp/schemas/reasons.py", '    SETUP_LOST = ""\n', '    RISING_FAST = ""'),
    (
        "firedamp_alert_grader/stage.py",
        "        manager.tick(wall_ms)\n",
        """        for name in [name for name, sensor in self.site.sensors.items() if sensor.max_rise]:
            words = {"situation": "rising", "what": "Gas rises fast", "what_code": Code.RISING_FAST()}
            manager.observe(Condition(kind="rising", sensor=name, at_ms=wall_ms, severity="warning", **words))""",
    ),
]
NEXT_SITE = (
    SMALL_SITE.replace("FACE: {", "FACE: {max_rise: 0.2, ").replace("subsystem: operation", "subsystem: seismic")
    + "alarms: {response_plan: {rising: Slow down.}}\n"
)
MIGRATION = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "{base}.99", "{head}"


def upgrade():
    op.add_column("alarms", sa.Column("depth_m", sa.Integer))
"""


def next_release(folder):
    for packages in SOURCES:
        shutil.copytree(packages, folder, dirs_exist_ok=True)
    for name, piece, addition in ADDITIONS:
        source = (folder / name).read_text()
        assert piece in source, name
        (folder / name).write_text(source.replace(piece, f"{piece}{addition}\n", 1))
    head = ScriptDirectory(migrations := folder / "firedamp/store/migrations").get_current_head()
    (migrations / "versions/next.py").write_text(MIGRATION.format(base=head.partition(".")[0], head=head))
    return folder


@pytest.mark.servers
def test_an_open_alarm_and_its_acknowledgement_outlast_an_upgrade_and_a_roll_back(tmp_path, cluster_env, monkeypatch):
    times_s = count(0, 10)

    def send(*values):
        frames = frames_of(small_site(), [next(times_s) for _ in values], RETURN=values)
        services["ingest"].client.post("/v1/sites/small/readings", json=body_of(frames)).raise_for_status()
        for name, topic in zip(LIMIT_PATH, ("received", "readings", "signals"), strict=False):
            services.catch_up(name, topic)

    def stored(path):
        return items(services["reporting-api"].client, path)

    def acknowledge():
        (alarm,) = stored("alarms?kind=limit")
        path = f"/v1/alarms/{alarm['alarm_id']}/acknowledge"
        services["reporting-api"].client.post(path, json={"comment": "Seen"}).raise_for_status()
        eventually(lambda: stored("alarms?kind=limit")[0]["state"] == "acknowledged")
        return alarm["alarm_id"]

    def roll_to(release, level):
        monkeypatch.setenv("PYTHONPATH", str(release))
        for name in LIMIT_PATH:
            leaving = services[f"leaving {name}"] = services[name]
            services.add(name).wait_until_ready()
            send(level)
            assert leaving.stop() == 0
            send(level)
            assert [(it["alarm_id"], it["state"]) for it in stored("alarms?kind=limit")] == [(alarm_id, "acknowledged")]

    with stack(tmp_path, cluster_env, LIMIT_PATH) as services:
        send(0.4, 1.1)
        alarm_id = acknowledge()
        roll_to(next_release(tmp_path / "next"), 1.1)
        send(1.6)
        assert acknowledge() == alarm_id
        new_file = {"text": NEXT_SITE, "reason": "Watch for fast rises", "base_version": 1}
        services["reporting-api"].client.put("/v1/sites/small/file", json=new_file).raise_for_status()
        (rising,) = eventually(lambda: [it for it in stored("alarms") if it["kind"] == "rising"])
        roll_to(os.pathsep.join(map(str, SOURCES)), 1.6)
        send(*[0.4] * 60)

        (event,) = stored("events")
        assert (event["start"], event["end"], event["peak"]) == ("2020-01-06T00:00:10Z", "2020-01-06T00:03:00Z", 1.6)
        assert len(stored("readings/frames")) == 79
        with services.engine.connect() as db:
            changes = [it.change for it in alarm_history(db, alarm_id)]
            assert changes == ["raised", "acknowledged", "worsened", "acknowledged", "returned"]
            # The next release did run, and its schema stays.
            assert revision_of(db).endswith(".99")
            assert db.scalar(text("SELECT max(depth_m) FROM alarms")) == 900
        kafka = Kafka(cluster_settings(cluster_env))
        assert {b"depth_m" in it.value for it in kafka.read("readings")} == {True, False}

        # This release runs on the next one's site file, and keeps its alarm.
        api = services["reporting-api"].client
        kept = standing_alarms(api)["rising", "FACE"]
        assert (kept["alarm_id"], kept["active"], kept["what"]) == (rising["alarm_id"], True, "Gas rises fast")
        assert all(isinstance(decode_record("alarms", it.site, it.value), Envelope) for it in kafka.read("alarms"))
        api.post(f"/v1/alarms/{rising['alarm_id']}/acknowledge", json={"comment": "Seen"}).raise_for_status()

        # It publishes no such file itself, but an edit keeps all that is new, and gas sounds under the edited limit.
        refused = api.put("/v1/sites/small/file", json=new_file | {"base_version": 2})
        assert (refused.status_code, "max_rise: unknown key" in refused.text) == (422, True)
        api.patch("/v1/sites/small/sensors/FACE/limits", json={"warning": 0.6, "reason": "Lower"}).raise_for_status()
        _, skipped = parse_stored_site(api.get("/v1/sites/small/file").json()["text"])
        assert sorted(skipped.values()) == ["0.2", "Slow down.", "seismic"]
        gas = frames_of(small_site(), [next(times_s)], FACE=[0.7])
        services["ingest"].client.post("/v1/sites/small/readings", json=body_of(gas)).raise_for_status()
        assert eventually(lambda: standing_alarms(api).get(("limit", "FACE")))["state"] == "unacknowledged"
        eventually(lambda: "FACE" in [it["sensor"] for it in stored("exceedances")])
        kept = standing_alarms(api)["rising", "FACE"]
        assert (kept["state"], kept["active"], kept["action"]) == ("acknowledged", True, "Slow down.")
        assert list(kafka.read("dead-letters")) == []
