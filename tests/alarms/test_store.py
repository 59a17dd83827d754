from sqlalchemy import select

from firedamp.alarms.load import response_to
from firedamp.schemas.codec import decode
from firedamp.schemas.envelope import Envelope
from firedamp.schemas.grades import ForecastGrade
from firedamp.store.alarms import current_alarms
from firedamp.store.tables import forecast_grades, latest_forecast_grades
from firedamp_alert_grader.store import record_alarms
from firedamp_reporting_api.store import alarms as store
from tests.support.control_room import ControlRoom, at, forecasts, limit, tick


def record(connection, messages, **envelope):
    record_alarms(connection, [Envelope(id="", site="small", body=body, **envelope) for body in messages])


def grades_in(connection, table):
    bodies = connection.scalars(select(table.c.body).order_by(table.c.at_ms))
    return [(grade.at_ms, grade.grade) for grade in (decode(body, ForecastGrade) for body in bodies)]


def test_alarms_are_kept_with_all_that_happened_to_them(engine):
    room = ControlRoom()
    room.hear(limit(0, "warning"))
    room.do(20, "acknowledge", comment="Face told\0")
    room.hear(limit(100, None), limit(200, "alarm", "FACE"), limit(300, "warning"))
    first, face, last = room.alarms
    with engine.begin() as connection:
        record(connection, room.said)
        assert current_alarms(connection, "small") == [face, last]
        assert store.current_alarms_by_site(connection) == {"small": [face, last]}
        assert current_alarms(connection, "other") == []
        assert store.find_alarm(connection, first.alarm_id) == ("small", first)
        assert store.alarm_history(connection, first.alarm_id) == room.said[:3]
        assert store.result_of_action(connection, "acknowledge-20").comment == "Face told\0"
        stories = store.alarms_between(connection, "small", at(0), at(300))
    assert [story[-1] for story in stories] == [first, face]
    assert response_to(stories[0]) == ("jan", at(20), 20_000)


def test_a_forecaster_that_catches_up_fills_the_time_that_was_unknown(engine):
    room = ControlRoom()
    with engine.begin() as connection:
        record(connection, room.hear(forecasts(0, "gg"), tick(61), tick(300)))
        assert grades_in(connection, latest_forecast_grades) == [(at(120), "unknown")]
        record(connection, room.hear(forecasts(2, "gbg")))
        record(connection, ControlRoom().hear(forecasts(-99, "r")), lane="older")
        assert grades_in(connection, latest_forecast_grades) == [(at(240), "green")]
        grades = grades_in(connection, forecast_grades)
        assert current_alarms(connection, "small") == []
    assert grades == [(at(0), "green"), (at(120), "green"), (at(180), "blue"), (at(240), "green")]
