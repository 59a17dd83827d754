"""What a confirmed gas test or meter fault takes out of a verdict, and what it leaves in."""

from msgspec.structs import replace

from firedamp.findings import Finding
from firedamp.runtime.stage import Setup
from firedamp.schemas.detections import Event, Exceedance
from firedamp_event_detector.stage import EventDetector
from firedamp_reporting_api.findings.verdict import real_alarms, real_events, real_rows
from tests.support.contract import only, run
from tests.support.control_room import ControlRoom, at, limit
from tests.support.mines import frames_of, sensors_with, small_site
from tests.support.results import gas


def confirmed(*rows):
    return {
        it.exceedance_id: Finding(
            1, it.exceedance_id, it.sensor, it.start_ms, it.end_ms, it.peak, "gas_test", None, "", "ewa", 0, "confirmed"
        )
        for it in rows
    }


def test_an_event_goes_only_if_all_of_it_was_no_gas():
    site = small_site(sensors=sensors_with(FACE={"target": True}))
    frames = frames_of(site, RETURN=gas((2.2, 6), (0.4, 54)), FACE=gas((0.3, 9), (1.2, 3), (0.3, 48)))
    said = [it for it in only(Event | Exceedance, run(EventDetector(Setup(site)), [frames])) if not it.ongoing]
    events, (test, real) = only(Event, said), only(Exceedance, said)

    (left,) = real_events(events, [test, real], confirmed(test))
    assert (left.sensors, left.severity, left.peak, left.start_ms) == (("FACE",), "warning", 1.2, at(90))
    assert real_rows([test, real], confirmed(test)) == [real]
    assert real_events(events, [test, real], confirmed(test, real)) == []
    assert real_events(events, [test], confirmed(test)) == events, "its other row lies outside the period"


def test_an_alarm_that_stands_or_went_higher_still_counts():
    room = ControlRoom()
    room.hear(limit(0, "alarm", value=2.2))
    standing = room.alarm()
    over = replace(standing, active=False)
    row = Finding(1, "id", "RETURN", at(0), at(50), 2.2, "gas_test", None, "", "ewa", 0, "confirmed")
    counted = [standing, replace(over, peak=3.0), replace(over, since_ms=at(400)), replace(over, sensor="FACE")]
    assert real_alarms([over, *counted], {"id": row}) == counted
    assert real_alarms([over], {"id": row._replace(status="unconfirmed")}) == [over]
