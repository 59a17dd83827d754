import msgspec
import pytest

from firedamp.schemas.grades import ForecastGrade
from tests.support.contract import only
from tests.support.control_room import ControlRoom, at, forecasts, tick
from tests.support.mines import small_site


def grades(room):
    return [((grade.at_ms - at(0)) // 60_000, grade.grade) for grade in only(ForecastGrade, room.said)]


@pytest.mark.parametrize(
    ("bands", "expected"),
    [
        ("ggbbg", [(0, "green"), (2, "blue"), (4, "green")]),
        ("gogoob", [(0, "green"), (1, "blue"), (2, "green"), (3, "blue"), (4, "orange"), (5, "blue")]),
        ("grog", [(0, "green"), (1, "red"), (2, "orange"), (3, "green")]),
        ("o?oo", [(0, "blue"), (1, "unknown"), (2, "blue"), (3, "orange")]),
    ],
)
def test_the_worst_step_is_graded_and_orange_takes_two_cycles(bands, expected):
    room = ControlRoom()
    room.hear(forecasts(0, bands))
    assert grades(room) == expected


def test_a_gap_is_unknown_and_confirms_nothing():
    room = ControlRoom()
    room.hear(forecasts(0, "go"), forecasts(30, "o"))
    assert grades(room) == [(0, "green"), (1, "blue"), (2, "unknown"), (30, "blue")]


def test_forecasts_that_simply_stop_are_unknown_and_their_alarm_stands():
    room = ControlRoom()
    room.hear(forecasts(0, "oo"), tick(61), tick(240))
    assert grades(room)[-1] == (1, "orange")
    room.hear(tick(241), tick(9000))
    assert grades(room)[2:] == [(2, "unknown")]
    assert (room.alarm("forecast").active, room.alarm("forecast").blind) == (True, "There is no fresh forecast")
    room.hear(forecasts(2, "o"))  # the forecaster was only delayed
    assert grades(room)[3:] == [(2, "orange")]
    assert [(alarm.active, alarm.blind) for alarm in room.alarms] == [(True, "")]


def test_blue_is_silent_and_a_grade_that_wavers_is_one_alarm():
    room = ControlRoom()
    room.hear(forecasts(0, "gbbgbog"))
    assert room.alarms == []
    room.hear(forecasts(7, "oobgoogboo" + "?" * 30 + "g" * 10))
    assert room.alarm("forecast").active
    room.hear(forecasts(57, "g"))
    assert (room.horns, room.alarm("forecast").active) == ([("forecast", "advisory")], False)


def test_a_grade_has_its_reason_and_the_response_of_the_site():
    room = ControlRoom(small_site(alarms={"response_plan": {"red": "Haulage off."}}))
    grade, alarm = room.hear(forecasts(0, "r"))
    assert grade.reason == alarm.what == "RETURN is all but certain to reach 1.0 %CH4 within 10 minutes"
    assert grade.action == alarm.action == "Haulage off."
    assert alarm.why == ("The forecast peaks at 1.2 %CH4 in minute 7",)


def test_the_limit_is_the_one_under_which_the_forecast_was_made():
    room = ControlRoom()
    room.hear(msgspec.structs.replace(forecasts(0, "g"), limits=(0.3,)))
    assert grades(room) == [(0, "red")]


def test_a_target_that_is_no_longer_forecast_loses_its_alarm():
    room = ControlRoom()
    room.hear(forecasts(0, "r", "g", sensors=("FACE", "RETURN")), forecasts(1, "g"))
    assert (room.alarm("forecast").change, room.alarm("forecast").state) == ("retired", "normal")
