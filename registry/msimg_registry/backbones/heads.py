"""The heads that the 1D backbones and patchnet share, and the limits on a head's size."""

import psutil
import torch
from torch import Tensor, nn

from msimg_cli.errors import MsimgError

_ONNX_BYTES = 2**31 - 2**26  # protobuf's limit, less room for the trunk
_TRAINING_COPIES = 6  # weights, gradients, Adam's two moments, the best epoch and the one that it replaces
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


def check_fits(parameters: int, backbone: str) -> None:
    """Refuse a head that could not be trained or saved, before it is allocated."""
    if torch.get_default_device().type == "meta":
        return
    needed, free = 4 * _TRAINING_COPIES * parameters, psutil.virtual_memory().available
    if needed > free:
        cause = f"needs {needed / 1e9:.0f} GB of memory to train, and {free / 1e9:.0f} GB is free"
    elif 4 * parameters > _ONNX_BYTES:
        cause = "is past the 2 GB that an ONNX file holds"
    else:
        return
    raise MsimgError(
        f"{backbone}'s paper head has {parameters / 1e6:,.0f} million parameters on this input, "
        f"which {cause}; use --head compact or fewer bins"
    )
