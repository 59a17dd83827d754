"""The paper's five rivals, from neuralforecast. They need the extra `compare`."""

import logging
import warnings
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from neuralforecast import NeuralForecast, models
from neuralforecast.losses.pytorch import MSE

from firedamp.schemas.base import Floats
from firedamp.schemas.forecasts import STEPS
from firedamp_forecaster.paper.fitting import LEARNING_RATE
from firedamp_forecaster.paper.network import HEADS, WIDTH
from firedamp_forecaster.paper.preparation import LOOK_BACK
from firedamp_lab.evaluation.forecast.baselines import ForecastTask, Rival

TRAINING_STEPS, BATCH = 800, 32
# A token per minute costs 16 times as much as a token per variable, so those models are narrower.
SEQUENCE_WIDTH = 32


def _neural(kind: Any, task: ForecastTask) -> Floats:
    # Each is trained on standardised series. The steps after the last forecast are padding, and are never inputs.
    centre, scale = (part(task.series[:, : task.split], axis=1, keepdims=True) for part in (np.mean, np.std))
    series = np.pad((task.series - centre) / scale.clip(1e-6), ((0, 0), (0, STEPS)), "edge")
    table = pd.DataFrame({"ds": np.arange(series.shape[1]), "unique_id": 0, "y": series[0]})
    settings: dict[str, Any] = {"hidden_size": SEQUENCE_WIDTH, "conv_hidden_size": 2 * SEQUENCE_WIDTH, "n_head": HEADS}
    if kind.MULTIVARIATE:
        table = pd.concat(table.assign(unique_id=row, y=values) for row, values in enumerate(series))
        settings = {"n_series": len(series), "hidden_size": WIDTH, "d_ff": 2 * WIDTH, "n_heads": HEADS}
    elif kind is models.LSTM:
        # Otherwise the library reads step 1 off a state that is nine minutes old.
        settings = {"recurrent": True, "h_train": STEPS, "encoder_hidden_size": 2 * SEQUENCE_WIDTH}
    model = kind(
        h=STEPS,
        input_size=LOOK_BACK,
        loss=MSE(),
        learning_rate=LEARNING_RATE,
        num_lr_decays=3,
        max_steps=TRAINING_STEPS,
        windows_batch_size=BATCH,
        inference_windows_batch_size=128,
        scaler_type="identity",
        random_seed=task.seed,
        alias="forecast",
        logger=False,
        enable_progress_bar=False,
        enable_model_summary=False,
        **settings,
    )
    origins = len(task.history) - task.split
    with warnings.catch_warnings(action="ignore"):
        predicted = NeuralForecast([model], freq=1).cross_validation(table, n_windows=origins)
    ours = predicted[predicted.unique_id == 0].sort_values(["cutoff", "ds"])
    levels: Floats = ours.forecast.to_numpy(float).reshape(origins, STEPS).T * scale[0] + centre[0]
    return levels


def deep_baselines() -> dict[str, Rival]:
    for name in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(name).setLevel(logging.ERROR)
    kinds = {
        "iTransformer": models.iTransformer,
        "Transformer": models.VanillaTransformer,
        "Informer": models.Informer,
        "Autoformer": models.Autoformer,
        "LSTM": models.LSTM,
    }
    return {name: partial(_neural, kind) for name, kind in kinds.items()}
