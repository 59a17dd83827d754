"""Which alarms a list may fold away."""

from firedamp_reporting_api.console.alarm_banner import AlarmBanner
from tests.support.control_room import ControlRoom, limit, warning


def test_an_alarm_counts_as_covered_only_while_another_stands():
    room = ControlRoom()

    def folded():
        return [alarm.kind for alarm in AlarmBanner([], {"small": room.alarms}, [], {}).folded("small")]

    room.hear(limit(0, "warning"), warning(1, True))
    assert folded() == ["early_warning"]
    room.hear(limit(90, None))
    assert room.alarm("early_warning").state == "suppressed"
    assert folded() == []
