"""The site's grade, as a pure function of what is known."""

import pytest

from firedamp.schemas.control import SourceHealth
from firedamp.schemas.detections import LimitState, SensorHealth
from firedamp.schemas.frames import Quality
from firedamp.schemas.grades import ForecastGrade
from firedamp.schemas.risk import EarlyWarning
from firedamp.store.history.head import Latest
from firedamp.store.meters import WHOLE_FACE
from firedamp.store.progress import Cursor
from firedamp_cli.services import STAGED
from firedamp_reporting_api.status.facts import Facts
from firedamp_reporting_api.status.grade import judge_site
from tests.support.mines import RESTING, START_MS, small_site

NOW = START_MS


def calm(site=None):
    facts = Facts(site or small_site(), NOW, stages={name: Cursor(name, 0, "", beat_ms=NOW) for name in STAGED})
    for name, value in RESTING.items():
        reads(name, value)(facts)
    forecast("green")(facts)
    return facts


def reads(name, value, quality=Quality.GOOD, ago_s=0):
    return lambda facts: facts.latest.update({name: Latest(NOW - ago_s * 1000, value, quality, None, None)})


def stands(name, severity, ago_s=300):
    state = LimitState(sensor=name, direction="high", at_ms=NOW - ago_s * 1000, severity=severity, value=1.7, limit=1)
    return lambda facts: facts.note(state)


def forecast(grade):
    graded = ForecastGrade(sensor="RETURN", at_ms=NOW, grade=grade, reason=f"Forecast {grade}", action="")
    return lambda facts: facts.forecasts.update(RETURN=graded)


def early_warning(facts):
    facts.note(EarlyWarning(sensor="RETURN", at_ms=NOW, active=True))


def frozen(facts):
    facts.note(SensorHealth(sensor="FACE", at_ms=NOW, condition="faulty", last_value=0.3, last_seen_ms=NOW))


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
        *(([down(name)], "unknown", f"{name} service is down") for name in STAGED if name != "dependency-analyzer"),
        ([lambda facts: facts.stages.pop("alert-grader")], "unknown", "has not started"),
        ([stands("FACE", "warning"), forecast("unknown")], "orange", "warning limit of 1.0"),
        ([stands("FACE", "warning"), forecast("red")], "red", "Forecast red"),
        ([stands("FACE", "alarm"), out_of_service("FACE")], "red", "alarm limit of 1.5"),
        ([stands("FACE", "alarm"), reads("FACE", 1.6, ago_s=240)], "red", "Last seen at 1.6 %CH4, blind for 4 min"),
        ([stands("FACE", "alarm", ago_s=1), reads("FACE", 0.3, ago_s=240)], "red", "It reads 1.7"),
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
    worst = judge_site(facts, NOW)[0]
    assert worst.grade == grade and reason in worst.reason


def test_a_site_goes_unknown_by_the_clock_alone_when_everything_has_stopped():
    assert judge_site(Facts(small_site()), NOW)[0][:2] == ("unknown", "No reading has arrived yet.")
    assert judge_site(calm(), NOW + 61_000)[0][:2] == (
        "unknown",
        "The newest reading is 1 min 1 s old: the source is silent.",
    )


def test_history_that_arrives_now_is_not_taken_for_the_present():
    facts, later = calm(), NOW + 400 * 86_400_000
    facts.note(SourceHealth(silent=False, wall_ms=later, last_received_ms=later))
    worst = judge_site(facts, later)[0]
    assert worst.grade == "unknown" and "400 d old: what arrives is history" in worst.reason


def test_a_sensor_that_sends_only_changes_is_as_fresh_as_its_source():
    sensors = small_site().model_dump(mode="json", exclude_unset=True)["sensors"]
    facts = calm(small_site(sensors=sensors | {"FACE": sensors["FACE"] | {"changes_only": True}}))
    reads("FACE", 0.3, ago_s=12 * 3600)(facts)
    assert judge_site(facts, NOW)[0].grade == "green"


def test_a_site_without_methane_limits_is_never_green():
    facts = calm(small_site(sensors={"FACE": {"subsystem": "methane"}}, airflow=[]))
    assert judge_site(facts, NOW)[0][:2] == ("unknown", "No methane sensor has limits.")
