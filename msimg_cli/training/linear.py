"""A linear model under a softmax."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from msimg_cli.plugins import State
from msimg_cli.storage import Json
from msimg_cli.training.features import as_matrix
from msimg_cli.training.graphs import INPUT, GraphBuilder

_BLOCK_CELLS = 1 << 22


def softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


@dataclass(frozen=True)
class LinearClassifier:
    """`softmax((x - center) @ weights + bias)` of the flattened input.

    Subtracting `center` first keeps float32 exact enough where features lie far from zero.
    """

    weights: np.ndarray  # (features, classes)
    bias: np.ndarray  # (classes,)
    center: np.ndarray  # (features,)
    settings: Json = field(default_factory=lambda: {"name": "linear"})
    shape: tuple[int, ...] = ()  # of one input, if it is not a vector

    def probabilities(self, features: Sequence[Any]) -> np.ndarray:
        step = max(1, _BLOCK_CELLS // len(self.center))
        blocks = (as_matrix(features[start : start + step]) for start in range(0, len(features), step))
        return softmax(np.concatenate([(x - self.center) @ self.weights for x in blocks]) + self.bias)

    def to_onnx(self) -> bytes:
        node = GraphBuilder(self.shape or self.center.shape)
        logits = node("Gemm", node("Sub", node("Flatten", INPUT), self.center), self.weights, self.bias)
        return node.finish(node("Softmax", logits), len(self.bias))

    def state(self) -> State:
        arrays = {"weights": self.weights, "bias": self.bias, "center": self.center}
        return State(self.settings, {name: array.astype(np.float32) for name, array in arrays.items()})
