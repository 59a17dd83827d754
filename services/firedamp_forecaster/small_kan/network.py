"""The small KAN-iTransformer in torch: one of the paper's encoder layers, and one of its KAN layers as the head."""

import torch
from torch import Tensor, nn

from firedamp.schemas.forecasts import STEPS
from firedamp_forecaster.paper.kan import KanLayer
from firedamp_forecaster.paper.network import EncoderLayer

WIDTH, KAN_GRID = 32, 5
DROPOUT = 0.2


class SmallKanITransformer(nn.Module):
    """For ablations, the head can be linear, and the target can be kept from attending to the other sensors."""

    def __init__(self, sensors: int, features: int, kan: bool = True, attention: bool = True) -> None:
        super().__init__()
        # Each sensor has an embedding of its own, as the same move means different things in gas and in air.
        self.embed = nn.Parameter(0.5 * torch.randn(sensors, features, WIDTH) / features**0.5)
        self.embed_bias = nn.Parameter(0.3 * torch.randn(sensors, WIDTH))
        self.block = EncoderLayer(WIDTH, DROPOUT)
        self.graph = torch.eye(sensors, dtype=torch.bool) | attention
        self.dropout = nn.Dropout(DROPOUT)
        self.head = KanLayer(WIDTH, STEPS, KAN_GRID) if kan else nn.Linear(WIDTH, STEPS)
        # Training starts close to the linear path's own forecast.
        for name, weights in self.head.named_parameters():
            if name != "scale_spline":
                weights.data *= 0.1

    def forward(self, inputs: Tensor) -> Tensor:  # (batch, sensors, features), target first -> (batch, STEPS)
        tokens = torch.einsum("bsf,sfw->bsw", inputs, self.embed) + self.embed_bias
        gathered, _ = self.block.attention(tokens, self.graph)
        outputs: Tensor = self.head(self.dropout(self.block.update(tokens[:, 0], gathered[:, 0])))
        return outputs
