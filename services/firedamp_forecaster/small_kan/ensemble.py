"""Trained networks, run with numpy. Each function here repeats a torch layer, and a test holds the two equal."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields

import numpy as np
import safetensors.numpy
from scipy.special import expit, ndtr

from firedamp.schemas.base import Floats
from firedamp_forecaster.recent import RecentWindows
from firedamp_forecaster.small_kan.tokens import Scales

Weights = Mapping[str, Floats]  # by the names that torch gives them

GRID_EDGE = 3.0  # as in `paper.kan`, which cannot be imported without torch
_MINUTES_AT_ONCE = 256  # their activations stay in the cache


def _linear(x: Floats, weights: Weights, name: str) -> Floats:
    return x @ weights[f"block.{name}.weight"].T + weights[f"block.{name}.bias"]


def _layer_norm(x: Floats, weights: Weights, name: str) -> Floats:
    centred = x - x.mean(axis=1, keepdims=True)
    normal: Floats = centred / np.sqrt(np.square(centred).mean(axis=1, keepdims=True) + 1e-5)
    return normal * weights[f"block.{name}.weight"] + weights[f"block.{name}.bias"]


def _attention(tokens: Floats, weights: Weights) -> Floats:
    """What the target gathers: (sensors, minutes, width) -> (minutes, width)."""
    attend = weights["block.attention.attend"]  # (heads, width of a head, 2)
    heads = (tokens @ weights["block.attention.project.weight"].T).reshape(*tokens.shape[:2], *attend.shape[:2])
    affinity = np.einsum("mhw,hw->mh", heads[0], attend[..., 0]) + np.einsum("smhw,hw->smh", heads, attend[..., 1])
    affinity = np.maximum(affinity, 0.2 * affinity)
    shares = np.exp(affinity - affinity.max(axis=0))
    gathered = np.einsum("smh,smhw->mhw", shares / shares.sum(axis=0), heads).reshape(tokens.shape[1:])
    activated: Floats = np.maximum(gathered, np.expm1(np.minimum(gathered, 0)))
    return activated


def _kan(x: Floats, weights: Weights) -> Floats:
    splines = weights["head.coefficients"] * weights["head.scale_spline"] / 6  # (splines, inputs, outputs)
    position = (x + GRID_EDGE) * (len(splines) - 3) / (2 * GRID_EDGE)
    outputs: Floats = (x * expit(x)) @ weights["head.scale_base"]
    for centre, spline in enumerate(splines, -1):
        outer = np.maximum(2 - np.abs(position - centre), 0)
        inner = np.maximum(outer - 1, 0)
        outputs += (outer * outer * outer - 4 * inner * inner * inner) @ spline
    return outputs


def run_network(inputs: Floats, weights: Weights) -> Floats:
    """(minutes, sensors, features) -> (minutes, STEPS)"""
    tokens = inputs.transpose(1, 0, 2) @ weights["embed"] + weights["embed_bias"][:, None]
    target = _layer_norm(tokens[0] + _attention(tokens, weights), weights, "first_norm")
    hidden = _linear(target, weights, "feed_forward.0")
    target = _layer_norm(target + _linear(hidden * ndtr(hidden), weights, "feed_forward.2"), weights, "second_norm")
    return _kan(target, weights)


@dataclass(frozen=True)
class Ensemble:
    """The mean of networks that were trained from different random starts."""

    scales: Scales
    networks: list[Weights]

    def __call__(self, recent: RecentWindows) -> Floats:
        tokens = self.scales.tokens(recent)
        batches = (tokens[start : start + _MINUTES_AT_ONCE].copy() for start in range(0, len(tokens), _MINUTES_AT_ONCE))
        outputs = [np.mean([run_network(batch, weights) for weights in self.networks], axis=0) for batch in batches]
        return self.scales.expected_change(recent, np.concatenate(outputs))

    def dump(self) -> bytes:
        stacked = {name: np.stack([weights[name] for weights in self.networks]) for name in self.networks[0]}
        return safetensors.numpy.save(asdict(self.scales) | stacked)


def load(content: bytes) -> Ensemble:
    # In single precision a result would depend on the size of its batch.
    tensors = {name: values.astype(float) for name, values in safetensors.numpy.load(content).items()}
    scales = Scales(*(tensors.pop(field.name) for field in fields(Scales)))
    return Ensemble(scales, [dict(zip(tensors, each, strict=True)) for each in zip(*tensors.values(), strict=True)])
