"""Rivals that were trained elsewhere, and are fetched from Hugging Face. They need the extra `compare`."""

from typing import Any

import numpy as np
import torch
from chronos import BaseChronosPipeline

from firedamp.errors import InputError
from firedamp.schemas.base import Floats
from firedamp.schemas.forecasts import STEPS
from firedamp_lab.evaluation.forecast.baselines import ForecastTask

_BOLT_CONTEXT, _CHRONOS_2_CONTEXT = 512, 256  # in minutes. Chronos-2's work grows with minutes times sensors.
_SERIES_AT_ONCE = 64
_QUANTILES = [0.05, 0.15, 0.25, 0.35, 0.45, 0.55, 0.65, 0.75, 0.85, 0.95]


def _pipeline(name: str) -> Any:
    try:
        return BaseChronosPipeline.from_pretrained(name)
    except OSError as error:
        raise InputError(f"Cannot fetch {name} from Hugging Face: {error}") from error


def contexts(task: ForecastTask, sensors: list[str], length: int) -> torch.Tensor:
    """(minutes from the split, sensors, length): the past up to each minute, with NaN where it is unknown."""
    past = np.pad(task.history.recent.only(sensors).level, ((0, 0), (length - 1, 0)), constant_values=np.nan)
    return torch.from_numpy(past).float().unfold(1, length, 1).transpose(0, 1)[task.split :]


def chronos_bolt(task: ForecastTask) -> Floats:
    """Its median, from the target alone."""
    pipeline = _pipeline("amazon/chronos-bolt-small")
    batches = torch.split(contexts(task, [task.history.target], _BOLT_CONTEXT)[:, 0], _SERIES_AT_ONCE)
    medians = [pipeline.predict_quantiles(batch, STEPS, [0.5])[0][..., 0] for batch in batches]
    return torch.cat(medians).double().numpy().T


def chronos_2(task: ForecastTask) -> Floats:
    """From all the sensors. The mean of its quantiles stands for its mean, which is what the squared error asks for."""
    pipeline, history = _pipeline("amazon/chronos-2"), task.history
    sensors = [history.target, *(name for name in history.site.names if name != history.target)]
    means = torch.full((len(history) - task.split, STEPS), torch.nan)
    windows = contexts(task, sensors, _CHRONOS_2_CONTEXT)
    for minutes in torch.split(windows[:, 0, -1].isfinite().nonzero()[:, 0], max(1, _SERIES_AT_ONCE // len(sensors))):
        # bfloat16 is three times as fast on a processor that has it, and hardly moves a forecast.
        with torch.autocast("cpu", enabled=bool(torch.cpu.get_capabilities().get("avx512_bf16"))):
            quantiles, _ = pipeline.predict_quantiles(windows[minutes], STEPS, _QUANTILES)
        means[minutes] = torch.stack(quantiles)[:, 0].mean(dim=-1)
    return means.double().numpy().T
