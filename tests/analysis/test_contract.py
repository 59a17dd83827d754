import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from firedamp.runtime.stage import Setup
from firedamp.schemas.blocks import take
from firedamp.schemas.control import MeterChanged
from firedamp_dependency_analyzer.stage import DependencyAnalyzer
from firedamp_event_detector.stage import EventDetector
from firedamp_risk_scorer.stage import RiskScorer
from tests.support.contract import check_contract, cuts, run
from tests.support.mines import rough_frames, sensors_with, small_site

STAGES = [EventDetector, RiskScorer, DependencyAnalyzer]


SITES = [
    small_site(),
    small_site(preset="paper"),
    small_site(interval_s=2, baseline_s=60, network={"before_s": 200, "after_s": 400, "longest_event_s": 60}),
    small_site(sensors=sensors_with(FACE={"target": True, "changes_only": True}, AIR={"silent_after_s": 15})),
]


@pytest.mark.parametrize("stage", STAGES)
@given(site=st.sampled_from(SITES), seed=st.integers(0, 10_000), places=cuts)
@settings(max_examples=20)
def test_results_depend_on_no_cut_restart_or_later_reading(stage, site, seed, places):
    frames = rough_frames(site, seed, count=320)
    messages = [take(frames, slice(200)), MeterChanged(sensor="FACE"), take(frames, slice(200, None))]
    check_contract(stage(Setup(site)), messages, places, tolerance=1e-7)


def test_the_contract_catches_a_stage_that_forgets_between_blocks():
    class Forgetful(RiskScorer):
        def step(self, state, message):
            state.recently_raised = np.zeros(0, bool)
            return super().step(state, message)

    site = small_site(preset="paper")
    with pytest.raises(AssertionError):
        check_contract(Forgetful(Setup(site)), [rough_frames(site, 2)], "every")


@pytest.mark.parametrize("stage", STAGES)
@pytest.mark.parametrize("seed", range(4))
def test_a_state_is_carried_over_to_other_sensors_limits_and_intervals(stage, seed):
    before = small_site()
    changes = {"BARO": None, "FACE": None, "RETURN": {"warning": 0.8}}
    sensors = sensors_with(**changes, NEW={"subsystem": "methane", "warning": 1.0, "target": True})
    after = small_site(sensors=dict(reversed(sensors.items())), airflow=[], interval_s=7)
    old, new = stage(Setup(before)), stage(Setup(after))
    state, early = old.start(), rough_frames(before, seed, count=150)
    old.step(state, early)
    new.adopt(state, old.setup)
    late = rough_frames(after, seed, count=900)
    late = take(late, late.times_ms > early.times_ms[-1])
    assert {type(it) for it in new.step(state, late)} >= {type(it) for it in run(new, [late], end=False)}
