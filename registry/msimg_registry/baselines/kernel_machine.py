"""A fitted SVM: its one-against-one votes, as probabilities and as an ONNX graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import TensorProto

from msimg_cli.plugins import State
from msimg_cli.system.algebra import softmax, squared_distances
from msimg_cli.system.json_files import Json
from msimg_cli.training.graphs import INPUT, GraphBuilder
from msimg_cli.training.matrices import as_matrix

_BLOCK = 512  # samples scored at once
_LEAD = 1e-3  # the least by which the winner's logit is ahead
_NO_DUEL = 1e30  # a class's margin against itself


@dataclass(frozen=True)
class KernelMachine:
    """A class's logit is its margin in its hardest duel, and the class with the most votes is put first.

    A class that wins every duel is first already. Where none does, the best two come out nearly equal.
    Unlike Platt's pairwise probabilities, these never contradict the SVM's decision and need no inner split.
    The numbers are float32, as the graph stores them.
    """

    width: int  # of the input
    columns: np.ndarray  # those of the input that are used
    vectors: np.ndarray  # (support vectors, columns), class by class
    ends: np.ndarray  # where each class's support vectors end
    coefficients: np.ndarray  # (support vectors, classes): the weight for its own class against each other
    intercepts: np.ndarray  # (classes, classes), antisymmetric
    gamma: np.ndarray  # one number
    settings: Json

    @property
    def _spans(self) -> list[tuple[int, int]]:
        return list(zip([0, *self.ends[:-1]], self.ends, strict=True))

    @property
    def _offsets(self) -> np.ndarray:
        return self.intercepts + _NO_DUEL * np.eye(len(self.ends))

    def _logits(self, rows: np.ndarray) -> np.ndarray:
        kernel = np.exp(-self.gamma * squared_distances(rows[:, self.columns], self.vectors))
        pulls = np.stack([kernel[:, a:b] @ self.coefficients[a:b] for a, b in self._spans], axis=1)
        margins = pulls - pulls.transpose(0, 2, 1) + self._offsets
        hardest, winner = margins.min(axis=2), np.argmax((margins > 0).sum(axis=2), axis=1)
        hardest[np.arange(len(rows)), winner] = hardest.max(axis=1) + _LEAD
        return hardest

    def probabilities(self, features: Sequence[Any]) -> np.ndarray:
        blocks = (as_matrix(features[start : start + _BLOCK]) for start in range(0, len(features), _BLOCK))
        return softmax(np.concatenate([self._logits(block) for block in blocks]))

    def to_onnx(self) -> bytes:
        """In float64: distances are small differences of large sums, and a vote turns on a sign."""
        node, n_classes = GraphBuilder((self.width,)), len(self.ends)
        one, two = np.array([1]), np.array([2])

        def wide(values: str | np.ndarray) -> str:
            return node("Cast", values, to=TensorProto.DOUBLE)

        rows, vectors = wide(node("Gather", INPUT, self.columns, axis=1)), wide(self.vectors.T)
        products = node("MatMul", rows, vectors)
        squares = node("Add", node("ReduceSumSquare", rows, one), node("ReduceSumSquare", vectors, 0 * one))
        distances = node("Sub", squares, node("Add", products, products))
        kernel = node("Unsqueeze", node("Exp", node("Mul", distances, wide(-self.gamma))), one)
        of_class = [
            node("MatMul", node("Slice", kernel, a * one, b * one, two), wide(self.coefficients[a:b]))
            for a, b in self._spans
        ]
        pulls = node("Concat", *of_class, axis=1)
        margins = node("Sub", pulls, node("Transpose", pulls, perm=[0, 2, 1]))
        margins = node("Add", margins, wide(self._offsets))
        hardest = node("Cast", node("ReduceMin", margins, two, keepdims=0), to=TensorProto.FLOAT)
        wins = node("Cast", node("Greater", margins, wide(np.zeros(1))), to=TensorProto.FLOAT)
        winner = node("ArgMax", node("ReduceSum", wins, two, keepdims=0), axis=1)
        first = node("Add", node("ReduceMax", hardest, one), np.array(_LEAD))
        logits = node("Where", node("Equal", winner, np.arange(n_classes)), first, hardest)
        return node.finish(node("Softmax", logits), n_classes)

    def state(self) -> State:
        names = ("columns", "vectors", "ends", "coefficients", "intercepts", "gamma")
        return State(self.settings, {name: getattr(self, name) for name in names})
