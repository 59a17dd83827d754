"""Training the KAN-iTransformer: Adam with weight decay, L1 on the splines, a falling learning rate, early stopping."""

from collections.abc import Callable
from copy import deepcopy

import numpy as np
import torch
from torch import Tensor

from firedamp.errors import InputError
from firedamp.forecast_maps import SensorMap
from firedamp_forecaster.history import TargetHistory
from firedamp_forecaster.learner import LearnedWeights, trainable_minutes, without_holes
from firedamp_forecaster.paper.base import WINDOWS_AT_ONCE, PaperModel
from firedamp_forecaster.paper.kan import Kan
from firedamp_forecaster.paper.network import KanITransformer
from firedamp_forecaster.paper.preparation import Preparation, select_inputs, sensor_graph
from firedamp_forecaster.predictors import Predictor, TargetPlan
from firedamp_forecaster.scores import ForecastMetrics, score, without_leaps

NAME = "KAN-iTransformer"
TRAINING_SHARE = 0.8
LEARNING_RATE, WEIGHT_DECAY, SPLINE_L1 = 1e-3, 1e-5, 1e-3
BATCH = 256
PATIENCE = 6  # epochs without a better validation loss; the rate is halved after a third as many

_MOST_SAMPLES, _MOST_VALIDATION_SAMPLES = 24_000, 4000
_Samples = tuple[Tensor, Tensor]


def _samples(
    history: TargetHistory, inputs: tuple[str, ...], preparation: Preparation, most: int, seed: int
) -> _Samples:
    features = history.features(Predictor.persistence(history.target))
    minutes = np.sort(np.random.default_rng(seed).permutation(trainable_minutes(features, history.outcomes))[:most])
    if not len(minutes):
        raise InputError(f"{history.target} has too few steady readings to train the {NAME} on.")
    recent = history.recent.only(inputs)
    batches = np.array_split(minutes, -(-len(minutes) // WINDOWS_AT_ONCE))
    windows = np.concatenate([preparation.windows(recent, batch).astype(np.float32) for batch in batches])
    outcomes = np.minimum(without_holes(history.outcomes), history.level + history.reach)[:, minutes].T
    return torch.from_numpy(windows), torch.from_numpy(
        (outcomes - preparation.centre[0]) / preparation.scale[0]
    ).float()


def _descend(
    network: KanITransformer, training: _Samples, validation: _Samples, epochs: int, advance: Callable[[], object]
) -> None:
    """Leaves the network on the CPU, with the weights of its best epoch."""
    device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    network.to(device)
    windows, outcomes, later_windows, later_outcomes = (tensor.to(device) for tensor in (*training, *validation))
    optimizer = torch.optim.Adam(network.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer, factor=0.5, patience=PATIENCE // 3)
    best_loss, best_epoch, best_weights = np.inf, 0, network.state_dict()
    for epoch in range(epochs):
        network.train()
        for batch in torch.split(torch.randperm(len(windows)), BATCH):
            loss = torch.nn.functional.mse_loss(network(windows[batch]), outcomes[batch])
            if isinstance(network.head, Kan):
                loss = loss + SPLINE_L1 * network.head.spline_l1()
            optimizer.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            optimizer.step()
        network.eval()
        with torch.no_grad():
            later_loss = torch.nn.functional.mse_loss(network(later_windows), later_outcomes).item()
        schedule.step(later_loss)
        advance()
        if later_loss < best_loss:
            best_loss, best_epoch, best_weights = later_loss, epoch, deepcopy(network.state_dict())
        elif epoch - best_epoch >= PATIENCE:
            break
    network.load_state_dict(best_weights)
    network.cpu()


def fit_paper(
    history: TargetHistory,
    seed: int,
    advance: Callable[[], object] = lambda: None,
    *,
    graph: bool = True,
    kan: bool = True,
) -> tuple[Predictor, dict[str, ForecastMetrics], SensorMap]:
    """The model, its validation scores and its attention. Without `graph` all may attend to all; without `kan` the
    head is a perceptron of the same depth and width. Calls `advance` after each epoch."""
    split = history.after_share(TRAINING_SHARE)
    earlier, later = history.between(0, split), history.between(split, len(history))
    inputs = select_inputs(earlier.recent.only([history.target, *earlier.candidate_inputs]))
    selected = earlier.recent.only(inputs)
    preparation = Preparation.fit(selected.level)
    training = _samples(earlier, inputs, preparation, _MOST_SAMPLES, seed)
    validation = _samples(later, inputs, preparation, _MOST_VALIDATION_SAMPLES, seed)

    torch.manual_seed(seed)
    # Weight decay drives unused splines towards 0, where a CPU is many times slower.
    torch.set_flush_denormal(True)
    network = KanITransformer(torch.from_numpy(sensor_graph(history.site, selected) | (not graph)), kan)
    _descend(network, training, validation, history.site.forecast.most_epochs, advance)
    torch.set_flush_denormal(False)
    with torch.no_grad():
        attention = SensorMap.of(inputs, network.encode(validation[0])[1].double().numpy())

    knowledge = LearnedWeights.blank(0, corrects=False)
    recipe = TargetPlan(name=NAME, inputs=inputs, neighbour_count=0, base_kind="kan", knowledge=knowledge)
    predictor = Predictor.of(recipe, PaperModel(preparation, network).dump())
    trial, knowledge = later.warm_up(predictor)
    return predictor.with_weights(knowledge), {NAME: score(without_leaps(trial, history.reach))}, attention
