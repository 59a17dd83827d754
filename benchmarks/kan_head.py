"""The paper's KAN head beside pykan, with the same weights, at batch 256."""

import timeit

import click
import torch

from benchmarks.measure import seed_option
from firedamp.schemas.forecasts import STEPS
from firedamp_forecaster.paper.kan import Kan
from firedamp_forecaster.paper.network import KAN_DEPTH, KAN_GRID, WIDTH

BATCH = 256


def forward(model, inputs, outcomes):
    return torch.no_grad()(lambda: model(inputs))


def training_step(model, inputs, outcomes):
    optimizer = torch.optim.Adam([weights for weights in model.parameters() if weights.requires_grad], fused=True)

    def step():
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(model(inputs), outcomes).backward()
        optimizer.step()

    return step


@click.command(help=__doc__)
@seed_option
def main(seed):
    torch.manual_seed(seed)
    ours = Kan([WIDTH] * KAN_DEPTH + [STEPS], KAN_GRID)
    pykan = ours.to_pykan().speed()  # its own advice: no symbolic branch and no saved activations
    inputs, outcomes = torch.randn(BATCH, WIDTH, requires_grad=True), torch.randn(BATCH, STEPS)
    print(f"{torch.get_num_threads()} threads; largest difference {(ours(inputs) - pykan(inputs)).abs().max():.1e}")
    for work in (forward, training_step):
        jobs = [work(model, inputs, outcomes) for model in (ours, pykan)]
        turns = [[min(timeit.repeat(job, number=1, repeat=4)) for job in jobs] for _ in range(5)]
        our_ms, their_ms = (1000 * min(times) for times in zip(*turns, strict=True))
        print(f"{work.__name__}: {our_ms:.1f} ms, pykan {their_ms:.1f} ms, {their_ms / our_ms:.1f} times faster")


if __name__ == "__main__":
    main()
