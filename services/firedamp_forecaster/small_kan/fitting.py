"""Training the small networks. The work is fixed: little data gets many short runs, and much data a few long ones."""

from math import ceil
from typing import Any

import torch
from torch import Tensor
from torch.optim.adamw import adamw

from firedamp.schemas.base import Floats, Ints
from firedamp_forecaster.recent import RecentWindows
from firedamp_forecaster.small_kan.ensemble import Ensemble
from firedamp_forecaster.small_kan.network import SmallKanITransformer
from firedamp_forecaster.small_kan.tokens import Scales

_BATCH, _EPOCHS, _MOST_STEPS = 128, 5, 600
_LEARNING_RATE, _WARM_UP_SHARE = 0.01, 0.1
_ADAMW: dict[str, Any] = {"weight_decay": 0.1, "beta1": 0.9, "beta2": 0.999, "eps": 1e-8}
_ADAMW |= {"amsgrad": False, "maximize": False, "fused": True}
_INPUT_NOISE = 0.3


def _descend(network: SmallKanITransformer, tokens: Tensor, wanted: Tensor, steps: int) -> None:
    # AdamW as a function, because its class imports torch's compiler, which takes 150 MB and two seconds.
    weights: list[Tensor] = list(network.parameters())
    means, squares = ([torch.zeros_like(each) for each in weights] for _ in range(2))
    counts = [torch.zeros(()) for _ in weights]
    for step in range(steps):
        rate = _LEARNING_RATE * min((step + 1) / steps / _WARM_UP_SHARE, 1 - step / steps)
        batch = torch.randint(len(tokens), (_BATCH,))
        noisy = tokens[batch] + _INPUT_NOISE * torch.randn(_BATCH, *tokens.shape[1:])
        loss = torch.nn.functional.huber_loss(network(noisy), wanted[batch])
        gradients = [each.contiguous() for each in torch.autograd.grad(loss, weights)]
        adamw(weights, gradients, means, squares, [], counts, lr=rate, **_ADAMW)


def train_networks(
    recent: RecentWindows, minutes: Ints, missed: Floats, most_networks: int, seed: int, **ablation: bool
) -> tuple[Scales, list[SmallKanITransformer]]:
    """Networks for `missed`, (STEPS, minutes), at those minutes of the recent past."""
    scales = Scales.fit(recent)
    tokens = torch.cat([torch.tensor(scales.tokens(piece)).float() for piece in recent.pieces()])[minutes]
    units = torch.cat([torch.tensor(scales.output_units(piece).T) for piece in recent.pieces()])[minutes]
    wanted = (torch.tensor(missed.T) / units).float()
    epochs = min(_EPOCHS, recent.site.forecast.most_epochs)
    steps = min(ceil(epochs * len(minutes) / _BATCH), _MOST_STEPS)
    count = min(most_networks, ceil(most_networks * _MOST_STEPS / 3 / steps))

    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # more are no faster at this size, and the weights would depend on their number
    torch.manual_seed(seed)
    networks = [SmallKanITransformer(tokens.shape[1], tokens.shape[2], **ablation) for _ in range(count)]
    for network in networks:
        _descend(network, tokens, wanted, steps)
    torch.set_num_threads(threads)
    return scales, networks


def fit(recent: RecentWindows, minutes: Ints, missed: Floats, most_networks: int, seed: int) -> bytes:
    scales, networks = train_networks(recent, minutes, missed, most_networks, seed)
    return Ensemble(scales, [{name: it.numpy() for name, it in each.state_dict().items()} for each in networks]).dump()
