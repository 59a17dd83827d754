import numpy as np
import pytest

from firedamp.runtime.stage import Setup
from firedamp.schemas.blocks import join
from firedamp.schemas.risk import Risk, WarningScore
from firedamp.site.warning import WarningSettings
from firedamp_risk_scorer.stage import RiskScorer
from firedamp_risk_scorer.warning.policy import DEFAULT_PLAN, WarningPlan, WarningPolicy
from firedamp_risk_scorer.warning.track_record import less_sensitive_ms
from tests.analysis.test_warning import NEVER, model_of, warn
from tests.support.contract import check_contract, only, run
from tests.support.mines import START_MS, frames_of, small_site

DAY = 1440  # frames
KEEN = WarningPlan(DEFAULT_PLAN.weights, WarningPolicy(0.02, 0.02, 60))


def site_with(**budget):
    site = small_site(interval_s=60, baseline_s=86_400)
    return site.model_copy(update={"early_warning": WarningSettings(**budget)})


def busy(days, seed=0):
    """Each hour gas rises for 20 minutes, usually to a little under its limit."""
    heights = np.random.default_rng(seed).normal(0.45, 0.07, round(days * 24))
    return (0.4 + np.outer(heights, np.sin(np.linspace(0, np.pi, 21)).tolist() + [0] * 39).ravel()).round(2)


def least_probabilities(said):
    return [it.least_probability for it in only(WarningScore, said)]


@pytest.mark.parametrize("budget", [{"max_share_in_alert": 0.04}, {"max_false_per_day": 8, "max_share_in_alert": 0.9}])
def test_a_busy_face_is_brought_within_the_budget_and_calm_days_restore_the_sensitivity(budget):
    gas = np.concatenate([busy(5), np.full(4 * DAY, 0.4)])

    def last_busy_days(site):
        said = warn(site, model_of(site, KEEN), RETURN=gas)
        risk = join(only(Risk, said))
        assert risk.warning[gas >= 1].all()
        on = (risk.warning & (gas < 1))[2 * DAY : 5 * DAY].reshape(-1, 60)
        false_per_day = (on.any(axis=1) & (gas[2 * DAY : 5 * DAY].reshape(-1, 60).max(axis=1) < 1)).sum() / 3
        return said, {"max_share_in_alert": on.mean(), "max_false_per_day": false_per_day}

    free, unlimited = last_busy_days(site_with(max_share_in_alert=0.9, max_false_per_day=1000))
    said, cost = last_busy_days(site_with(**{"max_false_per_day": 1000} | budget))
    key = next(iter(budget))
    assert cost[key] <= 1.15 * budget[key] and unlimited[key] > 2 * budget[key]
    assert not any(least_probabilities(free))
    assert least_probabilities(said)[-1] is None
    assert 4 < less_sensitive_ms(only(WarningScore, said), START_MS, 2 * START_MS) / 86_400_000 < 9
    np.testing.assert_array_equal(*(join(only(Risk, it)).probability for it in (free, said)))


@pytest.mark.parametrize("days", [0.5, 6])
def test_a_single_build_up_never_makes_it_less_sensitive_however_small_the_budget(days):
    site = site_with(max_share_in_alert=0.001, max_false_per_day=0.5)
    count = round(days * DAY)
    gas = (np.linspace(0.3, 1.0, count) + np.random.default_rng(1).normal(0, 0.02, count)).round(1)
    said = warn(site, RETURN=np.concatenate([gas, np.full(DAY, 0.3)]))
    warning, first = join(only(Risk, said)).warning, int(np.argmax(gas >= 1.0))
    assert warning[:first].sum() > 10 and warning[first - 1]
    assert not any(least_probabilities(said))


def test_a_budget_for_false_warnings_never_breaks_a_warning_into_more():
    gas = busy(2) + np.random.default_rng(0).normal(0, 0.03, 2 * DAY).round(2)

    def warned(most):
        site = site_with(max_false_per_day=most, max_share_in_alert=0.9)
        return join(only(Risk, warn(site, model_of(site, KEEN), RETURN=gas))).warning.astype(int)

    free, kept = warned(1000), warned(2)
    free_ends, kept_ends = (set(np.flatnonzero(np.diff(it) < 0)) for it in (free, kept))
    assert kept_ends < free_ends and (kept <= free).all()


def test_calm_days_pay_for_a_busy_one():
    site = site_with(max_share_in_alert=0.06, max_false_per_day=1000)
    calm_first, alone = (warn(site, model_of(site, KEEN), RETURN=[0.4] * it * DAY + [*busy(1)]) for it in (4, 0))
    assert any(least_probabilities(alone)) and not any(least_probabilities(calm_first))


def test_a_pre_alarm_that_no_warning_shared_can_be_reviewed_days_later():
    site = site_with()
    assert least_probabilities(warn(site, model_of(site, NEVER), RETURN=[0.9] * 5 + [0.4] * 2 * DAY)) == [None] * 16


def test_a_review_does_not_raise_the_bar_under_a_standing_warning():
    site = site_with(max_share_in_alert=0.001)
    said = warn(site, model_of(site, KEEN), RETURN=np.concatenate([busy(2 / 24), np.full(DAY // 2, 0.88)]))
    assert join(only(Risk, said)).warning[120:].all() and not any(least_probabilities(said))


def test_the_bar_stops_at_an_even_chance_and_a_new_budget_or_model_starts_at_full_sensitivity():
    site = site_with(max_share_in_alert=1e-6)
    setup = Setup(site, model_of(site, WarningPlan(KEEN.weights | {"constant": 2.0}, KEEN.policy)))
    for changed in (Setup(site_with(max_share_in_alert=0.9), setup.model), Setup(site)):
        stage = RiskScorer(setup)
        state = stage.start()
        said = stage.step(state, frames_of(setup.site, RETURN=busy(2)))
        assert least_probabilities(said)[-3:] == [0.5] * 3
        RiskScorer(changed).adopt(state, setup)
        assert not state.warner.record.least_probability


def test_without_a_budget_it_follows_the_pre_alarm_but_not_to_the_point_of_missing_more():
    site = site_with()
    assert any(least_probabilities(warn(site, model_of(site, KEEN), RETURN=busy(2))))
    # This model warns of low gas, where it is a nuisance, and not of the events.
    backwards = model_of(site, WarningPlan({"constant": -6.0, "headroom": 2.0}, WarningPolicy(0.2, 0.2, 0)))
    gas = ([0.4] * 20 + [0.7] * 10 + [0.9] * 20 + [1.0] * 2 + [0.7] * 8) * 48
    assert not any(least_probabilities(warn(site, backwards, RETURN=gas)))
    assert any(least_probabilities(warn(site_with(max_share_in_alert=0.05), backwards, RETURN=gas)))


def test_the_adaptation_keeps_the_stage_contract():
    site = site_with(max_share_in_alert=0.05, max_false_per_day=1)
    stage, frames = RiskScorer(Setup(site, shadow=model_of(site, KEEN))), frames_of(site, RETURN=busy(1))
    assert len(set(least_probabilities(run(stage, [frames])))) > 3
    check_contract(stage, [frames], [it / DAY for it in (179, 180, 181, 400, 900, 1261)], tolerance=1e-7)
