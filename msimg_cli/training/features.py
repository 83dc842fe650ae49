"""The prepared samples of a dataset, in memory while they are few and in a temporary file beyond that."""

import mmap
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import IO, Any

import numpy as np

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.errors import MsimgError
from msimg_cli.parallel import spread
from msimg_cli.patches.stack import Stack
from msimg_cli.preparation import Preparation

IN_MEMORY_BYTES = 1 << 30
_STACK_ARRAYS = ("counts", "columns", "values")


class _Tensors(Sequence[Any]):
    """A dataset of tensors is already compact on disk."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset

    def __len__(self) -> int:
        return len(self.dataset)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return _Tensors(self.dataset.subset(range(len(self))[index]))
        return self.dataset.load(index)


def _arrays_of(feature: np.ndarray | Stack) -> list[np.ndarray]:
    return [getattr(feature, name) for name in _STACK_ARRAYS] if isinstance(feature, Stack) else [feature]


def _append(file: IO[bytes], array: np.ndarray) -> tuple[tuple[int, ...], np.dtype, int]:
    place = array.shape, array.dtype, file.tell()
    file.write(array.tobytes() + bytes(8 - array.nbytes % 8))
    return place


def keep(features: Iterable[np.ndarray | Stack]) -> list[Any]:
    """Collect `features`; those past the first gigabyte become read-only maps of a temporary file."""
    kept: list[Any] = []
    spilled, size = [], 0
    with tempfile.TemporaryFile() as file:
        for feature in features:
            arrays = _arrays_of(feature)
            size += sum(array.nbytes for array in arrays)
            if size <= IN_MEMORY_BYTES:
                kept.append(feature)
            else:
                none: dict[str, Any] = dict.fromkeys(_STACK_ARRAYS)
                hollow = replace(feature, **none) if isinstance(feature, Stack) else None
                spilled.append((hollow, [_append(file, array) for array in arrays]))
        if spilled:
            file.flush()
            content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            for hollow, places in spilled:
                arrays = [np.ndarray(shape, dtype, content, start) for shape, dtype, start in places]
                named: dict[str, Any] = dict(zip(_STACK_ARRAYS, arrays, strict=False))
                kept.append(replace(hollow, **named) if hollow else arrays[0])
    return kept


def prepare(preparation: Preparation, dataset: Dataset) -> Sequence[Any]:
    """What `preparation` makes of each sample."""
    if dataset.kind == "tensors":
        return _Tensors(dataset)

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

    return keep(spread(transform, range(len(dataset)), "threads" if dataset.kind == "runs" else "none"))


def as_matrix(features: Sequence[Any]) -> np.ndarray:
    """float32 (samples, everything else flattened), for models that learn from all samples at once."""
    matrix = np.empty((len(features), int(np.prod(features[0].shape))), np.float32)
    for row, feature in zip(matrix, features, strict=True):
        row[:] = np.asarray(feature).reshape(-1)
    return matrix
