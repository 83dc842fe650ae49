"""The space in which the discriminant works: features made robust, and weighted by their relevance."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from msimg_cli.system.arrays import Arrays
from msimg_cli.training.auto.discriminant import class_means
from msimg_cli.training.auto.relevance import Relevance, floored, screen
from msimg_cli.training.graphs import GraphBuilder

_SOFT_LIMIT = 2  # standard deviations
_LUCK = 0.9  # so much of the last marker's relevance is put down to chance, and taken from every marker's
_COMPONENTS, _WAVES = 16, 512


@dataclass(frozen=True)
class Design:
    markers: int | None = None  # only so many of the most relevant features count
    factors: int = 0  # relevance is judged without so many of the main sources of variation within classes
    curved: bool = False  # no weighting, and boundaries that need not be flat


def _leading_space(matrix: np.ndarray, size: int, random: np.random.Generator) -> np.ndarray:
    """Orthonormal columns that nearly span the first right singular vectors, by subspace iteration."""
    basis = random.standard_normal((matrix.shape[1], min(size, *matrix.shape)), np.float32)
    for _ in range(3):
        basis = np.linalg.qr(matrix.T @ (matrix @ basis))[0]
    return basis


@dataclass(frozen=True)
class Waves:
    """Random Fourier features of the leading principal components: a kernel that stores no sample."""

    components: np.ndarray  # (features, components)
    frequencies: np.ndarray  # (components, waves)
    phases: np.ndarray
    amplitude: np.ndarray

    @classmethod
    def fit(cls, matrix: np.ndarray, random: np.random.Generator) -> "Waves":
        components = _leading_space(matrix, _COMPONENTS, random)
        spread = np.sqrt((matrix @ components).var(axis=0).sum()) or 1
        frequencies = random.standard_normal((components.shape[1], _WAVES), np.float32) / np.float32(spread)
        phases = random.uniform(0, 2 * np.pi, _WAVES).astype(np.float32)
        # Together the waves have four times the variance of the features that they stand beside.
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
    """`gain * tanh((x[columns] - center) / width)`. The tanh keeps one wild peak from deciding a sample."""

    columns: np.ndarray
    center: np.ndarray
    width: np.ndarray
    gain: np.ndarray
    waves: Waves | None = None

    def apply(self, features: Sequence[Any]) -> np.ndarray:
        matrix = np.tanh((_gather(features, self.columns) - self.center) / self.width) * self.gain
        return self.waves.beside(matrix) if self.waves else matrix

    def write(self, node: GraphBuilder, matrix: str) -> str:
        centered = node("Sub", node("Gather", matrix, self.columns.astype(np.int32), axis=1), self.center)
        weighted = node("Mul", node("Tanh", node("Div", centered, self.width)), self.gain)
        return self.waves.write(node, weighted) if self.waves else weighted

    def arrays(self) -> Arrays:
        own = {"columns": self.columns, "mean": self.center, "width": self.width, "gain": self.gain}
        return own | (vars(self.waves) if self.waves else {})


def _gather(features: Sequence[Any], columns: np.ndarray) -> np.ndarray:
    matrix = np.empty((len(features), len(columns)), np.float32)
    for row, feature in zip(matrix, features, strict=True):
        row[:] = feature if len(feature) == len(columns) else feature[columns]
    return matrix


class Embedder:
    """What every design needs to know of one set of training vectors, worked out once."""

    def __init__(self, features: Sequence[Any], targets: np.ndarray, seed: int) -> None:
        self.targets, self._seed = targets, seed
        self._columns = screen(features, targets)
        matrix = _gather(features, self._columns)
        self._center = matrix.mean(axis=0, dtype=np.float64).astype(np.float32)
        matrix -= self._center
        spread = np.sqrt(np.einsum("ij,ij->j", matrix, matrix) / len(matrix))
        self._width = _SOFT_LIMIT * floored(spread, 0.1)
        matrix /= self._width
        self._limited = np.tanh(matrix, out=matrix)
        self._limited *= self._width
        self._relevance = {0: Relevance.of([self._limited], targets)}  # by the factors taken out

    def _relevance_without(self, factors: int) -> Relevance:
        """Batch, dilution and the like move many features together, and hide a weak marker among them."""
        if factors not in self._relevance:
            spread = self._relevance[0].spread
            scaled = self._limited / spread.astype(np.float32)
            residuals = scaled - class_means(scaled, self.targets)[self.targets]
            size = min(factors, min(scaled.shape) // 4)
            basis = _leading_space(residuals, size, np.random.default_rng(self._seed))
            scaled -= np.matmul(scaled @ basis, basis.T, out=residuals)
            rest = Relevance.of([scaled], self.targets)
            self._relevance[factors] = Relevance(rest.ratio, rest.spread * spread)
        return self._relevance[factors]

    def embed(self, design: Design, most: int | None = None) -> tuple[Embedding, np.ndarray]:
        """The embedding, of no more than the `most` relevant features, and the training vectors in it."""
        relevance = self._relevance_without(design.factors)
        count = design.markers or most
        kept = relevance.best(count) if count else slice(None)
        limited, width = self._limited[:, kept], self._width[kept]
        columns, center = self._columns[kept], self._center[kept]
        if design.curved:
            waves = Waves.fit(limited, np.random.default_rng(self._seed))
            return Embedding(columns, center, width, width, waves), waves.beside(limited)
        ratio = relevance.ratio[kept]
        if design.markers and design.markers < len(relevance.ratio):
            ratio = ratio - _LUCK * ratio.min()
        weights = (ratio / relevance.spread[kept]).astype(np.float32)
        return Embedding(columns, center, width, weights * width), limited * weights
