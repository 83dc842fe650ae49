"""What the few-shot learner keeps of each real dataset that it has learnt.

A memory is three arrays among the trunk's weights, `memory.KIND.N.` followed by `places`, `relevance` (which
features told the classes apart) and `variation` (the main ways in which samples of one class differed).
"""

from dataclasses import dataclass

import numpy as np
from xxhash import xxh3_64_intdigest

from msimg_cli.datasets.binning import Binning
from msimg_cli.system.arrays import Arrays
from msimg_cli.training.pretrained.head import Earlier

_FLOOR = 0.3  # of the mean coefficient: a feature that was of no use before may be of some now


@dataclass(frozen=True)
class Memory:
    """The memories among `weights`, as they apply to the columns of one dataset."""

    weights: Arrays
    kind: str
    places: np.ndarray  # of the columns: the m/z in a spectrum, a hash of the name in a table

    @classmethod
    def of(cls, weights: Arrays, kind: str, binning: Binning, length: int, columns: np.ndarray) -> "Memory":
        """For some `columns` of vectors of `length`, to which spectra have been thinned."""
        columns = columns * 2 ** round(np.log2(binning.n_bins / length))
        if kind == "spectra":
            return cls(weights, kind, binning.mz_centers[columns])
        names = binning.feature_names or [f"{mz:.4f}" for mz in binning.mz_centers]
        hashes = [xxh3_64_intdigest(names[column].encode()) >> 11 for column in columns]  # exact as floats
        return cls(weights, kind, np.array(hashes, np.float64))

    def _names(self) -> list[str]:
        own = (name for name in self.weights if name.startswith(f"memory.{self.kind}."))
        return sorted({name.rpartition(".")[0] for name in own})

    def _moved(self, name: str, array: str) -> np.ndarray:
        """One array of a memory, on these columns. It is NaN where the earlier dataset had none."""
        places = self.weights[f"{name}.places"]
        *others, _ = (stored := self.weights[f"{name}.{array}"]).shape
        rows = [
            np.interp(self.places, places, row, np.nan, np.nan) for row in stored.reshape(-1, len(places))
        ]
        moved = np.reshape(rows, (*others, len(self.places)))
        return np.where(self.kind == "spectra" or np.isin(self.places, places), moved, np.nan).astype(
            np.float32
        )

    def recalled(self) -> Earlier | None:
        """None if no earlier dataset shares a column with this one."""
        relevances, variations = [], []
        for name in self._names():
            relevance = self._moved(name, "relevance").ravel()
            if not np.isnan(relevance).all():
                relevances.append(np.nan_to_num(relevance, nan=np.nanmean(relevance)))
                variations.append(np.nan_to_num(self._moved(name, "variation")))
        return Earlier(np.stack(relevances)[None], np.concatenate(variations)[None]) if relevances else None

    def with_dataset(self, coefficients: np.ndarray, variation: np.ndarray) -> Arrays:
        """`weights` with one more memory, from a classifier's `coefficients` and its `variation`."""
        sizes = np.linalg.norm(coefficients, axis=1).reshape(-1, len(self.places))
        memory = {
            "places": self.places,
            "relevance": np.log(sizes / (sizes.mean() or 1) + _FLOOR).astype(np.float16),
            "variation": variation.astype(np.float16),
        }
        name, order = f"memory.{self.kind}.{len(self._names())}", np.argsort(self.places)
        return self.weights | {f"{name}.{key}": array.take(order, -1) for key, array in memory.items()}
