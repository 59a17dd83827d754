"""A trained KAN-iTransformer with its preparation, and its file."""

from dataclasses import asdict, dataclass, fields

import numpy as np
import safetensors.torch
import torch

from firedamp.schemas.base import Floats
from firedamp_forecaster.paper.network import KanITransformer
from firedamp_forecaster.paper.preparation import Preparation
from firedamp_forecaster.recent import RecentWindows

WINDOWS_AT_ONCE = 512


@dataclass(frozen=True)
class PaperModel:
    preparation: Preparation
    network: KanITransformer

    def __call__(self, recent: RecentWindows) -> Floats:
        batches = np.array_split(np.arange(len(recent)), -(-len(recent) // WINDOWS_AT_ONCE))
        with torch.inference_mode():
            levels = torch.cat([self.network(torch.from_numpy(self.preparation.windows(recent, at))) for at in batches])
        change: Floats = levels.numpy().T * self.preparation.scale[0] + self.preparation.centre[0] - recent.level[0]
        return change

    def dump(self) -> bytes:
        fitted = {name: torch.from_numpy(values) for name, values in asdict(self.preparation).items()}
        return safetensors.torch.save(fitted | self.network.state_dict())


def load(content: bytes) -> PaperModel:
    tensors = safetensors.torch.load(content)
    preparation = Preparation(*(tensors.pop(field.name).numpy() for field in fields(Preparation)))
    network = KanITransformer(tensors["graph"], kan="head.layers.0.coefficients" in tensors)
    network.load_state_dict(tensors)
    # In single precision a result would depend on the size of its batch.
    return PaperModel(preparation, network.double().eval())
