"""A fitted candidate: pooling, an embedding and a discriminant, in NumPy and as one ONNX graph."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.plugins import State
from msimg_cli.system.algebra import softmax
from msimg_cli.training.auto.discriminant import Design, Discriminant, small_class_bonus
from msimg_cli.training.auto.embedding import Embedding
from msimg_cli.training.auto.pooling import Pooling
from msimg_cli.training.auto.statistics import Statistics
from msimg_cli.training.graphs import GraphBuilder

_BLOCK_CELLS = 1 << 18
_STATISTICS = "counts", "means", "residuals", "rest"


@dataclass(frozen=True)
class Coding:
    """How targets become memberships (see `statistics`). With no classes, the target is a number."""

    n_classes: int
    mean: float = 0.0
    spread: float = 1.0

    @classmethod
    def of(cls, targets: np.ndarray, n_classes: int) -> "Coding":
        return cls(n_classes) if n_classes else cls(0, float(targets.mean()), float(targets.std()) or 1)

    def memberships(self, targets: np.ndarray) -> np.ndarray:
        if self.n_classes:
            return np.eye(self.n_classes)[targets]
        return (1 + np.outer((targets - self.mean) / self.spread, [-1, 1])) / 2

    def deviations(self, scores: np.ndarray) -> np.ndarray:
        """The number less its mean, from the scores of its two classes. The last axis keeps a length of 1."""
        return np.diff(scores) * (self.spread / 2)


def targets_of(dataset: Dataset, classes: Sequence[str]) -> np.ndarray:
    return dataset.targets(classes) if classes else dataset.study.values


@dataclass(frozen=True)
class Tuning:
    """What the inner folds chose and measured."""

    design: Design
    penalty: float
    scale: float = 1.0  # from scores to logits, or to the number
    lost: float = 0.0  # this and the next are for `small_class_bonus`
    usual_noise: float = 1.0


@dataclass(frozen=True)
class DiscriminantClassifier:
    name: str
    pooling: Pooling
    embedding: Embedding
    statistics: Statistics
    coding: Coding
    tuning: Tuning
    noise: np.ndarray  # `noise_of_means`
    on_table: bool = False  # whether each input is one feature of a table

    @cached_property
    def discriminant(self) -> Discriminant:
        return Discriminant.fit(self.statistics, self.tuning.design, [self.tuning.penalty])

    @cached_property
    def _head(self) -> tuple[np.ndarray, np.ndarray]:
        """The weights and the bias that give logits, or the number."""
        weights, bias, tuning = self.discriminant.weights[0], self.discriminant.biases[0, 0], self.tuning
        if self.coding.n_classes:
            bias = bias + small_class_bonus(self.noise, tuning.lost, tuning.usual_noise)
            return tuning.scale * weights, tuning.scale * bias
        weights, bias = map(self.coding.deviations, (tuning.scale * weights, tuning.scale * bias))
        return weights, bias.astype(np.float64) + self.coding.mean

    def probabilities(self, features: Sequence[Any]) -> np.ndarray:
        """(samples, classes), or for a number (samples, 1)."""
        embedding, (weights, bias) = self.embedding.narrowed(self.discriminant.kept), self._head
        outputs, size = [], 1 + _BLOCK_CELLS // int(np.prod(self.pooling.shape))
        for start in range(0, len(features), size):
            matrix = embedding.apply(self.pooling.apply(features[start : start + size]))
            matrix *= self.discriminant.gains
            output = matrix @ weights + bias
            outputs.append(output / self.discriminant.remoteness(matrix) if self.coding.n_classes else output)
        return softmax(np.concatenate(outputs)) if self.coding.n_classes else np.concatenate(outputs)

    def to_onnx(self) -> bytes:
        node, fitted, across = GraphBuilder(self.pooling.shape), self.discriminant, np.array([1])
        matrix = self.embedding.narrowed(fitted.kept).write(
            node, self.pooling.write(node), self.pooling.width
        )
        matrix = node("Mul", matrix, fitted.gains)
        output = node("Gemm", matrix, *self._head)
        if not self.coding.n_classes:
            return node.finish(output, 1)
        to_means = node("Gemm", matrix, -2 * fitted.means.T, (fitted.means**2).sum(axis=1))
        distances = node("Add", node("ReduceMin", to_means, across), node("ReduceSumSquare", matrix, across))
        remoteness = node("Add", node("Div", distances, np.array([2 * fitted.variance])), np.array([0.5]))
        return node.finish(node("Softmax", node("Div", output, remoteness)), self.coding.n_classes)

    def input_weights(self) -> np.ndarray:
        """(embedding's columns, classes): what each adds to the scores, apart from any kernel."""
        weights = np.zeros_like(self.statistics.means.T)
        weights[self.discriminant.kept] = self.discriminant.weights[0] * self.discriminant.gains[:, None]
        return weights[: len(self.embedding.columns)]

    def state(self) -> State:
        """Enough to go on learning from new samples, and no training sample."""
        summary, design = self.statistics.summary(), asdict(self.tuning.design)
        settings = {"name": self.name, "shape": self.pooling.shape, "coding": asdict(self.coding)}
        settings |= {"tuning": asdict(self.tuning) | {"design": design}}
        arrays = self.embedding.arrays() | {name: getattr(summary, name) for name in _STATISTICS}
        if self.on_table:
            shares = np.zeros(self.pooling.shape, np.float32)
            shares[self.embedding.columns] = (self.input_weights() ** 2).sum(axis=1) * self.embedding.width**2
            arrays["feature_shares"] = shares / shares.sum() if shares.any() else shares + 1 / len(shares)
        return State(settings, arrays | {"noise": self.noise})

    @classmethod
    def restore(cls, state: State) -> "DiscriminantClassifier":
        """Nearly the classifier that was stored, as it is solved again from a summary."""
        settings, arrays = state.settings, state.arrays
        return cls(
            settings["name"],
            Pooling(tuple(settings["shape"])),
            Embedding.restore(arrays),
            Statistics(*(arrays[name] for name in _STATISTICS)),
            Coding(**settings["coding"]),
            Tuning(**settings["tuning"] | {"design": Design(**settings["tuning"]["design"])}),
            arrays["noise"],
            "feature_shares" in arrays,
        )
