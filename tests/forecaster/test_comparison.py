import sys

import numpy as np
import pytest
from sklearn import metrics

from firedamp.site import load_site
from firedamp_forecaster.history import TargetHistory, minutes_of
from firedamp_forecaster.scores import Backtest, score
from firedamp_ingest.files import open_export
from firedamp_lab.evaluation.forecast.baselines import ForecastTask, lightgbm, ridge
from firedamp_lab.evaluation.forecast.comparison import compare_forecasts
from firedamp_lab.evaluation.forecast.tables import forecast_sentences
from tests.support.faces import face_frames, trained, without_torch
from tests.support.mines import REAL_DATA, needs_real_data, small_site
from tests.support.requirements import import_from_extra

SITE = small_site(interval_s=60)


def task_of(frames, split):
    return ForecastTask(TargetHistory.of(SITE, minutes_of(SITE, [frames]), "RETURN"), ("RETURN", "FACE"), split, seed=0)


def assert_uses_the_present_and_not_the_future(rival):
    frames = face_frames(SITE, seed=1, minutes=400)
    before = rival(task_of(frames, 380))
    frames.values[:, 390:] += 0.3
    after = rival(task_of(frames, 380))
    assert before.shape == (10, 20)
    np.testing.assert_allclose(before[:, :10], after[:, :10], rtol=0, atol=1e-7)
    assert np.abs(before - after)[:, 10].max() > 1e-6


def test_scores_agree_with_scikit_learn():
    outcomes, mean = np.random.default_rng(0).uniform(0.2, 1, (2, 10, 50))
    level = np.full(50, 0.5)
    trial = Backtest(
        times_ms=np.arange(50), level=level, outcomes=outcomes, mean=mean, lower=mean - 0.2, upper=mean + 0.2
    )
    found, first = score(trial, steps=1), (outcomes[0], mean[0])
    assert found.mse == pytest.approx(metrics.mean_squared_error(*first))
    assert found.mae == pytest.approx(metrics.mean_absolute_error(*first))
    assert found.mape == pytest.approx(100 * metrics.mean_absolute_percentage_error(*first))
    assert found.r2 == pytest.approx(metrics.r2_score(*first))
    assert found.ratio == pytest.approx(found.mse / metrics.mean_squared_error(outcomes[0], level))
    assert (found.coverage, found.width) == pytest.approx((np.mean(np.abs(outcomes - mean)[0] <= 0.2), 0.4))


@pytest.mark.parametrize("rival", [ridge, lightgbm])
def test_a_rival_sees_nothing_later_than_its_forecast(rival):
    assert_uses_the_present_and_not_the_future(rival)


@pytest.mark.parametrize("name", ["iTransformer", "LSTM", "Transformer"])
def test_a_neural_rival_sees_nothing_later_than_its_forecast(name, monkeypatch):
    import_from_extra("neuralforecast", "compare")
    from firedamp_lab.evaluation.forecast import deep_baselines

    monkeypatch.setattr(deep_baselines, "TRAINING_STEPS", 3)
    assert_uses_the_present_and_not_the_future(deep_baselines.deep_baselines()[name])


def test_chronos_2_is_given_every_sensor_up_to_the_present_with_the_target_first(monkeypatch):
    import_from_extra("chronos", "compare")
    from firedamp_lab.evaluation.forecast import pretrained

    class Repeater:  # in place of the model, which no test may download
        def predict_quantiles(self, windows, steps, levels):
            assert windows.shape[1] == len(SITE.names)
            return list(windows[..., -1, None, None].expand(-1, -1, steps, len(levels))), None

    monkeypatch.setattr(pretrained, "_pipeline", lambda name: Repeater())
    task = task_of(face_frames(SITE, seed=1, minutes=400), 380)
    np.testing.assert_allclose(pretrained.chronos_2(task), np.tile(task.history.level[380:], (10, 1)), rtol=1e-6)


@without_torch()
def test_the_table_has_every_quick_method_for_one_step_and_ten():
    comparison = compare_forecasts(SITE, minutes_of(SITE, [face_frames(SITE, seed=1, minutes=1000)]))
    rows = {(row.method, row.steps): row for row in comparison.rows}
    assert len(rows) == 10
    assert rows["Persistence", 10].ratio == rows["Persistence", 1].ratio == pytest.approx((1, 1, 1))
    for method in ("Firedamp default", "Firedamp untrained", "Ridge", "LightGBM"):
        ratio = rows[method, 10].ratio
        assert ratio.low < ratio.value == pytest.approx(rows[method, 10].scores.ratio)
        assert ratio.value < ratio.high < 1
    assert comparison.notes == ["RETURN: fitted to 799 minutes, and scored on 201 later minutes."]


@without_torch()
def test_without_lightgbm_the_rest_is_compared_and_the_verdict_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    comparison = compare_forecasts(SITE, minutes_of(SITE, [face_frames(SITE, seed=1, minutes=1000)]))
    assert {row.method for row in comparison.rows} == {"Firedamp default", "Firedamp untrained", "Persistence", "Ridge"}
    assert list(forecast_sentences(comparison))[-1] == (
        "LightGBM was left out for RETURN. It needs an extra. In Firedamp's folder, run: pip install '.[evaluate]'"
    )


@without_torch()
def test_a_given_model_is_scored_only_on_minutes_after_its_own_data():
    model = trained(SITE, face_frames(SITE, seed=1, minutes=600))  # its manifest claims two days
    scored, too_early = (
        compare_forecasts(SITE, minutes_of(SITE, [face_frames(SITE, 2, count)]), model=model) for count in (3200, 2000)
    )
    assert scored.notes == ["RETURN: not fitted again, and scored on 321 later minutes."]
    given, untrained, persistence = (row.scores.ratio for row in scored.rows if row.steps == 10)
    assert given < untrained < persistence
    assert not too_early.rows
    assert "no readings later" in too_early.notes[0]


def test_too_little_data_is_a_note_and_not_a_table():
    comparison = compare_forecasts(SITE, minutes_of(SITE, [face_frames(SITE, seed=1, minutes=50)]))
    assert not comparison.rows
    assert "Too little data" in comparison.notes[0]


@needs_real_data
@without_torch()
def test_on_a_real_longwall_the_default_beats_the_baselines_with_honest_intervals():
    site = load_site(REAL_DATA / "longwall-30s" / "site.yaml")
    minutes = minutes_of(site, open_export(REAL_DATA / "longwall-30s" / "readings.csv", site).blocks())
    scores = {row.method: row.scores for row in compare_forecasts(site, minutes).rows if row.steps == 10}
    default = scores["Firedamp default"]
    assert default.ratio < min(0.85, scores["Ridge"].ratio, scores["LightGBM"].ratio)
    assert 0.93 < default.coverage < 0.97
