"""A head that is solved in closed form: ridge regression on everything that the trunk puts out."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from msimg_cli.evaluation.learner import Task
from msimg_cli.plugins import Problem
from msimg_cli.system.errors import MsimgError
from msimg_cli.training.matrices import as_matrix
from msimg_cli.training.transfer.ridge import fit_ridge

MOST_SAMPLES = 4000  # the solution's time grows with their cube
_MOST_CELLS = 1 << 26  # samples × features, each held a few times in float64


class _CentredLinear(nn.Linear):
    """Subtracting the centre first keeps float32 exact enough where features lie far from zero."""

    center: Tensor

    def __init__(self, weights: np.ndarray, bias: np.ndarray, center: np.ndarray) -> None:
        super().__init__(*weights.shape)
        self.load_state_dict({"weight": torch.from_numpy(weights.T), "bias": torch.from_numpy(bias)})
        self.register_buffer("center", torch.from_numpy(center).float())

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.flatten(1) - self.center)


def pooling_for(shape: tuple[int, ...], n_samples: int) -> nn.Module:
    """Average neighbouring positions of a trunk's output of this `shape`, if memory requires it."""
    width = 1
    while n_samples * np.prod(shape) / width > _MOST_CELLS:
        width *= 2
    return nn.AvgPool2d((1, width), ceil_mode=True) if width > 1 and len(shape) > 1 else nn.Identity()


def solve_head(features: Sequence[Any], task: Task) -> nn.Module:
    matrix, targets = as_matrix(features), task.training.targets(task.classes)
    if not np.isfinite(matrix).all():
        raise MsimgError(
            f"{task.training.path}: the trunk's output overflows on it; try another --representation"
        )
    linear = fit_ridge(
        Problem(matrix, targets, task.training.groups, len(task.classes), task.seed)
    ).classifier
    return _CentredLinear(linear.weights, linear.bias, linear.center)
