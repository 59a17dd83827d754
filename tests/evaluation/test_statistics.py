import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from firedamp.series.grid import Resampler
from firedamp_lab.evaluation.bootstrap import Bootstrap
from firedamp_lab.evaluation.paper.triggers import mcnemar
from firedamp_lab.evaluation.warning.auc_and_reliability import auc
from firedamp_lab.evaluation.warning.baselines import BASELINES, Baselines, sustained
from tests.support.mines import frames_of, small_site

HOUR_MS = 3_600_000


def over_hours(count):
    return Bootstrap(np.arange(count) * HOUR_MS, HOUR_MS, seed=0)


def test_mcnemar_gives_the_papers_figure_for_44_against_0():
    first, second = np.arange(599) < 508, np.arange(599) < 464
    assert mcnemar(first, second) == (44, 0, pytest.approx(1.14e-13, rel=0.01, abs=0))
    assert mcnemar(first, first) == (0, 0, 1)


@pytest.mark.parametrize(("frames", "share"), [(12, 0.5), (6, 0.4), (24, 0.7), (5, 1), (1, 1)])
def test_a_threshold_on_the_sustained_score_is_the_persistence_trigger(frames, share):
    scores = np.random.default_rng(0).choice([np.nan, 0, 1, 2, 3], 300, p=[0.05, 0.1, 0.25, 0.3, 0.3])
    for level in (1, 2, 3):
        plain = [np.sum(scores[max(0, t - frames + 1) : t + 1] >= level) / frames >= share for t in range(300)]
        assert (sustained(scores, frames, share) >= level).tolist() == plain


def test_auc_and_its_interval_are_those_of_ranking_each_draw_afresh():
    rng = np.random.default_rng(0)
    times_ms, reached = np.arange(600) * HOUR_MS // 10, rng.random(600) < 0.2
    scores = np.round(reached + rng.normal(size=600))
    bootstrap = over_hours(60)
    bootstrap.weights = bootstrap.weights[:41]
    each = [roc_auc_score(reached, scores, sample_weight=it[bootstrap.block_of(times_ms)]) for it in bootstrap.weights]
    assert auc(bootstrap, times_ms, scores, reached) == pytest.approx([each[0], *np.quantile(each[1:], [0.05, 0.95])])


def test_events_that_come_together_count_as_little_evidence():
    bootstrap, hits = over_hours(40), np.arange(400) < 200
    in_two_spells = bootstrap.share(np.where(hits, 0, 39 * HOUR_MS), hits)
    spread_out = bootstrap.share(np.random.default_rng(0).integers(40 * HOUR_MS, size=400), hits)
    assert in_two_spells == (0.5, 0, 1)
    assert 0.4 < spread_out.low < 0.47 and 0.53 < spread_out.high < 0.6


def test_five_of_five_is_not_certain():
    assert over_hours(40).share(np.arange(5) * 8 * HOUR_MS, np.ones(5, bool)).low < 0.7


@pytest.fixture(scope="module")
def disturbed():
    """600 usual frames to fit to, 300 more, and then gas that climbs with nothing to explain it."""
    rng = np.random.default_rng(0)
    cutting = rng.normal(size=1000)
    series = {
        "CUTTER": 100 + 20 * cutting,
        "FACE": 1 + 0.2 * cutting + rng.normal(0, 0.03, 1000),
        "RETURN": 1 + 0.2 * cutting + rng.normal(0, 0.03, 1000) + 0.3 * np.maximum(np.arange(1000) - 899, 0),
        "AIR": rng.normal(2, 0.2, 1000),
    }

    def scored(*cuts, interval_s=10):
        site = small_site(interval_s=interval_s, baseline_s=600 * interval_s)
        baselines, grid = Baselines(site, seed=0), Resampler(site)
        state, parts = grid.start(), []
        for part in np.split(np.arange(1000), cuts):
            frames = frames_of(site, part * interval_s, **{name: values[part] for name, values in series.items()})
            parts.append(baselines.score(grid.resample(state, frames)))
        return dict(zip(BASELINES, np.hstack(parts), strict=True)), baselines.thresholds

    return series, scored


def test_each_baseline_is_quiet_on_usual_readings_and_sees_a_climb(disturbed):
    scores, thresholds = disturbed[1]()
    for name in BASELINES:
        above = scores[name] >= thresholds[name]
        assert np.isnan(scores[name][:600]).all(), name
        assert above[600:900].mean() < 0.2, name
        assert above[950:].mean() > (0.25 if name == "Isolation Forest" else 0.9), name  # a forest's score saturates


@pytest.mark.parametrize("interval_s", [1, 10])
def test_baselines_do_not_depend_on_blocks_or_on_what_follows(disturbed, interval_s):
    whole, thresholds = disturbed[1](interval_s=interval_s)
    cut, cut_thresholds = disturbed[1](7, 600, 601, 602, 850, interval_s=interval_s)
    assert cut_thresholds == thresholds
    for name in BASELINES:
        np.testing.assert_allclose(cut[name], whole[name], atol=2e-6, err_msg=name)


def test_cusum_is_the_usual_recursion_over_ten_minutes(disturbed):
    series, scored = disturbed
    towards_hazard = [(it - it[:600].mean()) / it[:600].std() * (-1 if n == "AIR" else 1) for n, it in series.items()]
    for frame in (605, 750, 999):
        sums = np.zeros(len(series))
        for step in np.array(towards_hazard).T[frame - 59 : frame + 1]:
            sums = np.maximum(sums + step - 0.5, 0)
        assert scored()[0]["CUSUM"][frame] == pytest.approx(sums.max(), abs=1e-5)
