"""What a backbone plugin returns: a trunk, a head, and the recipe that trains them."""

from dataclasses import dataclass
from typing import Literal, Self

from torch import Tensor, nn


@dataclass(frozen=True)
class Recipe:
    """Adam on class-weighted cross-entropy. The defaults are MSIMG's."""

    learning_rate: float = 1e-4
    weight_decay: float = 1e-5
    batch_size: int = 8
    epochs: int = 64
    slow_after: int = 5  # epochs with no better validation loss before the rate is cut to a tenth
    stop_after: int = 10
    keep_best: Literal["loss", "accuracy"] = "loss"
    augment: bool = True  # for images and stacks of patches only
    min_steps: int = 150  # patience is not counted before this many steps
    fixed_layers: int = 0  # the trunk's first layers, if they never change: their output is computed once


def parameter_count(module: nn.Module) -> int:
    return sum(parameter.numel() for parameter in module.parameters())


class Network(nn.Module):
    """Logits from a batch. `transfer` keeps the trunk and replaces the head.

    The trunk takes (batch, channels, height, width). Vectors reach it as (batch, 1, 1, length), because
    2D kernels in channels-last layout are faster than 1D ones; a trunk made of `Conv1d` starts with
    `nn.Flatten(1, 2)`.
    """

    def __init__(self, trunk: nn.Module, head: nn.Module, recipe: Recipe | None = None) -> None:
        super().__init__()
        self.trunk, self.head, self.recipe = trunk, head, recipe or Recipe()
        self.trunk_is_frozen = False

    def train(self, mode: bool = True) -> Self:
        """A frozen trunk stays in evaluation mode, where its batch-norm statistics do not move."""
        super().train(mode)
        if self.trunk_is_frozen:
            self.trunk.eval()
        return self

    def features(self, batch: Tensor) -> Tensor:
        return self.trunk(batch[:, None, None] if batch.dim() == 2 else batch)

    def forward(self, batch: Tensor) -> Tensor:
        return self.head(self.features(batch))
