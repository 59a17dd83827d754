"""A made-up face whose gas can be forecast, and scores of forecasts that owe nothing to the product's own."""

from unittest.mock import patch

import numpy as np

from firedamp.models import Model
from firedamp.runtime.stage import Setup
from firedamp.schemas.blocks import join
from firedamp.schemas.forecasts import Forecasts
from firedamp_forecaster.history import minutes_of
from firedamp_forecaster.stage import Forecaster
from firedamp_forecaster.training import train_forecaster
from tests.support.contract import only, run
from tests.support.mines import frames_of


def face_frames(site, seed, minutes):
    """A frame a minute. Cutting releases gas at FACE, which reaches RETURN four minutes later."""
    rng = np.random.default_rng(seed)
    cutting = np.repeat(np.arange(minutes) % 2, rng.integers(10, 70, minutes))[:minutes]
    gas = np.convolve(cutting * rng.exponential(0.06, minutes), 0.85 ** np.arange(40))[:minutes]
    noise = rng.normal(0, 0.02, (3, minutes))
    return frames_of(
        site,
        np.arange(minutes) * 60,
        CUTTER=80.0 * cutting,
        AIR=np.round(2 + 3 * noise[0], 1),
        FACE=np.round(0.3 + gas + noise[1], 2),
        RETURN=np.round(0.4 + np.pad(gas, (4, 0))[:minutes] + noise[2], 2),
    )


def without_torch():
    """As in an installation that lacks it. Training is also much quicker."""
    return patch("firedamp_forecaster.predictors.find_spec", lambda name: None)


def trained(site, frames, seed=0):
    files = train_forecaster(site, minutes_of(site, [frames]), seed)
    return Model.assemble(site, files, "2020-01-06T00:00:00Z", "2020-01-08T00:00:00Z", seed)


def forecasts_of(site, frames, model=None, end=True):
    return join(only(Forecasts, run(Forecaster(Setup(site, model)), [frames], end=end)))


def ratio_and_coverage(said, start=0):
    """Of the first target, on minutes without gaps."""
    observed, scored = said.observed[0], slice(start, -10)
    outcomes = np.stack([np.roll(observed, -step) for step in range(1, 11)])[:, scored]
    ratio = np.mean((said.mean[0, :, scored] - outcomes) ** 2) / np.mean((observed[scored] - outcomes) ** 2)
    return ratio, np.mean((said.lower[0, :, scored] <= outcomes) & (outcomes <= said.upper[0, :, scored]))
