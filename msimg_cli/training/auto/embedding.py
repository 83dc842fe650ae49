"""The space in which the discriminant works: features limited softly, perhaps with a kernel beside them."""

from dataclasses import dataclass, replace

import numpy as np

from msimg_cli.system.algebra import floored, principal_axes
from msimg_cli.system.arrays import Arrays
from msimg_cli.training.graphs import GraphBuilder

SOFT_LIMIT = 2  # standard deviations
_COMPONENTS, _WAVES = 16, 512


@dataclass(frozen=True)
class FourierFeatures:
    """Random waves over the leading principal components: a Gaussian kernel that stores no sample."""

    components: np.ndarray  # (features, components)
    frequencies: np.ndarray  # (components, waves)
    phases: np.ndarray
    amplitude: np.ndarray

    @classmethod
    def fit(cls, matrix: np.ndarray, seed: int) -> "FourierFeatures":
        random, (squares, axes) = (
            np.random.default_rng(seed),
            principal_axes(matrix, _COMPONENTS, exact=False),
        )
        components = axes if len(squares) else np.zeros((matrix.shape[1], 1), np.float32)
        spread = np.float32(np.sqrt(squares.sum() / len(matrix)) or 1)
        frequencies = random.standard_normal((components.shape[1], _WAVES), np.float32) / spread
        phases = random.uniform(0, 2 * np.pi, _WAVES).astype(np.float32)
        # Together they have four times the variance of the features that they stand beside.
        amplitude = 2 * np.sqrt(2 * matrix.var(axis=0).sum() / _WAVES)
        return cls(components, frequencies, phases, np.array([amplitude], np.float32))

    def beside(self, matrix: np.ndarray) -> np.ndarray:
        angles = matrix @ self.components @ self.frequencies + self.phases
        return np.hstack([matrix, np.cos(angles) * self.amplitude])

    def write(self, node: GraphBuilder, matrix: str) -> str:
        angles = node("Gemm", node("MatMul", matrix, self.components), self.frequencies, self.phases)
        return node("Concat", matrix, node("Mul", node("Cos", angles), self.amplitude), axis=1)


@dataclass(frozen=True)
class Embedding:
    """`width * tanh((x[columns] - center) / width)`. The tanh keeps one wild peak from deciding a sample."""

    columns: np.ndarray
    center: np.ndarray
    width: np.ndarray
    kernel: FourierFeatures | None = None

    @classmethod
    def fit(cls, values: np.ndarray, columns: np.ndarray, variation: np.ndarray) -> "Embedding":
        """`values` are the training samples in `columns`. `variation` holds what was corrected out of them.

        The width leaves room for that, or a sample that cannot be corrected would lie wholly beyond it.
        """
        center = values.mean(axis=0, dtype=np.float64).astype(np.float32)
        squares = [np.einsum("ij,ij->j", rows, rows) for rows in (values - center, variation)]
        spread = np.sqrt(np.maximum(*squares) / len(values))
        return cls(columns, center, SOFT_LIMIT * floored(spread, 0.1))

    @classmethod
    def restore(cls, arrays: Arrays) -> "Embedding":
        own = [arrays[name] for name in FourierFeatures.__dataclass_fields__ if name in arrays]
        return cls(
            arrays["columns"], arrays["center"], arrays["width"], FourierFeatures(*own) if own else None
        )

    def arrays(self) -> Arrays:
        own = {"columns": self.columns, "center": self.center, "width": self.width}
        return own | (vars(self.kernel) if self.kernel else {})

    def narrowed(self, kept: np.ndarray | slice) -> "Embedding":
        return replace(self, columns=self.columns[kept], center=self.center[kept], width=self.width[kept])

    def limited(self, values: np.ndarray) -> np.ndarray:
        """The embedding of samples that are already cut to `columns`."""
        matrix = values - self.center
        matrix /= self.width
        np.tanh(matrix, out=matrix)
        matrix *= self.width
        return self.kernel.beside(matrix) if self.kernel else matrix

    def apply(self, vectors: np.ndarray) -> np.ndarray:
        return self.limited(vectors if vectors.shape[1] == len(self.columns) else vectors[:, self.columns])

    def write(self, node: GraphBuilder, matrix: str, n_inputs: int) -> str:
        if len(self.columns) < n_inputs:  # Gather takes longer than all the rest
            matrix = node("Gather", matrix, self.columns.astype(np.int32), axis=1)
        centered = node("Sub", matrix, self.center)
        limited = node("Mul", node("Tanh", node("Div", centered, self.width)), self.width)
        return self.kernel.write(node, limited) if self.kernel else limited
