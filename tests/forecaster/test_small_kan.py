# ruff: noqa: E402
from tests.support.requirements import import_from_extra

torch = import_from_extra("torch", "torch")

import subprocess
import sys

import numpy as np
import pytest

from firedamp.runtime.stage import Setup
from firedamp.schemas.frames import Quality
from firedamp_forecaster.candidates import BLEND, KAN, RIDGE, Candidates
from firedamp_forecaster.history import TargetHistory, minutes_of
from firedamp_forecaster.predictors import read_plan
from firedamp_forecaster.scores import score
from firedamp_forecaster.small_kan.ensemble import run_network
from firedamp_forecaster.small_kan.network import SmallKanITransformer
from firedamp_forecaster.stage import Forecaster
from firedamp_forecaster.training import describe
from tests.support.contract import check_contract
from tests.support.faces import face_frames, forecasts_of, ratio_and_coverage, trained
from tests.support.mines import frames_of, rough_frames, small_site

SITE = small_site(interval_s=60, forecast={"model": "kan", "most_epochs": 1})


def history_of(frames):
    return TargetHistory.of(SITE, minutes_of(SITE, [frames]), "RETURN")


@pytest.fixture(scope="module")
def model():
    return trained(SITE, face_frames(SITE, seed=1, minutes=800))


@pytest.mark.parametrize("spread", [0.1, 1])  # the second takes the head's inputs off its grid
def test_numpy_gives_what_torch_gives(spread):
    torch.manual_seed(0)
    network, inputs = SmallKanITransformer(sensors=3, features=7).double().eval(), torch.randn(50, 3, 7).double()
    for weights in network.parameters():
        weights.data += spread * torch.randn_like(weights)
    found = run_network(inputs.numpy(), {name: values.numpy() for name, values in network.state_dict().items()})
    np.testing.assert_allclose(found, network(inputs).detach(), atol=1e-10)


def test_the_network_improves_on_its_linear_path_alone_and_with_trees():
    site = small_site(interval_s=60)
    earlier = TargetHistory.of(site, minutes_of(site, [face_frames(site, seed=1, minutes=2500)]), "RETURN")
    candidates, later = Candidates(earlier, 0, 20, most_networks=1), history_of(face_frames(SITE, 2, 900))
    ridge, kan, blend = (score(later.backtest(candidates.fit(name))).mse for name in (RIDGE, KAN, BLEND))
    assert max(kan, blend) < 0.97 * ridge


def test_it_keeps_the_stage_contract(model):
    site = small_site()
    check_contract(Forecaster(Setup(site, model)), [rough_frames(site, 1, 300)], "every")


def test_it_follows_a_face_with_twice_the_gas_and_outlives_a_dead_input(model):
    later = face_frames(SITE, seed=2, minutes=1200)
    later.values[[SITE.rows["FACE"], SITE.rows["RETURN"]]] *= 2
    said = forecasts_of(SITE, later, model)
    ratio, coverage = ratio_and_coverage(said)
    assert (said.forecaster, read_plan(model.files).format) == (KAN, 2)
    assert ratio < 0.75
    assert 0.93 < coverage < 0.98
    later.quality[SITE.rows["FACE"]] = Quality.MISSING
    assert ratio_and_coverage(forecasts_of(SITE, later, model))[0] < 1.05


def test_the_networks_foresee_no_return_to_the_working_level_on_a_face_at_rest(model):
    said = forecasts_of(SITE, frames_of(SITE, RETURN=[0.1] * 200, FACE=[0.1] * 200, CUTTER=[0] * 200), model)
    np.testing.assert_allclose(said.mean, 0.1)


def test_a_trained_model_runs_without_torch(model, tmp_path):
    model.save(tmp_path)
    script = (
        "import pathlib, sys; from firedamp.models import Model; from tests.support import faces, mines;"
        "site = mines.small_site(interval_s=60); model = Model.load(pathlib.Path(sys.argv[1]));"
        "print(faces.forecasts_of(site, faces.face_frames(site, 2, 50), model).mean.sum(), 'torch' in sys.modules)"
    )
    total, imported = subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True).split()
    assert float(total) == pytest.approx(forecasts_of(SITE, face_frames(SITE, 2, 50), model).mean.sum())
    assert imported == "False"


def test_the_default_says_all_that_it_tried_and_repeats_from_its_seed_even_if_nothing_moved():
    site = small_site(interval_s=60, forecast={"most_epochs": 1})
    frames = frames_of(site, RETURN=[0.4] * 400)
    lines = describe(read_plan(trained(site, frames).files))
    assert {KAN, BLEND, RIDGE} < {line.split(":")[0].strip() for line in lines}
    assert "with or without torch" in lines[-1]
    first, again, other = (Candidates(history_of(frames), seed, most_networks=1).fit(KAN) for seed in (0, 0, 1))
    assert first.base_content == again.base_content != other.base_content
    assert np.isfinite(history_of(frames).backtest(first).mean).all()
