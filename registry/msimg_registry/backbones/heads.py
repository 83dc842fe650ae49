"""The layers of the compact heads."""

import torch
from torch import Tensor, nn

_STEADY_INPUTS = 1024


class WideLinear(nn.Linear):
    """An output layer that learns at one pace however many inputs it has.

    Adam moves every weight by about the learning rate, so a step would move the logits in proportion to
    the number of inputs. Starting from zero, it adds no noise of its own to a small cohort.
    """

    def reset_parameters(self) -> None:
        nn.init.zeros_(self.weight)
        nn.init.zeros_(self.bias)

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input) * min(1.0, (_STEADY_INPUTS / self.in_features) ** 0.5)


class ChannelMix(nn.Conv2d):
    """A convolution of width 1. As a matrix product, it takes either layout with no copy."""

    def __init__(self, channels: int, filters: int) -> None:
        super().__init__(channels, filters, 1)

    def forward(self, input: Tensor) -> Tensor:
        if torch.jit.is_tracing() or self.bias is None:  # ONNX Runtime is quicker on the convolution
            return super().forward(input)
        weights = self.weight.flatten(1).expand(len(input), -1, -1)
        return torch.baddbmm(self.bias[:, None], weights, input.flatten(2))[:, :, None]
