"""The trees and the small KAN-iTransformer together."""

from dataclasses import dataclass

import numpy as np
import safetensors.numpy

from firedamp.schemas.base import Floats
from firedamp_forecaster import trees
from firedamp_forecaster.recent import RecentWindows
from firedamp_forecaster.small_kan import ensemble

# Each is already shrunk for use alone. Their errors differ enough that more than half of each is best.
_SHARE = 0.8


@dataclass(frozen=True)
class Blend:
    forest: trees.Forest
    networks: ensemble.Ensemble

    def __call__(self, recent: RecentWindows) -> Floats:
        return _SHARE * (self.forest(recent) + self.networks(recent))


def dump(forest: bytes, networks: bytes) -> bytes:
    """One file that holds the files of both."""
    return safetensors.numpy.save(
        {"forest": np.frombuffer(forest, np.uint8), "networks": np.frombuffer(networks, np.uint8)}
    )


def load(content: bytes) -> Blend:
    files = safetensors.numpy.load(content)
    return Blend(trees.load(files["forest"].tobytes()), ensemble.load(files["networks"].tobytes()))
