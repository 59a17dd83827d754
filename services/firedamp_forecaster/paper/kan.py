"""Kolmogorov-Arnold layers with cubic splines on a uniform grid.

An edge computes `scale_base * silu(x) + scale_spline * sum(coefficient * B(x))`, as in pykan. pykan evaluates every
edge and then sums; here the basis is evaluated once per input, and one matrix product does the rest. Only four
splines of an input are not 0, but torch on a CPU gathers or scatters those more slowly than it multiplies them all.
"""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

ORDER = 3
GRID_EDGE = 3.0  # the grid spans this many standard deviations of a normalised input, each way


class _CubicBasis(torch.autograd.Function):
    """Six times the B-spline at distance d from its centre: a³ - 4b³, with a = (2 - |d|)+ and b = (1 - |d|)+.

    Written by hand and in place, since passes over the basis would otherwise cost more than the matrix product.
    """

    @staticmethod
    def forward(context: Any, position: Tensor, centres: Tensor) -> Tensor:
        distance = position[:, None, :] - centres[:, None]  # (batch, splines, inputs)
        outer = distance.abs().clamp_max_(2).neg_().add_(2)
        inner_squared = (outer - 1).relu_().square_()
        slope = (outer * outer).sub_(inner_squared, alpha=4)
        basis = outer.mul_(slope).add_(inner_squared, alpha=4)  # a - b is 1 wherever b counts
        context.save_for_backward(slope.mul_(distance.sign_()))
        return basis

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        (slope,) = context.saved_tensors
        return torch.linalg.vecdot(gradient, slope, dim=1).mul_(-3), None


class KanLayer(nn.Module):
    def __init__(self, inputs: int, outputs: int, grid: int) -> None:
        super().__init__()
        self.grid = grid
        self.coefficients = nn.Parameter((torch.rand(grid + ORDER, inputs, outputs) - 0.5) / grid)
        self.scale_base = nn.Parameter((2 * torch.rand(inputs, outputs) - 1) / inputs**0.5)
        self.scale_spline = nn.Parameter(torch.full((inputs, outputs), inputs**-0.5))

    def forward(self, x: Tensor) -> Tensor:  # (batch, inputs) -> (batch, outputs)
        position = (x + GRID_EDGE) * (self.grid / (2 * GRID_EDGE))  # in grid cells
        # A spline that no input of the batch reaches adds nothing. In the later layers that is about half of them.
        lowest, highest = (int(edge) for edge in position.detach().nan_to_num().clamp(0, self.grid - 1).aminmax())
        reached = slice(lowest, highest + ORDER + 1)
        centres = torch.arange(-1, self.grid + 2, dtype=x.dtype, device=x.device)[reached]
        basis = _CubicBasis.apply(position, centres).flatten(1)
        splines = (self.coefficients[reached] * (self.scale_spline / 6)).flatten(0, 1)
        return torch.addmm(nn.functional.silu(x) @ self.scale_base, basis, splines)


class Kan(nn.Module):
    def __init__(self, widths: list[int], grid: int, dropout: float = 0) -> None:
        super().__init__()
        self.widths, self.grid = widths, grid
        self.layers = nn.ModuleList(KanLayer(inputs, outputs, grid) for inputs, outputs in pairwise(widths))
        self.dropout = nn.Dropout(dropout)

    def forward(self, x: Tensor) -> Tensor:
        for layer in self.layers:
            x = layer(self.dropout(x))
        return x

    def spline_l1(self) -> Tensor:
        sizes = [values.abs().mean() for name, values in self.named_parameters() if name.endswith("coefficients")]
        return torch.stack(sizes).sum()

    def to_pykan(self) -> Any:
        """The same function as a `kan.KAN`, for its plots, pruning and symbolic fits. Needs pykan."""
        from kan import KAN

        twin = KAN(list(self.widths), grid=self.grid, k=ORDER, grid_range=[-GRID_EDGE, GRID_EDGE], auto_save=False)
        twin = twin.type(next(self.parameters()).dtype)
        for ours, theirs in zip(self.layers, twin.act_fun, strict=True):
            weights = ours.state_dict()
            theirs.coef.data.copy_(weights["coefficients"].permute(1, 2, 0))
            theirs.scale_base.data.copy_(weights["scale_base"])
            theirs.scale_sp.data.copy_(weights["scale_spline"])
        return twin
