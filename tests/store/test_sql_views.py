"""What an SQL tool sees of PostgreSQL."""

import uuid
from datetime import UTC, datetime

import numpy as np
import pytest
from sqlalchemy import exc, make_url, text

from firedamp.schemas.frames import Frames
from firedamp.store.engine import connect
from firedamp.store.migrate import upgrade, upgrade_to
from firedamp.store.tables import alarms, events
from firedamp_cli.backup import back_up, restore_database
from firedamp_ingest.store import record_readings
from firedamp_reporting_api.sql_views import fill_minutes, sites_with_readings
from tests.support.mines import START_MS
from tests.support.results import record
from tests.support.servers import new_database

pytestmark = pytest.mark.servers


def frames(first_s, values, quality=0):
    values = np.array([values], float)
    times_ms = START_MS + 1000 * (first_s + 30 * np.arange(values.size))
    return Frames(times_ms=times_ms, sensors=("FACE",), values=values, quality=np.full(values.shape, quality, np.int8))


def minutes(engine):
    while fill_minutes(engine, sites_with_readings(engine)):
        pass
    with engine.connect() as connection:
        connection.exec_driver_sql("SET LOCAL ROLE firedamp_reader")
        rows = connection.execute(text("SELECT time, low, high, mean FROM sensor_minutes WHERE sensor = 'FACE'"))
        return {(time.timestamp() * 1000 - START_MS) / 60_000: tuple(rest) for time, *rest in rows}


def test_minutes_cover_earlier_recent_and_late_readings_and_a_restore(postgres_url, tmp_path):
    engine = connect(postgres_url)
    with engine.begin() as connection:
        upgrade_to(connection, "0004.1")
    record(engine, record_readings, frames(0, [0.1, 1.3] * 300))
    upgrade(engine)
    expected = dict.fromkeys(range(300), (0.1, 1.3, 0.7))
    assert minutes(engine) == expected
    record(engine, record_readings, frames(18_000, [0.5]), frames(18_060, [9], quality=3))
    assert minutes(engine) == (expected := expected | {300: (0.5, 0.5, 0.5)})
    record(engine, record_readings, frames(5, [1.6]), lane="late")
    assert minutes(engine) == (expected := expected | {0: (0.1, 1.6, 1.0)})
    back_up(engine, tmp_path / "backup")
    engine.dispose()
    with new_database(postgres_url) as url:
        restore_database(tmp_path / "backup", restored := connect(url))
        assert minutes(restored) == expected
        restored.dispose()


def test_the_role_reads_events_and_alarms_and_nothing_else(postgres_url):
    upgrade(engine := connect(postgres_url))
    with engine.begin() as connection:
        span = {"start_ms": 0, "end_ms": 1500, "ongoing": False, "severity": "alarm", "peak": 1.6, "lane": ""}
        connection.execute(events.insert().values(site="s", event_id="e", peak_ms=0, sensors=["FACE"], **span))
        alarm = {"kind": "limit", "state": "normal", "urgency": 0, "since_ms": 0, "raised_ms": 0}
        body = r'{"severity": "alarm", "ended_ms": 1500, "what": "Gas", "comment": "\u0000"}'
        connection.execute(alarms.insert().values(alarm_id="a", site="s", body=body, **alarm))
        connection.exec_driver_sql("SET LOCAL ROLE firedamp_reader")
        end = datetime.fromtimestamp(1.5, UTC)
        assert connection.execute(text("SELECT end_time, peak, sensors FROM gas_events")).all() == [
            (end, 1.6, ["FACE"])
        ]
        assert connection.execute(text("SELECT end_time, what FROM alarm_history")).all() == [(end, "Gas")]
        for statement in ("SELECT * FROM users", "DELETE FROM gas_events"):
            with pytest.raises(exc.ProgrammingError, match="permission denied"), connection.begin_nested():
                connection.execute(text(statement))
    engine.dispose()


def test_a_user_who_may_not_create_roles_can_migrate(postgres_url, monkeypatch):
    name, admin = f"owner_{uuid.uuid4().hex[:8]}", connect(postgres_url)
    monkeypatch.setattr("firedamp.store.ddl.READER_ROLE", f"{name}_reader")
    with admin.begin() as connection:
        connection.exec_driver_sql(f"CREATE ROLE {name} LOGIN PASSWORD 'test'")
        connection.exec_driver_sql(f"ALTER DATABASE {admin.url.database} OWNER TO {name}")
    upgrade(engine := connect(make_url(postgres_url).set(username=name, password="test")))
    with engine.connect() as connection:
        assert connection.scalar(text("SELECT count(*) FROM sensor_minutes")) == 0
        assert connection.scalar(text(f"SELECT to_regrole('{name}_reader')")) is None
    engine.dispose()
    admin.dispose()
