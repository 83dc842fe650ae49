"""A fitted forest as flat arrays: its votes, as probabilities and as an ONNX graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from msimg_cli.plugins import State
from msimg_cli.system.json_files import Json
from msimg_cli.training.graphs import INPUT, GraphBuilder


def _float32_below(thresholds: np.ndarray) -> np.ndarray:
    """Rounding to nearest could lift a threshold onto the float32 value that it was placed below."""
    nearest = thresholds.astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)


@dataclass(frozen=True)
class VotingTrees:
    """The share of the votes, with one more vote split evenly so that no class is ever impossible."""

    width: int  # of the input
    roots: np.ndarray  # the first node of each tree
    columns: np.ndarray  # each node's column of the input
    thresholds: np.ndarray  # float32; a value above it goes to the second child
    children: np.ndarray  # (nodes, 2); a leaf is its own child
    votes: np.ndarray  # float32 (nodes, classes)
    settings: Json

    @classmethod
    def of(
        cls, forest: RandomForestClassifier, columns: np.ndarray, width: int, settings: Json
    ) -> "VotingTrees":
        """From a forest that was fitted on `columns` of the input."""
        trees = [estimator.tree_ for estimator in forest]

        def joined(name: str) -> np.ndarray:
            return np.concatenate([getattr(tree, name) for tree in trees])

        sizes = [tree.node_count for tree in trees]
        roots = np.cumsum(sizes) - sizes
        children = np.stack([joined("children_left"), joined("children_right")], axis=1)
        own, root = np.arange(len(children))[:, None], np.repeat(roots, sizes)[:, None]
        return cls(
            width,
            roots,
            columns[np.maximum(joined("feature"), 0)],
            _float32_below(joined("threshold")),
            np.where(children < 0, own, children + root),
            joined("value")[:, 0].astype(np.float32),
            settings,
        )

    def _tally(self, row: np.ndarray) -> np.ndarray:
        nodes = self.roots
        while True:
            above = row[self.columns[nodes]] > self.thresholds[nodes]
            nodes, parents = self.children[nodes, above.view(np.uint8)], nodes
            if (nodes == parents).all():
                return self.votes[nodes].sum(axis=0, dtype=np.float64)

    def probabilities(self, features: Sequence[Any]) -> np.ndarray:
        tallies = np.array([self._tally(np.asarray(feature, np.float32)) for feature in features])
        return (tallies + 1 / self.votes.shape[1]) / (len(self.roots) + 1)

    def to_onnx(self) -> bytes:
        n_nodes, n_classes = self.votes.shape
        tree = np.searchsorted(self.roots, np.arange(n_nodes), "right") - 1
        number = np.arange(n_nodes) - self.roots[tree]
        is_leaf = self.children[:, 0] == np.arange(n_nodes)
        leaves, classes = np.nonzero(self.votes * is_leaf[:, None])
        arrays = {
            "nodes_treeids": tree,
            "nodes_nodeids": number,
            "nodes_modes": np.where(is_leaf, "LEAF", "BRANCH_LEQ"),
            "nodes_featureids": self.columns,
            "nodes_values": self.thresholds,
            "nodes_truenodeids": np.where(is_leaf, 0, number[self.children[:, 0]]),
            "nodes_falsenodeids": np.where(is_leaf, 0, number[self.children[:, 1]]),
            "target_treeids": tree[leaves],
            "target_nodeids": number[leaves],
            "target_ids": classes,
            "target_weights": self.votes[leaves, classes],
        }
        node = GraphBuilder((self.width,))
        lists = {name: array.tolist() for name, array in arrays.items()}
        # Whole votes are summed before any division, so that a tie stays a tie in float32.
        tallies = node("TreeEnsembleRegressor", INPUT, domain="ai.onnx.ml", n_targets=n_classes, **lists)
        shares = node("Div", node("Add", tallies, np.array(1 / n_classes)), np.array(len(self.roots) + 1.0))
        return node.finish(shares, n_classes)

    def state(self) -> State:
        names = ("roots", "columns", "thresholds", "children", "votes")
        return State(self.settings, {name: getattr(self, name) for name in names})
