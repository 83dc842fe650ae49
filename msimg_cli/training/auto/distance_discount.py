"""Less confidence in a sample that lies far from every class, as Student's distribution would give."""

from dataclasses import dataclass

import numpy as np

from msimg_cli.training.auto.discriminant import class_means
from msimg_cli.training.graphs import GraphBuilder


@dataclass(frozen=True)
class Damping:
    """Logits are divided by (1 + d) / 2, for a squared distance d to the nearest class that is 1 on average.

    Without it, a few failed spectra that are wrong by a wide margin make calibration doubt the good ones.
    """

    means: np.ndarray  # (classes, features)
    variance: np.ndarray  # one value: the total within classes

    @classmethod
    def fit(cls, matrix: np.ndarray, targets: np.ndarray) -> "Damping":
        means = class_means(matrix, targets)
        lengths = np.einsum("ij,ij->i", means, means).astype(np.float64)
        scatter = np.einsum("ij,ij->i", matrix, matrix).sum(dtype=np.float64) - np.bincount(targets) @ lengths
        # Distances much below the length of a mean would be lost to rounding.
        variance = max(scatter / max(1, len(matrix) - len(means)), lengths.max() / 100) or 1
        return cls(means, np.array([variance], np.float32))

    def divisors(self, matrix: np.ndarray) -> np.ndarray:
        """(samples, 1)"""
        nearest = ((self.means**2).sum(axis=1) - 2 * (matrix @ self.means.T)).min(axis=1)
        return (0.5 + (nearest + (matrix**2).sum(axis=1)) / (2 * self.variance))[:, None]

    def write(self, node: GraphBuilder, matrix: str) -> str:
        across = np.array([1])
        nearest = node(
            "ReduceMin", node("Gemm", matrix, -2 * self.means.T, (self.means**2).sum(axis=1)), across
        )
        distances = node("Add", nearest, node("ReduceSumSquare", matrix, across))
        return node("Add", node("Div", distances, 2 * self.variance), np.array([0.5]))
