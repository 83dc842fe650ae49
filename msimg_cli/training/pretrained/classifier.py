"""Fitting the few-shot learner to labelled samples, with NumPy and ONNX Runtime."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from msimg_cli.models.runtime import Graph
from msimg_cli.plugins import State
from msimg_cli.steps.features import picked
from msimg_cli.system.algebra import softmax
from msimg_cli.system.arrays import Arrays
from msimg_cli.training.graphs import INPUT, GraphBuilder
from msimg_cli.training.pretrained.head import Earlier, Scaling, fit_head
from msimg_cli.training.pretrained.trunk import column_scales, encode

MOST_AT_ONCE = 400  # samples; the head's time grows with their square, and pretraining saw no more
_MOST_CELLS, _FEWEST_COLUMNS = 1 << 22, 1 << 13  # samples × columns, of which the head holds some 40 copies
_FEWEST_OF_A_CLASS = 8  # in a part
_SCORED_AT_ONCE = 64
_MOST_DIRECTIONS, _SAMPLES_A_DIRECTION = 24, 3  # so few directions cannot give the samples back


@dataclass(frozen=True)
class Encoder:
    """The trunk, on some `columns` of vectors of `length` signed square roots of intensities."""

    weights: Arrays
    length: int
    columns: np.ndarray
    scales: np.ndarray  # (1, 1, columns)

    @classmethod
    def fit(cls, weights: Arrays, vectors: Sequence[Any]) -> "Encoder":
        """Where all columns would not fit in memory, those with the most signal are kept."""
        length = len(vectors[0])
        most = max(_FEWEST_COLUMNS, _MOST_CELLS // min(len(vectors), MOST_AT_ONCE))
        sizes = np.asarray(sum(np.abs(vector) / len(vectors) for vector in vectors))
        columns = np.sort(np.argsort(-sizes, kind="stable")[:most])
        return cls(weights, length, columns, column_scales(sizes[None, None, columns]))

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        """A copy, such as scikit-learn makes, starts its own ONNX Runtime session."""
        return Encoder, (self.weights, self.length, self.columns, self.scales)

    def write(self, node: GraphBuilder) -> str:
        is_whole = len(self.columns) == self.length
        roots = INPUT if is_whole else node("Gather", INPUT, self.columns, axis=1)
        return encode(node, self.weights, roots, self.scales)

    @cached_property
    def _graph(self) -> Graph:
        node, width = GraphBuilder((self.length,)), len(self.weights["views.bias"]) * len(self.columns)
        return Graph(node.finish(node("Flatten", self.write(node)), width))

    def apply(self, vectors: Sequence[Any]) -> np.ndarray:
        """float32 (1, samples, channels, columns): one study, as the head takes it."""
        return self._graph.run(vectors).astype(np.float32).reshape(1, len(vectors), -1, len(self.columns))


def _parts(targets: np.ndarray) -> Iterator[np.ndarray]:
    """The samples, dealt into parts of about `MOST_AT_ONCE`. A rare class is in every part whole."""
    members = [np.flatnonzero(targets == target) for target in np.unique(targets)]
    count = min(-(-len(targets) // MOST_AT_ONCE), max(map(len, members)))
    for part in range(count):
        yield np.concatenate(
            [
                np.roll(own, -(part * len(own) // count))[: max(-(-len(own) // count), _FEWEST_OF_A_CLASS)]
                for own in members
            ]
        )


@dataclass(frozen=True)
class FewShotClassifier:
    """`softmax(scaling(trunk(x)) @ coefficients + biases)`"""

    encoder: Encoder
    scaling: Scaling
    coefficients: np.ndarray  # (features, classes)
    biases: np.ndarray  # (1, classes)
    stored: Callable[[], State] = State  # gives what lets the model serve as a `--from`

    @classmethod
    def fit(
        cls,
        encoder: Encoder,
        vectors: Sequence[Any],
        targets: np.ndarray,
        groups: np.ndarray,
        earlier: Earlier | None = None,
    ) -> "FewShotClassifier":
        """Every class counts alike. Many samples are fitted in parts, whose models are averaged."""
        one_hot, scaling, heads = np.eye(targets.max() + 1, dtype=np.float32), None, []
        for part in _parts(targets):
            encoded, membership = encoder.apply(picked(vectors, part)), one_hot[targets[part]][None]
            scaling = scaling or Scaling.fit(np, encoder.weights, encoded, membership)
            replicates = len(part) / len(set(zip(groups[part], targets[part], strict=True)))
            heads.append(fit_head(np, encoder.weights, scaling, encoded, membership, replicates, earlier))
        assert scaling
        coefficients, biases = (np.mean(arrays, axis=0)[0] for arrays in zip(*heads, strict=True))
        return cls(encoder, scaling, coefficients, biases)

    def variation(self, vectors: Sequence[Any], targets: np.ndarray) -> np.ndarray:
        """(directions, channels, columns): the trunk's principal components within classes, as deviations."""
        part = next(_parts(targets))
        features = self.scaling.apply(np, self.encoder.apply(picked(vectors, part)))[0]
        for target in np.unique(targets):
            features[targets[part] == target] -= features[targets[part] == target].mean(axis=0)
        freedom = max(1, len(part) - len(self.biases.T))
        count = min(_MOST_DIRECTIONS, freedom // _SAMPLES_A_DIRECTION)
        main = np.linalg.eigh(features @ features.T).eigenvectors.T[::-1][:count]
        return (
            (main @ features).reshape(count, *self.scaling.width.shape[2:])
            * self.scaling.width[0]
            / freedom**0.5
        )

    def probabilities(self, features: Sequence[Any]) -> np.ndarray:
        blocks = (features[at : at + _SCORED_AT_ONCE] for at in range(0, len(features), _SCORED_AT_ONCE))
        scores = [
            self.scaling.apply(np, self.encoder.apply(block))[0] @ self.coefficients for block in blocks
        ]
        return softmax(np.concatenate(scores, dtype=np.float64) + self.biases)

    def to_onnx(self) -> bytes:
        node = GraphBuilder((self.encoder.length,))
        scaled = node(
            "Div", node("Sub", self.encoder.write(node), self.scaling.center[0]), self.scaling.width[0]
        )
        logits = node("Gemm", node("Flatten", node("Tanh", scaled)), self.coefficients, self.biases)
        return node.finish(node("Softmax", logits), self.biases.shape[1])

    def state(self) -> State:
        return self.stored()
