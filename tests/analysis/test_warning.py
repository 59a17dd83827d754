from itertools import pairwise

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from firedamp.errors import InputError
from firedamp.models import Model
from firedamp.runtime.offline import run_offline
from firedamp.runtime.stage import Setup
from firedamp.schemas.blocks import join, take
from firedamp.schemas.risk import EarlyWarning, Risk, WarningScore, WarningStates
from firedamp.site import Sensor
from firedamp.site.warning import WarningSettings
from firedamp_lab.simulator import Disturbance, simulate
from firedamp_risk_scorer.stage import RiskScorer
from firedamp_risk_scorer.warning.metrics import events_of, measure_warning, runs_of
from firedamp_risk_scorer.warning.policy import (
    DEFAULT_PLAN,
    MODEL_FILE,
    WarningPlan,
    WarningPolicy,
    pre_alarm_level,
    read_warning_plan,
)
from firedamp_risk_scorer.warning.training import WarningRecorder, train_warning
from firedamp_risk_scorer.warning.training import recorder as recorder_module
from tests.support.contract import assert_same, check_contract, cuts, only, run
from tests.support.mines import START_MS, frames_of, rough_frames, small_site

SITE = small_site()
NEVER = WarningPlan({"constant": -9.0}, WarningPolicy(0.5, 0.5, 0))


def model_of(site, plan):
    return Model.assemble(site, {MODEL_FILE: msgspec.json.encode(plan)}, "", "", 0)


def warn(site=SITE, model=None, shadow=None, **series):
    return run(RiskScorer(Setup(site, model, shadow)), [frames_of(site, **series)])


def switches(said):
    return [((it.at_ms - START_MS) / 1000, it.active) for it in only(EarlyWarning, said)]


def record(site, blocks):
    recorder = WarningRecorder(site)
    for block in blocks:
        recorder.add(block)
    return recorder.finish()


def train(site, recorded):
    return msgspec.json.decode(train_warning(site, recorded)[MODEL_FILE], type=WarningPlan)


@pytest.fixture(scope="module")
def earlier():
    simulation = simulate(10, seed=21)
    return simulation.site, record(simulation.site, simulation.blocks())


@pytest.fixture(scope="module")
def trained_plan(earlier):
    return train(*earlier)


def test_the_figures_follow_their_definitions():
    spans = lambda *rows: np.array(rows) * 1000  # noqa: E731
    runs = spans((0, 50), (140, 200), (460, 600), (900, 950))
    scored = measure_warning(runs, spans((200, 300), (500, 550)), spans((0, 1000)))
    assert scored.timely.tolist() == [True, False]
    assert scored.false.tolist() == [True, False, False, True]
    assert scored.alert_share == (50 + 60 + 90 + 50) / 850


@pytest.mark.parametrize(("limit", "resolution", "level"), [(1.3, 0.1, 1.2), (1.0, 0.01, 0.9), (0.5, 0.1, 0.4)])
def test_the_pre_alarm_is_about_a_tenth_under_the_limit(limit, resolution, level):
    assert pre_alarm_level(Sensor(subsystem="methane", warning=limit, resolution=resolution)) == level


def test_an_untrained_site_is_warned_in_its_first_hour_and_told_why():
    simulation = simulate(0.04, seed=5, plan=(Disturbance("cutting", 1800, 900, 4.5),))
    said = list(run_offline(simulation.blocks(), [RiskScorer(Setup(simulation.site))]))
    first = only(EarlyWarning, said)[0]
    assert 30_000 <= simulation.events[0].event.start_ms - first.at_ms <= 600_000
    assert 0 < first.probability < 1 and 0 < first.time_to_limit_s <= 150 and first.contributors
    assert {"Coal is being cut.", "Gas upstream is rising."} <= set(first.reasons)

    restated = join(only(WarningStates, said))
    assert set(np.diff(restated.times_ms)) == {10_000} and restated.on.any()
    for sensor, on in zip(restated.sensors, restated.on, strict=True):
        switched_ms = [it.at_ms for it in only(EarlyWarning, said) if it.sensor == sensor]
        np.testing.assert_array_equal(on, np.searchsorted(switched_ms, restated.times_ms, "right") % 2 == 1)


@pytest.mark.parametrize("trained", [False, True])
def test_a_build_up_over_days_is_still_warned_of(trained_plan, trained):
    site = small_site(interval_s=60, baseline_s=86_400)
    flicker = np.random.default_rng(1).normal(0, 0.02, 6 * 1440)
    gas = (np.linspace(0.3, 1.0, 6 * 1440) + flicker).round(1)
    risk = join(only(Risk, warn(site, model_of(site, trained_plan) if trained else None, RETURN=gas)))
    first = int(np.argmax(gas >= 1.0))
    assert risk.warning[first - 1] and not risk.warning[: 3 * 1440].any()


def test_the_warning_gives_way_to_a_standing_limit_alarm_and_is_back_before_a_new_event_can_start():
    site = small_site()
    always_near = model_of(site, WarningPlan(DEFAULT_PLAN.weights, WarningPolicy(0, 1, 60)))
    said = warn(site, always_near, RETURN=[0.4] * 5 + [0.9] * 5 + [1.0] + [0.9] * 30)
    assert switches(said) == [(50, True), (100, False), (340, True)]
    cleared = warn(site, always_near, RETURN=[1.0] + [0.4] * 8 + [0.9] * 3)
    assert switches(cleared) == [(90, True)]


def test_a_warning_stands_while_its_target_is_blind():
    said = warn(
        model=model_of(SITE, WarningPlan(DEFAULT_PLAN.weights, WarningPolicy(0, 1, 0))), RETURN=[0.9] + [np.nan] * 50
    )
    assert switches(said) == [(0, True)]
    assert np.isnan(join(only(Risk, said)).probability[-1])


def test_a_warning_that_ended_under_another_model_is_not_brought_back_by_the_next():
    keen = Setup(SITE, model_of(SITE, WarningPlan({"constant": -1.0}, WarningPolicy(0.1, 0.9, 60))))
    plain = Setup(SITE, model_of(SITE, WarningPlan({"constant": -1.0}, None)))
    frames = frames_of(SITE, RETURN=[0.9] * 5 + [0.4] * 25)
    state, said = RiskScorer(keen).start(), []
    for previous, setup, part in [(keen, keen, slice(5)), (keen, plain, slice(5, 20)), (plain, keen, slice(20, 30))]:
        stage = RiskScorer(setup)
        said += stage.adopt(state, previous) + stage.step(state, take(frames, part))
    assert switches(said) == [(0, True), (50, False)]


def test_with_the_paper_preset_the_warning_is_the_trigger():
    site = small_site(preset="paper")
    risk = join(only(Risk, run(RiskScorer(Setup(site)), [rough_frames(site, 2)])))
    assert risk.trigger.any() and (risk.warning == risk.trigger).all()


def test_a_trained_warning_beats_the_pre_alarm_on_a_later_mine_and_its_probability_holds(earlier, trained_plan):
    site, later = earlier[0], simulate(7, seed=22)
    blocks = list(later.blocks())
    risk = join(only(Risk, run_offline(blocks, [RiskScorer(Setup(site, model_of(site, trained_plan)))])))
    recorded = record(site, blocks)
    over, near = recorded.reached[:2]
    events = events_of(over, site)
    ours, theirs = (
        measure_warning(it, events, recorded.observed) for it in (runs_of(risk.times_ms, risk.warning, site), near)
    )
    assert ours.timely_share > theirs.timely_share and ours.false_per_day < theirs.false_per_day / 2

    likely = (risk.probability > 0.2) & (risk.probability < 1)
    next_over_ms = np.append(over[:, 0], 2**62)[over[:, 0].searchsorted(risk.times_ms[likely])]
    came_true = next_over_ms - risk.times_ms[likely] <= 300_000
    assert came_true.mean() == pytest.approx(risk.probability[likely].mean(), abs=0.15)


def test_a_larger_budget_buys_a_keener_warning_and_one_too_small_gives_the_pre_alarm(earlier, trained_plan):
    site, recorded = earlier

    def plan_for(**budget):
        return train(site.model_copy(update={"early_warning": WarningSettings(**budget)}), recorded)

    generous, tiny = plan_for(max_share_in_alert=0.2, max_false_per_day=60), plan_for(max_share_in_alert=1e-5)
    timely_percent = [int(plan.account[3].split()[1].rstrip("%")) for plan in (generous, trained_plan)]
    assert timely_percent[0] > timely_percent[1] + 10
    assert tiny.policy is None and "gets the pre-alarm: MM263 at 0.9" in tiny.account[-1]
    assert switches(warn(model=model_of(SITE, tiny), RETURN=[0.4, 0.9, 0.8])) == [(10, True), (20, False)]


def test_a_site_that_never_had_an_event_can_be_trained():
    wave = 0.45 + 0.25 * np.sin(np.arange(20_000) / 40)
    plan = train(SITE, record(SITE, [frames_of(SITE, RETURN=wave.round(1))]))
    assert "steps lower" in plan.account[1]
    assert switches(warn(model=model_of(SITE, plan), RETURN=np.linspace(0.4, 0.94, 100).round(1)))
    flat = train(SITE, record(SITE, [frames_of(SITE, RETURN=[0.0] * 5000)]))
    assert flat.policy == DEFAULT_PLAN.policy and "untrained" in flat.account[0]


def test_a_long_file_is_learned_from_its_latest_steps(monkeypatch):
    frames = frames_of(SITE, RETURN=(0.45 + 0.25 * np.sin(np.arange(20_000) / 40)).round(1))
    whole = record(SITE, [frames])
    monkeypatch.setattr(recorder_module, "_MOST_VALUES", 11 * 7000)
    for edges in ([0, 20_000], [0, 3000, 9000, 9001, 15_500, 20_000]):
        latest = record(SITE, [take(frames, slice(*it)) for it in pairwise(edges)])
        assert_same(latest.precursors, take(whole.precursors, slice(-7000, None)), tolerance=1e-8)
        assert 0 < len(latest.reached[3]) < len(whole.reached[3]) / 2
    assert "learned from its last 19 h" in train(SITE, latest).account[-1]


def test_a_shadow_model_is_scored_beside_the_one_in_force_and_sounds_nothing():
    gas = ([0.4] * 100 + [0.9] * 20 + [1.0] * 5) * 10
    pre_alarm = model_of(SITE, WarningPlan(DEFAULT_PLAN.weights, None))
    said = warn(model=model_of(SITE, NEVER), shadow=pre_alarm, RETURN=gas)
    in_force, shadow = only(WarningScore, said)
    assert (in_force.events, in_force.warning.timely, in_force.pre_alarm.timely, in_force.stale) == (8, 0, 1, True)
    assert (shadow.model_version, shadow.warning.timely, shadow.stale) == (pre_alarm.version, 1, False)
    assert not only(EarlyWarning, said)


@given(seed=st.integers(0, 1000), places=cuts)
@settings(max_examples=6)
def test_scores_and_a_shadow_model_keep_the_stage_contract(seed, places):
    site = small_site(interval_s=120)
    stage = RiskScorer(Setup(site, shadow=model_of(site, WarningPlan(DEFAULT_PLAN.weights, None))))
    frames = rough_frames(site, seed, count=200)
    assert only(WarningScore, run(stage, [frames]))
    check_contract(stage, [frames], places, tolerance=1e-7)


def test_a_model_with_unknown_terms_is_refused():
    with pytest.raises(InputError, match="does not know"):
        read_warning_plan(model_of(SITE, WarningPlan({"phase of the moon": 1.0}, None)))
