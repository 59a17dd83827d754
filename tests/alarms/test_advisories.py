"""From what the event detector finds to an alarm."""

from msgspec.structs import replace
from sqlalchemy import select

from firedamp.schemas.advisories import Advisory, StandingAdvisories
from firedamp.schemas.envelope import Envelope
from firedamp.schemas.reasons import Code
from firedamp.store.tables import advisories
from firedamp_event_detector.advisories import AdvisoryList
from firedamp_event_detector.store import record_advisories
from firedamp_reporting_api.status.facts import SiteFacts
from firedamp_reporting_api.status.grade import grade_site
from tests.support.control_room import ControlRoom, at, limit, service, tick


def advisory(seconds, kind="suspect_meter", since=None, **fields):
    times = {"start_ms": at(seconds if since is None else since), "at_ms": at(seconds)}
    return Advisory(kind=kind, sensor="RETURN", what_code=Code.METER_SUSPECT(sensor="RETURN"), **times, **fields)


def standing(seconds, *listed):
    return StandingAdvisories(wall_ms=at(seconds), at_ms=at(seconds), advisories=listed)


def grades(room):
    facts = SiteFacts(room.grader.site, alarms=room.alarms)
    return [finding.grade for finding in grade_site(facts, at(0)) if "suspect" in finding.reason]


def test_an_advisory_sounds_once_and_returns():
    room = ControlRoom()
    room.hear(advisory(0), standing(10, advisory(0)), standing(20, advisory(0)))
    room.do(30, "acknowledge", "suspect_meter")
    assert grades(room) == ["unknown"]
    room.hear(advisory(40, since=0, ongoing=False), standing(50))
    assert [alarm.change for alarm in room.said] == ["raised", "acknowledged", "returned"]
    assert room.horns == [("suspect_meter", "advisory")] and grades(room) == []


def test_a_lost_start_and_a_lost_end_heal_and_an_old_restatement_is_ignored():
    room = ControlRoom()
    room.hear(standing(10, advisory(0)))
    assert room.alarm("suspect_meter").since_ms == at(0)
    room.hear(standing(20))
    assert not room.alarm("suspect_meter").active
    room.hear(advisory(30), standing(20))
    assert room.alarm("suspect_meter").active and len(room.horns) == 2


def test_a_backfill_sounds_only_what_still_stands_afterwards():
    room = ControlRoom()
    room.hear(advisory(0), advisory(5, since=0, ongoing=False), advisory(10, "air_loss"), backfill=True)
    assert room.said == []
    room.hear(standing(20, advisory(10, "air_loss")))
    assert room.horns == [("air_loss", "advisory")] and grades(room) == ["blue"]


def test_one_that_does_not_sound_never_does():
    room = ControlRoom()
    room.hear(tick(0), advisory(0, "pressure_fall", sounds=False), tick(500), tick(1000))
    room.hear(service(1001, "RETURN", False), service(1002, "RETURN", True), standing(1010))
    assert room.horns == [] and room.alarm("pressure_fall").state == "normal"
    assert "unacknowledged" not in {getattr(said, "state", "") for said in room.said}


def test_a_suspect_meter_still_sounds_for_gas():
    room = ControlRoom()
    room.hear(advisory(0, severity="warning"), limit(10, "warning"))
    assert room.horns == [("suspect_meter", "warning"), ("limit", "warning")]


def test_two_rules_on_one_sensor_are_two_alarms_with_their_own_action_and_blindness():
    room = ControlRoom()
    first = advisory(0, "rule", name="Level 1", action="Slow down.")
    room.hear(first, advisory(0, "rule", name="Level 2", severity="alarm"))
    room.hear(replace(first, at_ms=at(10), blind_code=Code.SENSOR_SILENT(sensor="AIR")))
    assert [(alarm.action, alarm.blind) for alarm in room.alarms] == [
        ("Slow down.", "AIR is silent"),
        ("Follow the mine's response plan.", ""),
    ]
    assert grades(room) == ["red", "unknown"]


def test_only_changes_are_sent_and_each_keeps_its_start():
    found = [advisory(0, ongoing=False), advisory(1), advisory(2), advisory(3, severity="warning")]
    changes = [change for _, change in AdvisoryList().update([*found, advisory(4, ongoing=False)])]
    assert [(it.start_ms, it.at_ms, it.ongoing) for it in changes] == [
        (at(1), at(1), True),
        (at(1), at(3), True),
        (at(1), at(4), False),
    ]


def test_a_backfill_stores_only_what_is_not_stored(engine):
    sent = [
        ("", advisory(100)),
        ("", advisory(200, since=100, ongoing=False)),
        ("old", advisory(50, since=10, ongoing=False)),
        ("old", advisory(150, since=110, ongoing=False)),
    ]
    with engine.begin() as connection:
        record_advisories(connection, [Envelope(id="", site="small", lane=lane, body=body) for lane, body in sent])
        rows = connection.execute(select(*advisories.c["start_ms", "end_ms"]).order_by("start_ms")).all()
    assert rows == [(at(10), at(50)), (at(100), at(200))]


def test_one_loss_of_air_sounds_once_however_many_meters_show_it():
    room = ControlRoom()
    room.hear(replace(advisory(0, "air_loss"), sensor="AIR"), advisory(120, "air_loss"))
    assert room.horns == [("air_loss", "advisory")]

    room = ControlRoom()
    room.hear(limit(0, "warning", "AIR", "low"), replace(advisory(120, "air_loss"), sensor="AIR"))
    assert room.horns == [("limit", "warning")]
