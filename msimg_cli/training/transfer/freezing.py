"""Freezing a trunk, and computing what its frozen layers make of each sample only once."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.steps.chain import Preparation
from msimg_cli.steps.features import Fetched, prepare
from msimg_cli.system.array_cache import ArrayCache
from msimg_cli.system.errors import MsimgError
from msimg_cli.training.network import Network
from msimg_cli.training.networks.batches import outputs
from msimg_cli.training.networks.settings import Freeze

_SAMPLES_AT_ONCE = 256


class _Rest(Network):
    """The layers that still learn. They take the frozen layers' output as it is."""

    def features(self, batch: Tensor) -> Tensor:
        return self.trunk(batch)


def _in_order(module: nn.Module) -> list[nn.Module]:
    if type(module).forward is nn.Sequential.forward and isinstance(module, nn.Sequential):
        return [layer for child in module for layer in _in_order(child)]
    return [module]


def split(network: Network, cut: int) -> tuple[Network, Network]:
    """The trunk's first `cut` layers, and the rest with the head. Both share their weights with `network`."""
    layers = _in_order(network.trunk)
    rest = _Rest(nn.Sequential(*layers[cut:]), network.head, replace(network.recipe, augment=False))
    rest.trunk_is_frozen = network.trunk_is_frozen
    return Network(nn.Sequential(*layers[:cut]), nn.Identity()).eval(), rest


def freeze(network: Network, extent: Freeze) -> tuple[Network, Network]:
    """Freeze `network`, and give its layers as two networks: those before any that learns, and the rest.

    "all-but-last" leaves the last convolution free, and not the batch norm that follows it.
    """
    network.trunk.requires_grad_(False)
    network.trunk_is_frozen = True
    layers = _in_order(network.trunk)
    cut = len(layers)
    if extent == "all-but-last":
        convolutions = [
            (position, module)
            for position, layer in enumerate(layers)
            for module in layer.modules()
            if isinstance(module, nn.Conv1d | nn.Conv2d)
        ]
        if not convolutions:
            raise MsimgError("this trunk has no convolution to leave free; use --freeze all or none")
        cut, last = convolutions[-1]
        last.requires_grad_(True)
    return split(network, cut)


class FrozenFeatures:
    """The output of frozen layers for each sample. Folds share it while their preparation is equal."""

    def __init__(self) -> None:
        self._key: Hashable = None
        self._cache = ArrayCache()
        self._kept: dict[tuple[str, int], int] = {}  # where in the cache

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """Another process starts with none."""
        return FrozenFeatures, ()

    def of(
        self,
        layers: Callable[[Tensor], Tensor],
        name: Hashable,
        preparation: Preparation,
        device: torch.device,
        dataset: Dataset,
    ) -> Sequence[Any]:
        """`name` is equal only for equal `layers`."""
        key = name, preparation.key, dataset.path, dataset.step_name
        if key != self._key:
            self._key, self._cache, self._kept = key, ArrayCache(), {}
        places = [(entry.shard, entry.row) for entry in dataset.entries]
        new = [index for index, place in enumerate(places) if place not in self._kept]

        for part in dataset.subset(new).in_parts(_SAMPLES_AT_ONCE):
            batches = outputs(layers, prepare(preparation, part), device)
            rows = (row for batch in batches for row in batch.contiguous().cpu().numpy())
            for entry, row in zip(part.entries, rows, strict=True):
                self._kept[entry.shard, entry.row] = self._cache.append(row)
        return Fetched(self._cache.__getitem__, [self._kept[place] for place in places])
