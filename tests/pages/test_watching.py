"""What the console shows of the present, straight from a store."""

import pytest

from firedamp.access import Caller
from firedamp.runtime.local import LocalBackend
from firedamp.schemas.alarms import Alarm
from firedamp.schemas.present import PresentState
from firedamp.store.conditions import record_conditions
from firedamp_alert_grader.store import record_alarms
from firedamp_cli.deployment import command_caller
from firedamp_reporting_api.console import alarm_banner
from firedamp_reporting_api.console.live_view import read_live_view
from firedamp_reporting_api.store.setups import publish_site
from tests.support.contract import only
from tests.support.control_room import ControlRoom, at, limit
from tests.support.mines import SMALL_SITE, sensors_with, small_site
from tests.support.people import OTHER_SITE
from tests.support.results import record


@pytest.fixture
def db(tmp_path):
    engine = LocalBackend(tmp_path).engine
    with engine.begin() as connection:
        for text in (SMALL_SITE, OTHER_SITE):
            publish_site(connection, text, "test", "To test with")
    with engine.connect() as connection:
        yield connection
    engine.dispose()


def test_with_hundreds_of_sites_a_grade_lags_a_second_at_most_and_the_horn_not_at_all(db, monkeypatch):
    monkeypatch.setattr(alarm_banner, "REUSE_MS_PER_SITE", 10_000)
    grades = alarm_banner.GradeCache()

    def seen(seconds, caller=None):
        taken = alarm_banner.read_alarm_banner(db, grades, caller or command_caller(), at(seconds))
        return {line.site: line.grade for line in taken.sites}, [site for site, _ in taken.sounding]

    assert seen(0) == ({"small": "unknown", "other": "unknown"}, [])
    record(db.engine, record_conditions, PresentState(wall_ms=at(1), limits=(limit(0, "alarm"),)))
    room = ControlRoom()
    record(db.engine, record_alarms, *only(Alarm, room.hear(limit(0, "alarm"))))
    assert seen(0.9) == ({"small": "unknown", "other": "unknown"}, ["small"])
    assert seen(0.9, Caller("viewer", "session", {"other": ["read"]})) == ({"other": "unknown"}, [])
    assert seen(1) == ({"small": "red", "other": "unknown"}, ["small"])

    record(db.engine, record_conditions, PresentState(wall_ms=at(2)))
    assert seen(2)[0]["small"] == "red", "the alarm list has not heard of it yet"
    record(db.engine, record_alarms, *only(Alarm, room.hear(limit(2, None))))
    assert seen(-3600)[0]["small"] == "unknown", "a clock that is set back must not freeze the grades"


def test_a_gauge_shows_the_worse_of_a_high_and_a_low_limit_that_both_stand(db):
    site = small_site(sensors=sensors_with(AIR={"warning": 3, "alarm": 4}))
    record(
        db.engine,
        record_conditions,
        PresentState(
            wall_ms=at(1),
            limits=(
                limit(0, "alarm", "AIR"),
                limit(1, "warning", "AIR", "low"),
            ),
        ),
    )
    assert read_live_view(db, site, at(2)).gauges["AIR"].grade == "red"
