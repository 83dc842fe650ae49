"""Training the trunk and the head's network on episodes. This alone needs torch.

An episode shows the learner some labelled samples of a study, and scores its answers for other samples.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from msimg_cli.system.arrays import Arrays
from msimg_cli.system.console import note
from msimg_cli.training.pretrained import head, trunk

_RATE, _WARM_UP = 4e-3, 30  # steps


@dataclass(frozen=True)
class Episodes:
    """Several episodes of one size."""

    roots: Tensor  # (episodes, samples, columns): signed square roots of the intensities
    membership: Tensor  # (episodes, samples, classes), one-hot
    n_labelled: int  # the first so many samples are labelled, and hold every class
    replicates: int = 1  # labelled samples of a subject


def _convolve(values: Tensor, kernel: Tensor, bias: Tensor, dilations: list[int], pads: list[int]) -> Tensor:
    """As a picture of one row: its channels-last kernels are much quicker on a CPU."""
    picture = values[:, :, None].contiguous(memory_format=torch.channels_last)
    return functional.conv2d(picture, kernel[:, :, None], bias, 1, (0, pads[0]), (1, *dilations))[:, :, 0]


def _running_mean(values: Tensor, kernel_shape: list[int], pads: list[int]) -> Tensor:
    """From running totals, whose cost does not grow with the window."""
    [width], [pad, _] = kernel_shape, pads
    totals = [
        functional.pad(part, (pad + 1, pad)).cumsum(2, dtype=torch.float64)
        for part in (values, torch.ones_like(values[:1]))
    ]
    sums, counts = (total[..., width:] - total[..., :-width] for total in totals)
    return (sums / counts).float()


_OPERATORS: dict[str, Callable[..., Tensor]] = {
    "Conv": _convolve,
    "Concat": lambda *parts, axis: torch.cat(parts, axis),
    "GlobalAveragePool": lambda values: values.mean(2, keepdim=True),
    "MaxPool": lambda values, kernel_shape, pads: functional.max_pool1d(values, kernel_shape, 1, pads[0]),
    "AveragePool": _running_mean,
}


def _in_torch(operator: str, *inputs: Any, **attributes: Any) -> Tensor:
    function = _OPERATORS.get(operator) or getattr(torch, operator.lower())
    return function(*(one.item() if isinstance(one, np.ndarray) else one for one in inputs), **attributes)


def logits(weights: Mapping[str, Tensor], episodes: Episodes) -> Tensor:
    """(episodes, unlabelled samples, classes)"""
    scales = trunk.column_scales(episodes.roots[:, : episodes.n_labelled].abs().mean(1, keepdim=True))
    scales = scales.repeat_interleave(episodes.roots.shape[1], 0)
    encoded = trunk.encode(_in_torch, weights, episodes.roots.flatten(0, 1), scales)
    encoded = encoded.contiguous().unflatten(0, episodes.roots.shape[:2])
    labelled, membership = encoded[:, : episodes.n_labelled], episodes.membership[:, : episodes.n_labelled]
    scaling = head.Scaling.fit(torch, weights, labelled, membership)
    coefficients, biases = head.fit_head(torch, weights, scaling, labelled, membership, episodes.replicates)
    return scaling.apply(torch, encoded[:, episodes.n_labelled :]) @ coefficients + biases


def loss(weights: Mapping[str, Tensor], episodes: Episodes) -> Tensor:
    """The cross-entropy of the unlabelled samples, scaled so that many classes do not outweigh few."""
    truth = episodes.membership[:, episodes.n_labelled :]
    entropy = -(logits(weights, episodes).log_softmax(2) * truth).sum(2).mean()
    return entropy / math.log(truth.shape[2] + 1) ** 0.5


def train(
    start: Arrays, episodes: Iterator[Episodes], steps: int, device: torch.device, title: str
) -> Arrays:
    """The weights after `steps` steps of AdamW, whose rate falls to 0."""
    weights = {name: torch.tensor(array, device=device, requires_grad=True) for name, array in start.items()}
    optimiser = torch.optim.AdamW(weights.values(), _RATE, betas=(0.9, 0.98), weight_decay=0.02, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min(1, (step + 1) / _WARM_UP) * min(1, 1.5 * (1 - step / steps))
    )
    losses = []
    for step, batch in enumerate(islice(episodes, steps), 1):
        value = loss(weights, batch)
        value.backward()
        if torch.nn.utils.clip_grad_norm_(weights.values(), 0.5).isfinite():
            optimiser.step()
            schedule.step()
            losses.append(value.detach())
        optimiser.zero_grad()
        if losses and step % math.ceil(steps / 5) == 0:
            note(f"{title}: step {step}/{steps}, loss {torch.stack(losses).mean():.3f}")
            losses = []
    return {name: tensor.detach().cpu().numpy() for name, tensor in weights.items()}
