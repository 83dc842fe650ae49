"""The prepared samples of a dataset, in memory while they are few and in a temporary file beyond that."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.stack import Stack
from msimg_cli.steps.chain import REPRESENTED, Preparation
from msimg_cli.system.array_cache import ArrayCache
from msimg_cli.system.errors import MsimgError
from msimg_cli.system.parallel import spread


@dataclass(frozen=True)
class Fetched(Sequence[Any]):
    """`fetch(key)` for each key, called only when the item is asked for."""

    fetch: Callable[[Any], Any]
    keys: Sequence[Any]

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, index: Any) -> Any:
        chosen = self.keys[index]
        return Fetched(self.fetch, chosen) if isinstance(index, slice) else self.fetch(chosen)

    def __iter__(self) -> Iterator[Any]:
        return map(self.fetch, self.keys)


def picked(features: Sequence[Any], positions: np.ndarray) -> Sequence[Any]:
    return Fetched(features.__getitem__, positions.tolist())


def keep(features: Iterable[np.ndarray | Stack]) -> Sequence[Any]:
    cache = ArrayCache()

    def put(feature: np.ndarray | Stack) -> int | dict[str, int]:
        if isinstance(feature, Stack):
            return {name: cache.append(array) for name, array in feature.to_arrays().items()}
        return cache.append(feature)

    def fetch(key: int | dict[str, int]) -> Any:
        if isinstance(key, dict):
            return Stack.from_arrays({name: cache[index] for name, index in key.items()})
        return cache[key]

    return Fetched(fetch, list(map(put, features)))


def prepare(preparation: Preparation, dataset: Dataset) -> Sequence[Any]:
    """What `preparation` makes of each sample. A dataset of tensors is already compact on disk."""
    if dataset.kind == "tensors":
        return Fetched(dataset.load, range(len(dataset)))
    return keep(each_prepared(preparation, dataset))


def each_prepared(preparation: Preparation, dataset: Dataset) -> Iterator[Any]:
    return chain.from_iterable(prepared_blocks(preparation, dataset))


def prepared_blocks(preparation: Preparation, dataset: Dataset) -> Iterator[Any]:
    """The model's inputs, a block at a time: a (samples, features) array where they are vectors."""
    preparation = preparation.for_dataset(dataset)
    if preparation.takes_datasets(dataset):
        return (
            preparation.transform_block(one, start=REPRESENTED) for one in preparation.represented(dataset)
        )

    def transform(part: slice) -> Any:
        block = dataset.block(part)
        try:
            features = preparation.transform_block(block)
        except MsimgError as refusal:
            if len(block) > 1:  # find the sample, so as to name it
                for index in range(part.start, part.start + len(block)):
                    transform(slice(index, index + 1))
            raise MsimgError(f"{dataset.ids[part.start]}: {refusal}") from None
        if not isinstance(features[0], Stack):
            finite = np.isfinite(features).reshape(len(block), -1).all(axis=1)
            if not finite.all():
                name = dataset.ids[part.start + int(finite.argmin())]
                raise MsimgError(f"{name}: representation {preparation.name!r} gave NaN or infinity")
        return features

    return spread(transform, dataset.block_slices(), "threads" if dataset.kind == "runs" else "none")
