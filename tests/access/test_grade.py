"""The site's grade, as a pure function of what is known."""

import pytest

from firedamp.alarms.out_of_service import WHOLE_FACE
from firedamp.schemas.alarms import SystemCondition
from firedamp.schemas.detections import LimitState, SensorHealth
from firedamp.schemas.frames import Quality
from firedamp.schemas.grades import ForecastGrade
from firedamp.schemas.present import WRONG_CLOCK, LastReading, PresentState
from firedamp.schemas.risk import EarlyWarning
from firedamp.store.history.head import LatestReading
from firedamp.store.progress import Cursor
from firedamp_cli.services import STAGE_SERVICES
from firedamp_reporting_api.status.facts import SiteFacts
from firedamp_reporting_api.status.grade import grade_site
from tests.support.intake import Feed, full
from tests.support.mines import RESTING, START_MS, small_site

NOW = START_MS


def calm(site=None):
    facts = SiteFacts(site or small_site(), stages={name: Cursor(name, 0, "", beat_ms=NOW) for name in STAGE_SERVICES})
    for name, value in RESTING.items():
        reads(name, value)(facts)
    forecast("green")(facts)
    return facts


def reads(name, value, quality=Quality.GOOD, ago_s=0):
    time_ms = NOW - ago_s * 1000
    return lambda facts: facts.latest.update({name: LastReading(value, quality, time_ms, time_ms + 60_000)})


def stands(name, severity, ago_s=300):
    state = LimitState(sensor=name, direction="high", at_ms=NOW - ago_s * 1000, severity=severity, value=1.7, limit=1)
    return lambda facts: facts.note(PresentState(wall_ms=NOW, limits=(state,), readings=facts.latest))


def forecast(grade):
    graded = ForecastGrade(sensor="RETURN", at_ms=NOW, grade=grade, reason=f"Forecast {grade}", action="")
    return lambda facts: facts.forecasts.update(RETURN=graded)


def early_warning(facts):
    facts.note(EarlyWarning(sensor="RETURN", at_ms=NOW, active=True))


def frozen(facts):
    facts.health["FACE"] = SensorHealth(sensor="FACE", at_ms=NOW, condition="faulty", last_value=2.4, last_seen_ms=NOW)


def wrong_clock(facts):
    facts.troubles = [SystemCondition(key=WRONG_CLOCK, active=True, what="The clock is 1 h ahead", wall_ms=NOW)]


def out_of_service(name):
    return lambda facts: facts.out_of_service.update({name: None})


def down(service):
    return lambda facts: facts.stages.update({service: Cursor(service, 0, "", beat_ms=NOW - 60_000)})


@pytest.mark.parametrize(
    ("changes", "grade", "reason"),
    [
        ([], "green", "Every sensor"),
        ([early_warning], "blue", "Early warning for RETURN"),
        ([forecast("blue")], "blue", "Forecast blue"),
        ([early_warning, forecast("unknown")], "unknown", "Forecast unknown"),
        ([lambda facts: facts.forecasts.clear()], "unknown", "no forecast for RETURN"),
        ([reads("FACE", 0.3, ago_s=61)], "unknown", "FACE is silent"),
        ([reads("BARO", 1010, ago_s=9999), out_of_service("CUTTER"), down("dependency-analyzer")], "green", ""),
        ([lambda facts: facts.latest.pop("AIR")], "unknown", "AIR has never"),
        ([reads("FACE", -2, Quality.OUT_OF_RANGE)], "unknown", "FACE is faulty"),
        ([reads("AIR", 255, Quality.OUT_OF_RANGE)], "unknown", "AIR is faulty"),
        ([frozen], "unknown", "FACE is faulty"),
        ([reads("FACE", 2.2, Quality.CALIBRATION)], "unknown", "being calibrated"),
        ([out_of_service("FACE")], "unknown", "FACE is out of service"),
        ([out_of_service(WHOLE_FACE)], "unknown", "closed"),
        *(
            ([down(name)], "unknown", f"{name} service is down")
            for name in STAGE_SERVICES
            if name != "dependency-analyzer"
        ),
        ([lambda facts: facts.stages.pop("alert-grader")], "unknown", "has not started"),
        ([stands("FACE", "warning"), forecast("unknown")], "orange", "warning limit of 1.0"),
        ([stands("FACE", "warning"), forecast("red")], "red", "Forecast red"),
        ([stands("FACE", "alarm"), out_of_service("FACE")], "red", "alarm limit of 1.5"),
        ([stands("FACE", "alarm"), reads("FACE", 1.6, ago_s=240)], "red", "Last seen at 1.6 %CH4, blind for 4 min"),
        ([stands("FACE", "alarm"), frozen, reads("FACE", 0.1, Quality.BAD)], "red", "Last seen at 2.4 %CH4, blind"),
        ([wrong_clock], "unknown", "1 h ahead"),
        ([lambda facts: setattr(facts, "retired_targets", ["OLD"])], "unknown", "OLD was retired"),
        ([stands("RETIRED", "alarm")], "green", ""),
        ([down("event-detector"), reads("FACE", 1.0)], "orange", "It reads 1.0"),
        ([down("event-detector"), reads("FACE", 40, Quality.BAD)], "red", "FACE"),
        ([down("event-detector"), reads("AIR", 0.0)], "red", "low alarm limit"),
    ],
)
def test_the_worst_that_applies(changes, grade, reason):
    facts = calm()
    for change in changes:
        change(facts)
    worst = grade_site(facts, NOW)[0]
    assert worst.grade == grade and reason in worst.reason


def test_a_site_goes_unknown_by_the_clock_alone_when_everything_has_stopped():
    assert grade_site(SiteFacts(small_site()), NOW)[0][:2] == ("unknown", "No reading has arrived yet.")
    assert grade_site(calm(), NOW + 61_000)[0][:2] == (
        "unknown",
        "The newest reading is 1 min 1 s old: the source is silent.",
    )


def test_history_that_arrives_now_is_not_taken_for_the_present():
    facts, later = calm(), NOW + 400 * 86_400_000
    feed = Feed(facts.site)
    feed.post(full(0), at=400 * 86_400)
    facts.note(feed.present)
    worst = grade_site(facts, later)[0]
    assert worst.grade == "unknown" and "400 d old: what arrives is history" in worst.reason


@pytest.mark.parametrize(("stored_s", "watermark_s", "shown"), [(1, 0, 0.5), (1, 1, 0.3), (-1, -5, 0.3), (200, 0, 0.3)])
def test_a_stored_reading_is_the_latest_only_if_it_came_promptly_after_the_restated_one(stored_s, watermark_s, shown):
    facts = calm()
    facts.watermark_ms = NOW + watermark_s * 1000
    facts.note_stored({"FACE": LatestReading(NOW + stored_s * 1000, 0.5, Quality.GOOD, None, None)}, NOW + 2000)
    assert facts.latest["FACE"].value == shown


def test_a_site_without_methane_limits_is_never_green():
    facts = calm(small_site(sensors={"FACE": {"subsystem": "methane"}}, airflow=[]))
    assert grade_site(facts, NOW)[0][:2] == ("unknown", "No methane sensor has limits.")
