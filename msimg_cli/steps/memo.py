"""Work on one sample that involves no label and no other sample, and so is done once for all folds."""

from collections.abc import Callable, Hashable, Iterator
from threading import Lock
from typing import Any

import numpy as np

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.run import Run
from msimg_cli.system.array_cache import ArrayCache

MOST_BYTES = 4 << 30  # all but the first 128 MB lie in a temporary file


class Memo:
    """When full it keeps what it has: folds sweep the samples in order, so evicting would leave no hits."""

    def __init__(self) -> None:
        self._arrays, self._lock = ArrayCache(), Lock()
        self._places: dict[Hashable, int] = {}
        self._bytes = 0

    def __contains__(self, key: Hashable) -> bool:
        return key in self._places

    def __getitem__(self, key: Hashable) -> np.ndarray:
        return self._arrays[self._places[key]]

    def put(self, key: Hashable, array: np.ndarray) -> np.ndarray:
        """Keep `array` if there is room, and give it back."""
        with self._lock:
            if key not in self._places and self._bytes + array.nbytes <= MOST_BYTES:
                self._places[key] = self._arrays.append(array)
                self._bytes += array.nbytes
        return array


_of_samples = Memo()


def once(run: Run, function: Callable[..., np.ndarray], *arguments: Any) -> np.ndarray:
    """`function(run, *arguments)`, remembered if the run comes straight from a dataset."""
    if run.origin is None:
        return function(run, *arguments)
    key = run.origin, function, arguments
    return _of_samples[key] if key in _of_samples else _of_samples.put(key, function(run, *arguments))


def each_once(
    dataset: Dataset, function: Callable[..., np.ndarray], *arguments: Any, title: str = ""
) -> Iterator[np.ndarray]:
    """`dataset.each`, remembered for as long as the process runs. The results must not be changed."""
    context = dataset.path, dataset.binning, dataset.step_name, function, arguments
    keys = [(entry.digest, entry.shard, entry.row, context) for entry in dataset.entries]
    is_new = [key not in _of_samples for key in keys]
    computed = dataset.subset(np.flatnonzero(is_new)).each(function, *arguments, title=title)
    for key, new in zip(keys, is_new, strict=True):
        yield _of_samples.put(key, next(computed)) if new else _of_samples[key]
    next(computed, None)  # which ends its progress line
