"""A linear model under a softmax."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from msimg_cli.plugins import State
from msimg_cli.system.algebra import softmax
from msimg_cli.system.json_files import Json
from msimg_cli.training.graphs import INPUT, GraphBuilder
from msimg_cli.training.matrices import in_blocks


@dataclass(frozen=True)
class LinearClassifier:
    """`softmax((x - center) @ weights + bias)`.

    Subtracting `center` first keeps float32 exact enough where features lie far from zero.
    """

    weights: np.ndarray  # (features, classes)
    bias: np.ndarray  # (classes,)
    center: np.ndarray  # (features,)
    settings: Json = field(default_factory=lambda: {"name": "linear"})

    def probabilities(self, features: Sequence[Any]) -> np.ndarray:
        return softmax(np.concatenate([self.logits(block) for block in in_blocks(features)]))

    def logits(self, matrix: np.ndarray) -> np.ndarray:
        return (matrix - self.center) @ self.weights + self.bias.astype(np.float64)

    def write(self, node: GraphBuilder, matrix: str) -> str:
        """Add the logits to a graph."""
        return node("Gemm", node("Sub", matrix, self.center), self.weights, self.bias)

    def to_onnx(self) -> bytes:
        node = GraphBuilder(self.center.shape)
        return node.finish(node("Softmax", self.write(node, INPUT)), len(self.bias))

    def state(self) -> State:
        arrays = {"weights": self.weights, "bias": self.bias, "center": self.center}
        return State(self.settings, {name: array.astype(np.float32) for name, array in arrays.items()})
