import json
import subprocess
import sys
from types import SimpleNamespace

import msgspec
import numpy as np
import polars as pl
import pytest
import yaml
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import ExtraTreesRegressor

from firedamp.errors import InputError
from firedamp.forecast_maps import MAPS_FILE, read_maps
from firedamp.models import Model
from firedamp.runtime.stage import Setup
from firedamp.schemas.blocks import join, take
from firedamp.schemas.forecasts import Forecasts, ForecastScore
from firedamp.schemas.frames import Quality
from firedamp_cli.main import main
from firedamp_forecaster import trees
from firedamp_forecaster.candidates import BLEND, TREES, best_of
from firedamp_forecaster.history import MinuteRecorder, minutes_of
from firedamp_forecaster.predictors import PERSISTENCE, PLAN_FILE, read_plan
from firedamp_forecaster.recent import RecentWindows
from firedamp_forecaster.stage import Forecaster
from tests.support.contract import assert_same, check_contract, cuts, only, run
from tests.support.faces import face_frames, forecasts_of, ratio_and_coverage, trained, without_torch
from tests.support.mines import SMALL_SITE, frames_of, rough_frames, small_site

SITE = small_site(interval_s=60)


@pytest.fixture(scope="module", autouse=True)
def no_torch():
    with without_torch():
        yield


@pytest.fixture(scope="module")
def model():
    frames = face_frames(SITE, seed=1, minutes=2500)
    frames.values[SITE.rows["RETURN"], [600, 601, 2200]] = 35  # meter tests
    return trained(SITE, frames)


@pytest.fixture
def train_arguments(tmp_path):
    def write(minutes):
        frames = face_frames(SITE, seed=1, minutes=minutes)
        columns = dict(zip(frames.sensors, frames.values, strict=True))
        pl.DataFrame({"time": frames.times_ms.astype("datetime64[ms]"), **columns}).write_csv(tmp_path / "mine.csv")
        site = yaml.safe_load(SMALL_SITE) | {"interval_s": 60}
        (tmp_path / "site.yaml").write_text(yaml.safe_dump(site, sort_keys=False))
        return ["train", str(tmp_path / "mine.csv"), "--site", str(tmp_path / "site.yaml"), "--out"]

    return write


def test_a_trained_model_beats_the_simple_forecaster_on_later_readings(model):
    later = face_frames(SITE, seed=2, minutes=900)
    said = forecasts_of(SITE, later, model)
    ratio, coverage = ratio_and_coverage(said)
    assert ratio < 0.95 * ratio_and_coverage(forecasts_of(SITE, later))[0]
    assert 0.92 < coverage < 0.98
    assert (said.forecaster, said.model_version) == ("online ridge with extra trees", model.version)
    assert read_plan(model.files).recipes["RETURN"].inputs[1] == "FACE"


@settings(max_examples=4)
@given(seed=st.integers(0, 99), places=cuts)
def test_keeps_the_stage_contract_with_a_model_in_force_and_in_shadow(model, seed, places):
    site = small_site()
    check_contract(Forecaster(Setup(site, model)), [rough_frames(site, seed, 400)], places)
    check_contract(Forecaster(Setup(site, None, model)), [rough_frames(site, seed, 400)], places)


def test_a_dead_input_degrades_a_trained_forecast_without_ruining_it(model):
    later = face_frames(SITE, seed=2, minutes=600)
    later.quality[SITE.rows["FACE"]] = Quality.MISSING
    said = forecasts_of(SITE, later, model)
    assert said.degraded.all()
    assert ratio_and_coverage(said)[0] < 1.05


def test_a_shadow_model_is_scored_changes_no_forecast_and_keeps_its_learning_when_promoted(model):
    frames = face_frames(SITE, seed=3, minutes=600)
    shadowed, promoted = Forecaster(Setup(SITE, None, model)), Forecaster(Setup(SITE, model))
    state = shadowed.start()
    said = shadowed.step(state, take(frames, slice(400)))
    assert_same(join(only(Forecasts, said)), forecasts_of(SITE, take(frames, slice(400)), end=False))
    in_force, shadow = only(ForecastScore, said)[-2:]
    assert (in_force.shadow, in_force.model_version) == (False, None)
    assert (shadow.shadow, shadow.model_version) == (True, model.version)
    assert shadow.ratio < in_force.ratio

    promoted.adopt(state, shadowed.setup)
    after = join(only(Forecasts, promoted.step(state, take(frames, slice(400, None)))))
    assert_same(after, take(forecasts_of(SITE, frames, model, end=False), slice(399, None)))


def test_a_model_that_no_longer_suits_the_mine_is_called_stale(model):
    frames = face_frames(SITE, seed=4, minutes=900)
    frames.values[SITE.rows["RETURN"]] = np.round(0.4 + np.random.default_rng(0).normal(0, 0.002, 900).cumsum(), 2)
    scores = only(ForecastScore, run(Forecaster(Setup(SITE, model)), [frames]))
    assert not scores[0].stale
    assert scores[-1].stale


def test_persistence_is_chosen_where_nothing_beats_it():
    rng = np.random.default_rng(0)
    walks = {name: 3 + rng.normal(0, 0.02, 700).cumsum() for name in ("RETURN", "FACE", "AIR")}
    plan = read_plan(trained(SITE, frames_of(SITE, **walks)).files)
    assert plan.recipes["RETURN"].name == "persistence"
    assert plan.validation["RETURN"]["persistence"].ratio == pytest.approx(1)


@pytest.mark.parametrize(
    ("forest", "blend", "winner"), [(0.8, 0.805, BLEND), (0.8, 0.82, TREES), (1.1, 1.005, PERSISTENCE)]
)
def test_the_blend_wins_a_near_tie_but_not_with_persistence(forest, blend, winner):
    errors = {TREES: forest, BLEND: blend, PERSISTENCE: 1}
    assert best_of({name: SimpleNamespace(mse=mse) for name, mse in errors.items()}) == winner


def test_a_meter_that_never_moved_still_gets_a_forecaster_that_can_learn():
    model = trained(SITE, frames_of(SITE, RETURN=[0.4] * 500))
    assert read_plan(model.files).validation["RETURN"]["online ridge"].ratio is None
    assert ratio_and_coverage(forecasts_of(SITE, face_frames(SITE, 5, 1200), model), 600)[0] < 1


def test_the_stored_forest_gives_what_scikit_learn_gives(monkeypatch):
    recent = RecentWindows.of(SITE, minutes_of(SITE, [face_frames(SITE, 6, 600)])).only(["RETURN", "FACE", "CUTTER"])
    fitted, fit = [], ExtraTreesRegressor.fit
    monkeypatch.setattr(ExtraTreesRegressor, "fit", lambda self, *data: fitted.append(self) or fit(self, *data))
    missed = np.random.default_rng(0).normal(size=(10, 500))
    forest = trees.load(trees.fit(recent, np.arange(500), missed, trees=5, seed=0))
    expected = fitted[0].predict(trees.features_of(recent, forest.subsystems)).T
    np.testing.assert_allclose(forest(recent) / trees.units_of(recent), expected, atol=1e-6)


def test_a_model_survives_a_sensor_being_filed_under_another_subsystem(model):
    sensors = yaml.safe_load(SMALL_SITE)["sensors"]
    sensors["CUTTER"]["subsystem"] = "drainage"
    frames = face_frames(SITE, seed=2, minutes=200)
    refiled = forecasts_of(small_site(interval_s=60, sensors=sensors), frames, model)
    assert_same(refiled, forecasts_of(SITE, frames, model))


def test_a_model_for_other_targets_or_from_a_newer_release_is_refused(model):
    sensors = yaml.safe_load(SMALL_SITE)["sensors"]
    sensors["FACE"]["target"] = True
    with pytest.raises(InputError, match="does not fit"):
        Forecaster(Setup(small_site(sensors=sensors), model))
    for content, cause in [(msgspec.json.encode({"format": 3}), "format 3"), (b'{"format": 1}', "damaged")]:
        with pytest.raises(InputError, match=cause):
            Forecaster(Setup(SITE, Model({**model.files, PLAN_FILE: content})))


@pytest.mark.parametrize(
    "edit",
    [
        {"neighbour_count": 1},
        {"inputs": ["RETURN", "NO SUCH"]},
        {"base_file": "gone"},
        {"base_kind": "small_kan"},
        {"base_kind": "blend"},
    ],
)
def test_a_model_whose_parts_do_not_match_is_refused_before_it_meets_a_reading(model, edit):
    plan = json.loads(model.files[PLAN_FILE])
    plan["recipes"]["RETURN"] |= edit
    with pytest.raises(InputError, match="damaged"):
        Forecaster(Setup(SITE, Model({**model.files, PLAN_FILE: json.dumps(plan).encode()})))


def test_a_damaged_map_or_date_in_a_model_gets_a_clear_error(model):
    with pytest.raises(InputError, match=f"{MAPS_FILE} is damaged"):
        read_maps(Model({**model.files, MAPS_FILE: b"[]"}))
    with pytest.raises(InputError, match=r"model\.json is damaged.*yesterday"):
        _ = Model.assemble(SITE, {}, "", "yesterday", 0).data_end_ms


def test_train_writes_the_same_model_from_the_same_seed_and_needs_no_torch(train_arguments, tmp_path):
    arguments = train_arguments(700)
    result = CliRunner().invoke(main, [*arguments, str(tmp_path / "first")])
    assert result.exit_code == 0, result.output
    assert "of persistence's error" in result.output
    assert "small KAN-iTransformer was not tried, as training it needs torch" in result.output
    script = (
        "import sys, firedamp_cli.main as m, tests.support.faces as faces; faces.without_torch().start();"
        "m.main(standalone_mode=False); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, *arguments, tmp_path / "second"], check=True)
    first, second = Model.load(tmp_path / "first"), Model.load(tmp_path / "second")
    assert first.version == second.version
    assert (first.manifest.data_start, first.manifest.data_end) == ("2020-01-06T00:00:00Z", "2020-01-06T11:40:00Z")
    assert json.loads(first.files[PLAN_FILE])["validation"]["RETURN"]["online ridge"]["ratio"] < 0.9
    assert read_maps(first).spearman.sensors == SITE.names


def test_without_torch_a_kan_is_refused_and_other_models_keep_the_format_that_earlier_releases_read(model):
    with pytest.raises(InputError, match="needs torch"):
        trained(small_site(interval_s=60, forecast={"model": "kan"}), face_frames(SITE, seed=1, minutes=400))
    assert read_plan(model.files).format == 1


def test_train_says_when_there_is_too_little_data_and_writes_nothing(train_arguments, tmp_path):
    result = CliRunner().invoke(main, [*train_arguments(100), str(tmp_path / "model")])
    assert result.exit_code == 1
    assert "RETURN has 99 usable minutes" in result.output
    assert not (tmp_path / "model").exists()


def test_only_the_latest_minutes_of_a_long_export_are_kept_and_its_start_is_remembered(monkeypatch):
    frames = face_frames(SITE, seed=1, minutes=700)
    whole = minutes_of(SITE, [frames])
    monkeypatch.setattr("firedamp_forecaster.history.MOST_MINUTES", 250)
    recorder = MinuteRecorder(SITE)
    for start in range(0, 700, 100):
        recorder.add(take(frames, slice(start, start + 100)))
    assert_same(recorder.finish(), take(whole, slice(-250, None)))
    assert recorder.start_ms == frames.times_ms[0]


def test_train_does_not_write_among_other_files(train_arguments, tmp_path):
    result = CliRunner().invoke(main, [*train_arguments(100), str(tmp_path)])
    assert "holds other files" in result.output
