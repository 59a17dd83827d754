"""Confirmed gas tests and meter faults leave the scores of the running models, and never an alarm."""

import numpy as np
import pytest

from firedamp.clock import now_ms
from firedamp.runtime.stage import Setup
from firedamp.schemas.blocks import take
from firedamp.schemas.control import ExcludedSpan, ReadingsExcluded
from firedamp.schemas.forecasts import ForecastScore
from firedamp.schemas.risk import WarningScore
from firedamp_forecaster.stage import Forecaster
from firedamp_reporting_api.store.conditions import warning_scores
from firedamp_risk_scorer.stage import RiskScorer
from tests.analysis.test_warning import NEVER, model_of
from tests.findings.test_signing import SITE, listed, sign
from tests.support.contract import check_contract, only, run
from tests.support.live import body_of, eventually, live
from tests.support.mines import START_MS, frames_of, sensors_with, small_site
from tests.support.people import PROMPT_SITE, limit_alarm, ok
from tests.support.results import gas

TEST = ExcludedSpan("RETURN", START_MS + 4_200_000, START_MS + 4_280_000)
TESTED = gas((0.4, 420), (2.2, 9), (0.9, 3), (0.4, 468), (0.9, 20), (1.0, 5), (0.4, 200))
EXCLUDED, NONE = ReadingsExcluded(spans=(TEST,)), ReadingsExcluded(spans=())


def test_a_gas_test_is_no_missed_event_no_false_warning_and_no_quiet_time():
    site = small_site()
    scorer = RiskScorer(Setup(site, None, model_of(site, NEVER)))
    frames = frames_of(site, RETURN=TESTED)
    scores = only(WarningScore, run(scorer, [frames, EXCLUDED, EXCLUDED, NONE]))
    assert [(it.shadow, it.events) for it in scores] == [
        (False, 2),
        (True, 2),
        (False, 1),
        (True, 1),
        (False, 2),
        (True, 2),
    ]
    assert [it.pre_alarm.timely for it in scores[::2]] == [0.5, 1, 0.5]
    assert scores[2].warning.false_per_day == 0
    assert scores[2].pre_alarm.in_alert == pytest.approx(200 / (11_250 - 50 - 200))
    check_contract(scorer, [take(frames, slice(600)), EXCLUDED, take(frames, slice(600, None))], [0.3, 0.9])


def test_gas_at_another_target_during_a_test_is_still_scored():
    site = small_site(sensors=sensors_with(FACE={"target": True}))
    frames = frames_of(site, RETURN=TESTED[:600], FACE=gas((0.3, 422), (1.2, 3), (0.3, 175)))
    assert [it.events for it in only(WarningScore, run(RiskScorer(Setup(site)), [frames, EXCLUDED]))] == [1]


def test_a_forecast_is_scored_without_the_hour_of_a_gas_test():
    site = small_site()
    frames = frames_of(site, RETURN=np.append(TESTED[:900], np.full(225, 0.4)))
    elsewhere = ReadingsExcluded(spans=(ExcludedSpan("FACE", TEST.start_ms, TEST.end_ms),))
    *_, before, after, again = only(ForecastScore, run(Forecaster(Setup(site)), [frames, EXCLUDED, elsewhere]))
    assert before.coverage < 1 and before.ratio is not None and again == before
    assert after.coverage == pytest.approx(1) and after.ratio is None and after.minutes < before.minutes
    check_contract(Forecaster(Setup(site)), [take(frames, slice(600)), EXCLUDED, take(frames, slice(600, None))], [0.5])


def test_a_signature_reaches_the_scores_and_leaves_alarms_as_they_are(tmp_path):
    site = PROMPT_SITE.replace("off_delay_s: 0", "off_delay_s: 0, merge_gap_s: 20")
    with live(
        tmp_path, "ingest", "event-detector", "risk-scorer", "alert-grader", "reporting-api", sites=(site,)
    ) as mine:
        times_s = (now_ms() - START_MS) // 1000 + np.arange(-70, 1, 10)
        frames = frames_of(small_site(), times_s, RETURN=[0.4, 2.2, 0.4, 0.4, 0.4, 0.4, 1.2, 1.2])
        ok(mine.post(f"{SITE}/readings", json=body_of(frames)))
        eventually(lambda: listed(mine, "/exceedances", "ongoing") == [(False,), (True,)])
        (over,), (ongoing,) = listed(mine, "/exceedances", "exceedance_id")
        standing = limit_alarm(mine, "RETURN", active=True, severity="warning")
        assert sign(mine, ongoing, "meter_fault").status_code == 409
        ok(sign(mine, over, "meter_fault"))

        def scored():
            with mine.engine.connect() as connection:
                return warning_scores(connection, "small")

        eventually(lambda: [it.events for it in scored() if it.at_ms > frames.times_ms[-1]] == [1])
        now = ok(mine.get(f"/v1/alarms/{standing['alarm_id']}"))
        assert (now["active"], now["state"]) == (True, standing["state"])
