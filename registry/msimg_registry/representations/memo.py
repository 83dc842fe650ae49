"""Work on one sample that involves no other sample, and so need not be repeated in each fold."""

from collections.abc import Callable, Hashable

import numpy as np

MOST_BYTES = 256 << 20


class Memo:
    """When full it keeps what it has: folds sweep the samples in order, so evicting would leave no hits."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, np.ndarray] = {}
        self._bytes = 0

    def get(self, key: Hashable, compute: Callable[[], np.ndarray], keep: bool = True) -> np.ndarray:
        found = self._kept.get(key)
        if found is None:
            found = compute()
            if keep and self._bytes + found.nbytes <= MOST_BYTES:
                self._kept[key] = found
                self._bytes += found.nbytes
        return found
