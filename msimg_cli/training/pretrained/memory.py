"""What the few-shot learner keeps of each real dataset that it has learnt: which features mattered.

A memory is two arrays among the trunk's weights: `memory.KIND.N.places` and `memory.KIND.N.relevance`.
It holds no sample. The head heeds it as far as the new samples bear it out.
"""

from dataclasses import dataclass

import numpy as np
from xxhash import xxh3_64_intdigest

from msimg_cli.datasets.binning import Binning
from msimg_cli.system.arrays import Arrays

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
        if kind == "spectra":
            return cls(weights, kind, binning.mz_centers[:: round(binning.n_bins / length)][columns])
        names = binning.feature_names or [f"{mz:.4f}" for mz in binning.mz_centers]
        hashes = [xxh3_64_intdigest(names[column].encode()) >> 11 for column in columns]
        return cls(weights, kind, np.array(hashes, np.float64))

    def _names(self) -> list[str]:
        own = (name for name in self.weights if name.startswith(f"memory.{self.kind}."))
        return sorted({name.rpartition(".")[0] for name in own})

    def recalled(self) -> np.ndarray | None:
        """(1, memories, features): log relevance, which is a memory's mean where it knows nothing."""
        rows = []
        for name in self._names():
            places, relevance = self.weights[f"{name}.places"], self.weights[f"{name}.relevance"]
            within = (places[0] <= self.places) & (self.places <= places[-1])
            known = within if self.kind == "spectra" else np.isin(self.places, places)
            if known.any():
                moved = np.array([np.interp(self.places, places, channel) for channel in relevance])
                rows.append(np.where(known, moved, moved[:, known].mean()).ravel())
        return np.array([rows], np.float32) if rows else None

    def with_model(self, coefficients: np.ndarray) -> Arrays:
        """`weights` with one more memory, of a model whose coefficients are (features, classes)."""
        sizes = np.linalg.norm(coefficients, axis=1).reshape(-1, len(self.places))
        relevance, order = np.log(sizes / (sizes.mean() or 1) + _FLOOR), np.argsort(self.places)
        name = f"memory.{self.kind}.{len(self._names())}"
        return self.weights | {f"{name}.places": self.places[order], f"{name}.relevance": relevance[:, order]}
