"""A fitted candidate: pooling, an embedding and a linear head, as one graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from msimg_cli.plugins import State
from msimg_cli.system.algebra import softmax
from msimg_cli.system.json_files import Json
from msimg_cli.training.auto.distance_discount import Damping
from msimg_cli.training.auto.embedding import Embedding
from msimg_cli.training.auto.pooling import Pooling
from msimg_cli.training.graphs import GraphBuilder
from msimg_cli.training.linear import LinearClassifier

_BLOCK = 64  # samples


@dataclass(frozen=True)
class DiscriminantClassifier:
    pooling: Pooling
    embedding: Embedding
    head: LinearClassifier
    damping: Damping
    settings: Json

    def probabilities(self, features: Sequence[Any]) -> np.ndarray:
        logits = []
        for start in range(0, len(features), _BLOCK):
            vectors = [self.pooling.apply(feature) for feature in features[start : start + _BLOCK]]
            matrix = self.embedding.apply(vectors)
            logits.append(self.head.logits(matrix) / self.damping.divisors(matrix))
        return softmax(np.concatenate(logits))

    def to_onnx(self) -> bytes:
        node = GraphBuilder(self.pooling.shape)
        matrix = self.embedding.write(node, self.pooling.write(node))
        logits = node("Div", self.head.write(node, matrix), self.damping.write(node, matrix))
        return node.finish(node("Softmax", logits), len(self.head.bias))

    def state(self) -> State:
        return State(self.settings, self.embedding.arrays() | self.head.state().arrays | vars(self.damping))
