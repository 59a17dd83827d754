import numpy as np
import pytest

from firedamp.schemas.outlooks import Outlook, ShiftOutcome
from firedamp_lab.evaluation.outlook import OutlookEvaluation
from firedamp_reporting_api.outlook.scores import score_outlooks
from tests.support.mines import small_site
from tests.support.shifts import SHIFT_MS, working_days


def scored(chances, results, **more):
    spans = [{"start_ms": n * SHIFT_MS, "end_ms": (n + 1) * SHIFT_MS} for n in range(len(results))]
    outlooks = [
        Outlook(**span, ahead=False, made_ms=0, probability=chance, targets=(), **more)
        for span, chance in zip(spans, chances, strict=True)
    ]
    outcomes = [ShiftOutcome(**span, reached=it, targets={}) for span, it in zip(spans, results, strict=True)]
    return score_outlooks(outlooks, outcomes)


def test_unknown_shifts_and_unknown_outlooks_are_left_out():
    methods, bins = scored([0.5, None, 0.9, 0.7, 0.1], [True, False, None, True, False], probability_without_plan=0.5)
    assert {it.shifts for it in methods} == {2}
    share_errors = ((1 - 1 / 2) ** 2 + (2 / 3) ** 2) / 2
    assert {it.method: it.brier.value for it in methods} == pytest.approx(
        {"outlook": 0.05, "without_plan": 0.25, "last_shift": 1, "last_three": share_errors, "last_week": share_errors}
    )
    assert methods[1].difference == (pytest.approx(0.2), None, None)
    assert [(it.said, it.reached.value) for it in bins] == [(0.1, 0), (0.7, 1)]
    assert scored([None], [True]) == scored([], []) == ([], [])


def test_intervals_hold_the_truth_for_chances_that_are_right():
    rng = np.random.default_rng(0)
    chances = rng.random(400)
    methods, bins = scored(chances.tolist(), (rng.random(400) < chances).tolist())
    assert 0.13 < methods[0].brier.low < 1 / 6 < methods[0].brier.high < 0.21
    assert all(it.difference.low > 0 for it in methods[1:])
    assert sum(it.reached.low < it.said < it.reached.high for it in bins) >= 4


def test_evaluate_scores_the_outlook_beside_the_rules_and_shows_what_plans_can_add():
    site = small_site(interval_s=3600)
    evaluation = OutlookEvaluation.of(lambda: [working_days(site, 17)], site)
    scores = {it.method: it for it in evaluation.site.methods}
    assert list(scores) == ["outlook", "hour_ahead", "hindsight_plan", "last_shift", "last_three", "last_week"]
    assert scores["hindsight_plan"].brier.value < scores["outlook"].brier.value
    assert f"{scores['outlook'].brier.value:.3f} over 28 shifts" in evaluation.sentence
    assert len(evaluation.tables[0].as_csv().splitlines()) == 1 + len(scores)
