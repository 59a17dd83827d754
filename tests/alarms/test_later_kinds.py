"""A checkpoint may hold an alarm of a kind that only a later release raises."""

from msgspec.structs import replace

from tests.support.control_room import ControlRoom, limit, present, service, tick
from tests.support.mines import small_site


def test_it_stands_and_can_be_acknowledged_and_gas_still_sounds():
    room = ControlRoom()
    room.hear(limit(0, "warning", "FACE"))
    (point,) = room.state.points.values()
    point.condition = replace(point.condition, kind="rising", variant="", situation="rising")
    point.alarm = replace(point.alarm, kind="rising", action="Slow down.")
    room.state.points = {point.condition.key: point}

    room.hear(tick(1), present(2), service(3, None, False))
    room.adopt(small_site())
    room.do(4, "acknowledge")
    kept = room.alarm("rising")
    assert (kept.state, kept.active, kept.action) == ("acknowledged", True, "Slow down.")
    room.hear(limit(10, "alarm", "FACE"))
    assert room.horns[-1] == ("limit", "alarm")
