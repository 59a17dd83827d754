from itertools import product

import numpy as np
import pytest

from firedamp.runtime.stage import Setup
from firedamp.schemas.blocks import join, take
from firedamp.schemas.control import MeterChanged
from firedamp.schemas.risk import UNKNOWN_STAGE, Drivers, Risk
from firedamp.series.grid import Resampler
from firedamp_risk_scorer.stage import RiskScorer
from tests.support.contract import only, run
from tests.support.mines import START_MS, frames_of, small_site

SITE = small_site()
DAILY = small_site(interval_s=60, baseline_s=86_400)
DAY = 1440


def score(site=SITE, **series):
    return join(only(Risk, run(RiskScorer(Setup(site)), [frames_of(site, **series)])))


def part(risk, subsystem):
    return risk.subsystem_risk[risk.subsystems.index(subsystem)]


def test_a_frame_holds_the_last_value_and_the_peak_and_long_gaps_have_no_frames():
    grid = Resampler(SITE)
    state = grid.start()
    frames = frames_of(SITE, [0, 3, 8, 31, 1000, 1004], FACE=[0.1, 0.9, 0.2, 0.3, 0.4, 0.5])
    scored = join([grid.resample(state, frames), grid.finish(state)])
    assert ((scored.times_ms - START_MS) / 1000).tolist() == [0, 10, 20, 30, 40, 1000, 1010]
    assert scored.values[1].tolist() == [0.1, 0.2, 0.2, 0.2, 0.3, 0.4, 0.5]
    assert scored.peaks[1].tolist() == [0.1, 0.9, 0.2, 0.2, 0.3, 0.4, 0.5]


def test_wherever_holes_fall_in_a_block_each_takes_the_reading_before_it():
    grid, readings = Resampler(SITE), np.arange(1.0, 9).reshape(2, 4) / 10
    for holes in product((False, True), repeat=readings.size):
        sent = np.where(np.reshape(holes, readings.shape), np.nan, readings)
        scored = grid.resample(grid.start(), frames_of(SITE, AIR=sent[0], FACE=sent[1]))
        np.testing.assert_array_equal(scored.values[:2], np.fmax.accumulate(sent, axis=1))  # since the readings rise


def test_risk_is_unknown_and_not_zero_during_warm_up_and_without_methane():
    blind = [0.4] * 40 + [np.nan] * 20
    risk = score(FACE=blind, RETURN=blind)
    assert risk.stage[[0, 39, 45, 46]].tolist() == [UNKNOWN_STAGE, 0, 0, UNKNOWN_STAGE]
    assert np.isnan(risk.risk[[0, 46]]).all()


@pytest.mark.parametrize("face", [[0.3] * 40 + [np.nan] * 20, [1.2] * 60], ids=["blind", "always past its limit"])
def test_the_stage_is_not_normal_while_a_sensor_with_limits_is_blind_or_past_them(face):
    risk = score(FACE=face)
    assert (risk.risk[-1], risk.stage[-1]) == (0, UNKNOWN_STAGE)


def test_a_resting_shearer_that_starts_does_not_swamp_the_risk():
    cutter = [0] * 100 + [150] * 20
    assert score(CUTTER=cutter).stage.max() == 0
    assert np.nanmax(score(small_site(preset="paper"), CUTTER=cutter).risk) > 1e6


def test_falling_pressure_is_a_risk_and_high_pressure_is_not():
    ramp = np.concatenate([np.zeros(2 * DAY), np.linspace(0, 6, 240)])
    assert part(score(DAILY, BARO=1010 - ramp), "environment")[-1] > 2
    assert part(score(DAILY, BARO=1010 + ramp), "environment")[-1] == 0


def test_a_lasting_change_of_air_becomes_normal():
    risk = part(score(DAILY, AIR=[3.0] * DAY + [2.4] * 5 * DAY), "ventilation")
    assert (risk[DAY + 10], risk[-1]) == (4, 0)


def test_a_build_up_over_days_is_not_learned_as_normal():
    gas = np.concatenate([np.full(2 * DAY, 0.3), np.linspace(0.3, 0.94, 4 * DAY)]).round(1)
    risk = score(DAILY, FACE=gas, RETURN=gas)
    assert risk.trigger[-DAY // 2 :].all()


def test_a_test_of_the_high_range_does_not_wreck_the_baseline():
    usual = [0.4] * 200 + [0.8]
    tested = [*usual[:100], *[40] * 12, *usual[112:]]
    assert score(RETURN=tested).risk[-1] == pytest.approx(score(RETURN=usual).risk[-1])


def test_a_moved_meter_starts_its_baseline_again():
    frames = frames_of(DAILY, FACE=[0.1] * 2 * DAY + [0.6] * DAY)
    before, after = take(frames, slice(2 * DAY)), take(frames, slice(2 * DAY, None))

    def last_risk(*between):
        return only(Risk, run(RiskScorer(Setup(DAILY)), [before, *between, after]))[-1].risk[-1]

    assert last_risk(MeterChanged(sensor="FACE")) == 0 < last_risk()


def test_a_crossing_is_explained_by_what_moved_first_upstream():
    frames = frames_of(SITE, AIR=[2.0] * 190 + [1.2] * 10, FACE=[0.3] * 195 + [0.8] * 5, RETURN=[0.4] * 199 + [1.0])
    (drivers,) = only(Drivers, run(RiskScorer(Setup(SITE)), [frames]))
    assert (drivers.sensor, drivers.moved_first) == ("RETURN", ("AIR", "FACE"))
    assert ("AIR", 1.2, 2.0) in [(it.sensor, it.value, it.baseline) for it in drivers.contributors]
    assert sum(it.share for it in drivers.contributors) == pytest.approx(1)
