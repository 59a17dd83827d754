from firedamp.alarms.load import alarm_load, response_to
from firedamp.runtime.offline import run_offline
from firedamp.runtime.stage import Setup
from firedamp.schemas.alarms import RANK, Alarm
from firedamp.schemas.detections import Exceedance
from firedamp.schemas.frames import Frames
from firedamp.site import load_site
from firedamp_alert_grader.stage import AlertGrader
from firedamp_event_detector.stage import EventDetector
from firedamp_forecaster.stage import Forecaster
from firedamp_ingest.files import open_export
from firedamp_risk_scorer.stage import RiskScorer
from tests.support.contract import only
from tests.support.control_room import ControlRoom, at, limit, warning
from tests.support.intake import LiveIngest
from tests.support.mines import REAL_DATA, needs_real_data


def load_of(*starts_s):
    room = ControlRoom()
    for start in starts_s:
        room.hear(limit(start, "warning"), warning(start, True), warning(start + 1, False), limit(start + 1, None))
    return alarm_load(only(Alarm, room.said), at(0), at(7200))


def test_no_alarms_is_no_load():
    load = load_of()
    assert (load.per_hour, load.worst_ten_minutes, load.worst_start_ms, load.median_response_ms) == (0, 0, None, None)


def test_over_ten_horns_in_any_ten_minutes_is_a_flood():
    assert load_of(*range(400, 1001, 60)).floods == ()
    load = load_of(*range(400, 1100, 50), 5000)
    assert (load.by_kind, load.per_hour, load.unanswered) == ({"limit": 15}, 7.5, 15)
    assert (load.worst_ten_minutes, load.worst_start_ms, load.floods) == (12, at(400), ((at(400), at(1050)),))


def test_three_raises_in_a_minute_is_chatter():
    assert load_of(0, 30, 61).chattering == ()
    assert load_of(0, 30, 60).chattering == ("RETURN",)


def test_the_response_is_the_first_acknowledgement_that_was_not_undone():
    room = ControlRoom()
    room.hear(limit(0, "warning"))
    for seconds, action in [(5, "acknowledge"), (8, "undo_acknowledge"), (40, "acknowledge")]:
        room.do(seconds, action)
    room.hear(limit(100, "alarm"))
    room.do(110, "acknowledge")
    assert response_to(room.said) == ("jan", at(40), 40_000)
    load = alarm_load(room.said, at(0), at(3600))
    assert (load.sounded, load.unanswered, load.slowest_response_ms) == (2, 0, 40_000)


@needs_real_data
def test_a_real_longwall_has_no_flood_and_no_chatter_and_every_exceedance_has_its_alarm():
    folder = REAL_DATA / "longwall-30s"
    setup = Setup(load_site(folder / "site.yaml"))
    stages = [stage(setup) for stage in (LiveIngest, EventDetector, RiskScorer, Forecaster)]
    said = list(run_offline(open_export(folder / "readings.csv", setup.site).blocks(), stages, AlertGrader(setup)))
    blocks, changes = only(Frames, said), only(Alarm, said)

    load = alarm_load(changes, blocks[0].times_ms[0], blocks[-1].times_ms[-1] + 1)
    assert (load.floods, load.chattering) == ((), ())
    assert load.per_hour < 6

    alarms = {alarm.alarm_id: alarm for alarm in changes if alarm.kind == "limit"}.values()
    register = {row.exceedance_id: row for row in only(Exceedance, said)}.values()
    assert len(register) >= 33
    for row in register:
        # The register merges over a longer gap than an alarm's off-delay, so a row may hold several alarms.
        during = [
            alarm
            for alarm in alarms
            if alarm.sensor == row.sensor and alarm.since_ms <= row.end_ms and (alarm.ended_ms or 2**62) > row.start_ms
        ]
        assert during[0].since_ms <= row.start_ms
        assert (during[-1].ended_ms or 2**62) > row.end_ms
        assert max(RANK[alarm.worst] for alarm in during) >= RANK[row.severity]
