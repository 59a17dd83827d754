# ruff: noqa: E402
from tests.support.requirements import import_from_extra

torch = import_from_extra("torch", "torch")

import numpy as np
import pytest
from scipy.stats import spearmanr

from firedamp.errors import InputError
from firedamp.forecast_maps import SensorMap, read_maps, spearman
from firedamp.runtime.stage import Setup
from firedamp_forecaster.history import minutes_of
from firedamp_forecaster.paper.kan import Kan
from firedamp_forecaster.paper.network import HEADS, WIDTH, GraphAttention
from firedamp_forecaster.paper.preparation import Preparation, fill_gaps, kalman, select_inputs, sensor_graph
from firedamp_forecaster.predictors import load_predictors, read_plan
from firedamp_forecaster.recent import RecentWindows
from firedamp_forecaster.stage import Forecaster
from firedamp_forecaster.training import describe
from tests.support.contract import check_contract
from tests.support.faces import face_frames, forecasts_of, ratio_and_coverage, trained, without_torch
from tests.support.mines import frames_of, rough_frames, small_site

SITE = small_site(interval_s=60, preset="paper", forecast={"most_epochs": 6})


def recent_of(**series):
    return RecentWindows.of(SITE, minutes_of(SITE, [frames_of(SITE, **series)]))


@pytest.fixture(scope="module")
def model():
    return trained(SITE, face_frames(SITE, seed=1, minutes=2500))


@pytest.mark.parametrize(("centre", "spread"), [(0, 1), (0, 5), (0.7, 0.1), (-3.6, 0.3), (9, 1)])
def test_the_kan_has_the_outputs_and_gradients_of_pykan_on_and_off_its_grid(centre, spread):
    torch.manual_seed(0)
    ours = Kan([6, 5, 3], grid=10).double()
    for layer in ours.layers:
        torch.nn.init.normal_(layer.coefficients)
        torch.nn.init.normal_(layer.scale_spline, std=0.5)
    theirs = ours.to_pykan().speed()
    inputs = (centre + spread * torch.randn(50, 6, dtype=torch.double)).requires_grad_()

    def results(model, weights):
        outputs = model(inputs)
        return outputs, *torch.autograd.grad(outputs.square().sum(), [inputs, *weights])

    expected = results(theirs, [w for layer in theirs.act_fun for w in (layer.coef, layer.scale_base, layer.scale_sp)])
    for found, wanted in zip(results(ours, ours.parameters()), expected, strict=True):
        # pykan lays its grid in single precision.
        torch.testing.assert_close(found, wanted.permute(2, 0, 1) if wanted.ndim == 3 else wanted, rtol=1e-4, atol=1e-4)


def test_graph_attention_is_equations_14_to_16():
    torch.manual_seed(0)
    layer, tokens = GraphAttention(), torch.randn(1, 3, WIDTH)
    gathered, _ = layer(tokens, torch.tensor([[1, 0, 1], [0, 1, 0], [1, 0, 1]]).bool())
    projected = layer.project(tokens[0]).reshape(3, HEADS, -1)
    for head in range(HEADS):
        h, a = projected[:, head], layer.attend[head].T.flatten()
        alpha = torch.stack([torch.nn.functional.leaky_relu(a @ torch.cat([h[0], h[j]]), 0.2) for j in (0, 2)]).softmax(
            0
        )
        expected = torch.nn.functional.elu(alpha[0] * h[0] + alpha[1] * h[2])
        torch.testing.assert_close(gathered[0, 0].reshape(HEADS, -1)[head], expected)


def test_spearman_agrees_with_scipy_on_ties_and_has_no_value_for_a_constant():
    series = np.random.default_rng(0).integers(0, 5, (3, 200)).cumsum(axis=0).astype(float)
    np.testing.assert_allclose(spearman(series), spearmanr(series, axis=1).statistic)
    series[2], series[1, :50] = 1, np.nan
    rho = SensorMap.of("ABC", spearman(series)).values
    assert rho[0][1] == pytest.approx(spearmanr(series[:2, 50:], axis=1).statistic, abs=0.01)
    assert rho[2] == [None] * 3


def test_selection_keeps_what_moves_with_the_target_and_the_graph_adds_airflow():
    a, b, noise = np.random.default_rng(0).normal(0, 0.1, (3, 2000))
    recent = recent_of(RETURN=1 + a, CUTTER=a + b / 9, BARO=b / 3 - a, AIR=2 + a + b, FACE=1 + noise)
    assert select_inputs(recent.only(["RETURN", "AIR", "FACE", "BARO", "CUTTER"])) == (
        "RETURN",
        "CUTTER",
        "BARO",
        "AIR",
    )
    with_airflow, without = (sensor_graph(site, recent) for site in (SITE, small_site(airflow=[])))
    rows = SITE.rows
    assert without[rows["RETURN"], rows["CUTTER"]]
    assert not without[rows["AIR"], rows["BARO"]]
    without[rows["FACE"], [rows["AIR"], rows["RETURN"]]] = True
    np.testing.assert_array_equal(with_airflow, without | without.T)


def test_a_gap_continues_the_trend_and_the_kalman_filter_has_the_printed_gains():
    ramp = np.arange(120.0)
    np.testing.assert_allclose(fill_gaps(np.where(ramp < 110, ramp, np.nan)), ramp, atol=0.1)
    assert kalman(np.array([0.0, 1.0]))[1] == pytest.approx(0.11 / 0.21)
    assert kalman(np.append(np.zeros(60), 1))[-1] == pytest.approx(0.2702, abs=1e-4)  # the steady gain for Q, R


def test_the_box_plot_removes_a_spike_but_not_the_work_of_a_machine_that_mostly_rests():
    gas, cutter = np.tile([0.3, 0.4, 0.5, 0.4, 0.6], 60), np.repeat([0.0, 80.0], [270, 30])
    gas[280] = 2.2
    recent = recent_of(RETURN=gas, CUTTER=cutter).only(["RETURN", "CUTTER"])
    preparation = Preparation.fit(recent.level)
    window = preparation.windows(recent, np.array([299]))[0] * preparation.scale[:, None] + preparation.centre[:, None]
    assert window[0].max() < 0.6
    assert window[1, -1] == pytest.approx(80, abs=0.1)


def test_the_paper_preset_learns_the_face_and_shows_its_attention(model):
    said = forecasts_of(SITE, face_frames(SITE, seed=2, minutes=500), model)
    assert said.forecaster == "KAN-iTransformer"
    assert ratio_and_coverage(said, start=100)[0] < 0.9
    attention = read_maps(model).attention
    assert attention.sensors[:2] in {("RETURN", "FACE"), ("RETURN", "CUTTER")}
    np.testing.assert_allclose(np.sum(attention.values, axis=1), 1, atol=0.01)


def test_the_paper_model_keeps_the_stage_contract(model):
    site = small_site()
    check_contract(Forecaster(Setup(site, model)), [rough_frames(site, 1, 300)], "every")


def test_a_trained_head_is_the_same_function_in_pykan(model):
    head = load_predictors(SITE, model)["RETURN"].base.network.head
    tokens = torch.randn(4, WIDTH, dtype=torch.double)
    torch.testing.assert_close(head.to_pykan().speed()(tokens), head(tokens), rtol=1e-5, atol=1e-5)


def test_training_repeats_from_a_seed_and_says_when_it_loses_to_persistence():
    site = small_site(interval_s=60, preset="paper", forecast={"most_epochs": 1})
    frames = frames_of(site, RETURN=3 + np.random.default_rng(0).normal(0, 0.02, 400).cumsum())
    first, again, other = (trained(site, frames, seed) for seed in (0, 0, 1))
    assert first.files == again.files
    assert first.files["forecast-1.safetensors"] != other.files["forecast-1.safetensors"]
    assert "loses to repeating the last minute" in describe(read_plan(first.files))[-2]


def test_the_paper_model_says_that_it_needs_torch_and_is_refused_without(model):
    assert "needs torch wherever it runs" in describe(read_plan(model.files))[-1]
    with without_torch(), pytest.raises(InputError, match="needs torch"):
        Forecaster(Setup(SITE, model))
