"""A network's weights as named arrays, and back."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn

from msimg_cli.system.arrays import Arrays
from msimg_cli.system.errors import MsimgError


def as_arrays(tensors: Mapping[str, Tensor], prefix: str = "") -> Arrays:
    """On the CPU these are views, which later training changes."""
    return {prefix + name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()}


def as_tensors(arrays: Mapping[str, np.ndarray], prefix: str = "") -> dict[str, Tensor]:
    """Copies of the arrays whose names start with `prefix`, named without it."""
    return {
        name.removeprefix(prefix): torch.from_numpy(np.array(array))
        for name, array in arrays.items()
        if name.startswith(prefix)
    }


def adapt_stem(weight: Tensor, channels: int) -> Tensor:
    """A first convolution for another number of input channels, whose output keeps its scale.

    The old channels' kernels are dealt out in turn. Equal input channels give the output that they gave.
    """
    old = weight.shape[1]
    owners = torch.arange(max(old, channels))
    dealt = weight.float()[:, owners % old] / torch.bincount(owners % old)[owners % old, None, None]
    adapted = torch.zeros((weight.shape[0], channels, *weight.shape[2:]))
    return adapted.index_add_(1, owners % channels, dealt)


def load_trunk(trunk: nn.Module, weights: dict[str, Tensor], source: str) -> None:
    """Give `trunk` the `weights` that it has names for, with the stem adapted to its input channels."""
    own = trunk.state_dict()
    stem = next((name for name, tensor in own.items() if tensor.dim() == 4), "")
    if stem in weights and weights[stem].dim() == 4 and weights[stem].shape[1] != own[stem].shape[1]:
        weights = weights | {stem: adapt_stem(weights[stem], own[stem].shape[1])}
    for name, tensor in own.items():
        if name in weights and weights[name].shape == tensor.shape:
            tensor.copy_(weights[name])
        elif not name.endswith("num_batches_tracked"):  # which older published weights lack
            raise MsimgError(f"{source}: its weights do not fit the network for this input, at {name}")
