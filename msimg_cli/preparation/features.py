"""The prepared samples of a dataset, in memory while they are few and in a temporary file beyond that."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.stack import Stack
from msimg_cli.errors import MsimgError
from msimg_cli.parallel import spread
from msimg_cli.preparation.fitted import Preparation
from msimg_cli.storage.shelf import Shelf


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
    shelf = Shelf()

    def put(feature: np.ndarray | Stack) -> int | dict[str, int]:
        if isinstance(feature, Stack):
            return {name: shelf.append(array) for name, array in feature.to_arrays().items()}
        return shelf.append(feature)

    def fetch(key: int | dict[str, int]) -> Any:
        if isinstance(key, dict):
            return Stack.from_arrays({name: shelf[index] for name, index in key.items()})
        return shelf[key]

    return Fetched(fetch, list(map(put, features)))


def prepare(preparation: Preparation, dataset: Dataset) -> Sequence[Any]:
    """What `preparation` makes of each sample. A dataset of tensors is already compact on disk."""
    if dataset.kind == "tensors":
        return Fetched(dataset.load, range(len(dataset)))
    return keep(each_prepared(preparation, dataset))


def each_prepared(preparation: Preparation, dataset: Dataset) -> Iterator[Any]:
    def transform(index: int) -> np.ndarray | Stack:
        sample = dataset.load(index)
        try:
            feature = preparation.transform(sample)
        except MsimgError as refusal:
            raise MsimgError(f"{dataset.ids[index]}: {refusal}") from None
        if not isinstance(feature, Stack) and not np.isfinite(feature).all():
            raise MsimgError(
                f"{dataset.ids[index]}: representation {preparation.name!r} gave NaN or infinity"
            )
        return feature

    return spread(transform, range(len(dataset)), "threads" if dataset.kind == "runs" else "none")
