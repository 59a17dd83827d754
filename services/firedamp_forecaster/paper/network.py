"""The KAN-iTransformer: a token per variable, graph attention between tokens, and a KAN head on the target's."""

import torch
from torch import Tensor, nn

from firedamp.schemas.forecasts import STEPS
from firedamp_forecaster.paper.kan import Kan
from firedamp_forecaster.paper.preparation import LOOK_BACK

WIDTH, BLOCKS, HEADS = 128, 2, 4
KAN_DEPTH, KAN_GRID = 3, 10
DROPOUT = 0.1
_LEAST_VARIANCE = 1e-3  # of a window, in standard units: a flat one is not blown up into noise


class GraphAttention(nn.Module):
    """Equations 14 to 16."""

    def __init__(self, width: int = WIDTH) -> None:
        super().__init__()
        self.project = nn.Linear(width, width, bias=False)
        self.attend = nn.Parameter(torch.randn(HEADS, width // HEADS, 2) * (HEADS / width) ** 0.5)

    def forward(self, tokens: Tensor, graph: Tensor) -> tuple[Tensor, Tensor]:
        heads = self.project(tokens).unflatten(-1, (HEADS, -1)).transpose(1, 2)  # (batch, heads, variables, width)
        own, other = (heads @ self.attend).unbind(-1)  # the two halves of a . [W h_i || W h_j]
        affinity = nn.functional.leaky_relu(own[..., :, None] + other[..., None, :], 0.2)
        attention = affinity.masked_fill(~graph, -torch.inf).softmax(-1)  # (batch, heads, variables, variables)
        return nn.functional.elu(attention @ heads).transpose(1, 2).flatten(2), attention


class EncoderLayer(nn.Module):
    def __init__(self, width: int = WIDTH, dropout: float = DROPOUT) -> None:
        super().__init__()
        self.attention = GraphAttention(width)
        self.feed_forward = nn.Sequential(nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width))
        # A token is one variable's history, so these normalise along time and never across variables.
        self.first_norm, self.second_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.dropout = nn.Dropout(dropout)

    def forward(self, tokens: Tensor, graph: Tensor) -> tuple[Tensor, Tensor]:
        gathered, attention = self.attention(tokens, graph)
        return self.update(tokens, gathered), attention

    def update(self, tokens: Tensor, gathered: Tensor) -> Tensor:
        tokens = self.first_norm(tokens + self.dropout(gathered))
        updated: Tensor = self.second_norm(tokens + self.dropout(self.feed_forward(tokens)))
        return updated


class KanITransformer(nn.Module):
    graph: Tensor  # (variables, variables): who may attend to whom

    def __init__(self, graph: Tensor, kan: bool = True) -> None:
        super().__init__()
        self.register_buffer("graph", graph)
        self.embed = nn.Linear(LOOK_BACK, WIDTH)
        self.blocks = nn.ModuleList(EncoderLayer() for _ in range(BLOCKS))
        hidden = [
            part for _ in range(KAN_DEPTH - 1) for part in (nn.Linear(WIDTH, WIDTH), nn.SiLU(), nn.Dropout(DROPOUT))
        ]
        self.head = (
            Kan([WIDTH] * KAN_DEPTH + [STEPS], KAN_GRID, DROPOUT)
            if kan
            else nn.Sequential(*hidden, nn.Linear(WIDTH, STEPS))
        )

    def encode(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        """The target's token, (batch, WIDTH), and the mean attention, (variables, variables)."""
        tokens = self.embed(nn.functional.layer_norm(windows, (LOOK_BACK,), eps=_LEAST_VARIANCE))
        attentions = []
        for block in self.blocks:
            tokens, attention = block(tokens, self.graph)
            attentions.append(attention.detach())
        return tokens[:, 0], torch.stack(attentions).mean(dim=(0, 1, 2))

    def forward(self, windows: Tensor) -> Tensor:  # (batch, variables, LOOK_BACK), target first -> (batch, STEPS)
        variance, mean = torch.var_mean(windows[:, 0], dim=-1, correction=0, keepdim=True)
        levels: Tensor = mean + (variance + _LEAST_VARIANCE).sqrt() * self.head(self.encode(windows)[0])
        return levels
