import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from firedamp.runtime.checkpoint import dump_state
from firedamp.runtime.stage import Setup
from firedamp.schemas.blocks import join, take
from firedamp.schemas.control import MeterChanged
from firedamp.schemas.forecasts import Forecasts, ForecastScore
from firedamp.schemas.frames import Quality
from firedamp_forecaster.stage import Forecaster
from tests.support.contract import check_contract, cuts, only, run
from tests.support.faces import face_frames, forecasts_of, ratio_and_coverage
from tests.support.mines import SMALL_SITE, START_MS, frames_of, rough_frames, small_site

SITE = small_site()
MINUTELY = small_site(interval_s=60)
SENSORS = yaml.safe_load(SMALL_SITE)["sensors"]


def site_with(name, **changes):
    return small_site(sensors=SENSORS | {name: SENSORS[name] | changes})


@settings(max_examples=10)
@given(seed=st.integers(0, 99), places=cuts, changes_only=st.booleans())
def test_keeps_the_stage_contract(seed, places, changes_only):
    site = site_with("FACE", target=True, changes_only=changes_only)
    frames = rough_frames(site, seed, 500)
    messages = [take(frames, slice(400)), MeterChanged(sensor="FACE"), take(frames, slice(400, None))]
    check_contract(Forecaster(Setup(site)), messages, places)


def test_a_minute_is_the_exact_mean_of_the_readings_before_it():
    said = forecasts_of(SITE, frames_of(SITE, RETURN=[1.3] * 6 + [0.2, 0.4, np.nan, -255, 0.6, 0.8] + [0.9]), end=False)
    assert (said.times_ms - START_MS).tolist() == [60_000, 120_000]
    assert said.observed.tolist() == [[1.3, 0.5]]
    assert said.limits == (1.0,)
    assert "simple" in said.forecaster


@pytest.mark.parametrize(("count", "minutes"), [(11, 1), (12, 2), (13, 2)])
def test_the_end_of_a_file_gives_no_forecast_from_part_of_a_minute(count, minutes):
    assert len(forecasts_of(SITE, frames_of(SITE, RETURN=[0.4] * count))) == minutes


def test_it_learns_to_beat_persistence_with_honest_intervals_that_widen_during_cutting():
    frames = face_frames(MINUTELY, seed=1, minutes=3000)
    said = forecasts_of(MINUTELY, frames)
    ratio, coverage = ratio_and_coverage(said, start=600)
    assert ratio < 0.8
    assert 0.93 < coverage < 0.975
    width, cutting = (said.upper - said.lower)[0].mean(axis=0), frames.values[MINUTELY.rows["CUTTER"]] > 0
    long_rest = np.convolve(cutting, np.ones(30))[: len(cutting)] == 0
    assert width[cutting].mean() > 1.3 * width[long_rest].mean()


def test_a_stale_target_has_no_forecast_and_a_missing_neighbour_degrades_it():
    gone = [np.nan] * 18
    frames = frames_of(SITE, RETURN=[0.4] * 12 + gone + [0.4] * 30, FACE=[0.3] * 42 + gone)
    said = forecasts_of(SITE, frames)
    assert np.isnan(said.upper[0]).all(axis=0).nonzero()[0].tolist() == [2, 3, 4]
    assert np.isfinite(said.upper[0, :, 5:]).all()
    assert said.degraded[0].nonzero()[0].tolist() == [7, 8, 9]


def test_holes_in_the_readings_do_not_spoil_what_it_learns():
    frames = face_frames(MINUTELY, seed=7, minutes=900)
    frames.quality[:, :600][np.random.default_rng(0).random((5, 600)) < 0.15] = Quality.BAD
    frames.quality[:, 300:320] = Quality.BAD
    assert ratio_and_coverage(forecasts_of(MINUTELY, frames), start=600)[0] < 0.8


def test_a_meter_that_sends_only_changes_stands_until_it_reports_a_fault():
    site = site_with("RETURN", changes_only=True)
    said = forecasts_of(site, frames_of(site, RETURN=[0.7] + [np.nan] * 29 + [-255] + [np.nan] * 11))
    np.testing.assert_array_equal(said.observed[0], [0.7] * 5 + [np.nan] * 2)
    assert np.isnan(said.mean[0, 0]).tolist() == [False] * 5 + [True] * 2


def test_a_gap_of_months_ends_in_unknown_and_leaves_no_trace():
    year_s = 365 * 86_400
    times_s = [*range(0, 600, 10), *range(year_s, year_s + 120, 10)]
    said = forecasts_of(SITE, frames_of(SITE, times_s, RETURN=[0.9] * 60 + [0.2] * 12))
    assert ((said.times_ms - START_MS) // 60_000).tolist() == [*range(1, 12), 525_601, 525_602]
    assert np.isnan(said.mean[0, :, 10]).all()
    np.testing.assert_allclose(said.mean[0, :, -1], 0.2)


def test_a_meter_test_at_35_percent_is_forecast_as_gas_and_then_forgotten():
    clean, tested = (face_frames(MINUTELY, seed=2, minutes=1500) for _ in range(2))
    tested.values[MINUTELY.rows["RETURN"], 700:703] = 35
    tested.values[MINUTELY.rows["FACE"], 690:693] = 40
    clean, tested = forecasts_of(MINUTELY, clean), forecasts_of(MINUTELY, tested)
    assert (tested.lower[0, 0, 700:703] > 1).all()
    assert np.abs(tested.mean - clean.mean)[..., 703:].max() < 0.4
    assert ratio_and_coverage(tested, 850)[0] < 1.05 * ratio_and_coverage(clean, 850)[0]
    assert np.mean((tested.upper - tested.lower)[..., 850:]) < 1.2 * np.mean((clean.upper - clean.lower)[..., 850:])


def test_a_replaced_meter_starts_afresh():
    frames = face_frames(MINUTELY, seed=3, minutes=600)
    frames.values[MINUTELY.rows["RETURN"], 500:] = 0.1
    messages = [take(frames, slice(500)), MeterChanged(sensor="RETURN"), take(frames, slice(500, None))]
    said = join(only(Forecasts, run(Forecaster(Setup(MINUTELY)), messages)))
    np.testing.assert_allclose(said.mean[0, :, 500:], 0.1)


def test_a_changed_site_file_keeps_what_was_learned_and_starts_the_new_target():
    frames = face_frames(MINUTELY, seed=4, minutes=600)
    before = Forecaster(Setup(MINUTELY))
    state = before.start()
    before.step(state, take(frames, slice(500)))
    sensors = dict(reversed((SENSORS | {"FACE": SENSORS["FACE"] | {"target": True}}).items()))
    after = Forecaster(Setup(small_site(interval_s=60, sensors=sensors)))
    after.adopt(state, before.setup)
    rest = dict(zip(frames.sensors, frames.values[:, 500:], strict=True))
    (said,) = only(Forecasts, after.step(state, frames_of(after.site, np.arange(500, 600) * 60, **rest)))
    assert said.sensors == ("RETURN", "FACE")
    assert np.isfinite(said.mean).all()
    np.testing.assert_allclose(said.mean[0], forecasts_of(MINUTELY, frames, end=False).mean[0, :, 499:])


def test_it_scores_itself_every_hour():
    said = run(Forecaster(Setup(MINUTELY)), [face_frames(MINUTELY, seed=5, minutes=900)])
    scores = only(ForecastScore, said)
    assert [(score.at_ms - START_MS) / 3_600_000 for score in scores] == list(range(1, 16))
    ratio, coverage = ratio_and_coverage(join(only(Forecasts, said)))
    assert (scores[-1].ratio, scores[-1].coverage) == pytest.approx((ratio, coverage), abs=0.05)
    assert not scores[-1].stale


def test_its_checkpoint_is_small():
    stage = Forecaster(Setup(MINUTELY))
    state = stage.start()
    stage.step(state, face_frames(MINUTELY, seed=6, minutes=1000))
    assert len(dump_state(stage, state)) < 16_000


def test_a_site_without_targets_has_no_forecasts():
    site = site_with("RETURN", target=False)
    assert run(Forecaster(Setup(site)), [rough_frames(site, 0)]) == []
