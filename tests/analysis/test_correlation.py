import numpy as np
import pytest

from firedamp_dependency_analyzer import correlation


def plain_strongest_lag(source, target, max_lag):
    rho = []
    for lag in range(max_lag + 1):
        pairs = np.array([source[: len(source) - lag], target[lag:]])
        pairs = pairs[:, ~np.isnan(pairs).any(axis=0)]
        defined = pairs.shape[1] >= 3 and np.ptp(pairs, axis=1).all()
        rho.append(np.corrcoef(pairs)[0, 1] if defined else -np.inf)
    return max(rho), np.argmax(np.round(rho, 9))


@pytest.mark.parametrize("cells_at_once", [100, 10_000])
def test_lagged_correlation_with_gaps_equals_a_plain_loop(monkeypatch, cells_at_once):
    monkeypatch.setattr(correlation, "_CELLS_AT_ONCE", cells_at_once)
    rng = np.random.default_rng(5)
    series = rng.normal(size=(9, 40)).cumsum(axis=1)
    series[:3][rng.random((3, 40)) < 0.3] = np.nan
    series[3:5, 10:25], series[5, 2:], series[6] = np.nan, np.nan, 1.5
    sources, targets = series, series[2:]
    expected = np.array([[plain_strongest_lag(source, target, 6) for target in targets] for source in sources])
    rho, lags = correlation.strongest_lags(sources, targets, 6)
    np.testing.assert_allclose(rho, expected[..., 0], atol=1e-9)
    np.testing.assert_array_equal(lags, expected[..., 1])
