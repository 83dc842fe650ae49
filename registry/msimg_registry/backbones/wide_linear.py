"""The output layer of the compact heads."""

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
