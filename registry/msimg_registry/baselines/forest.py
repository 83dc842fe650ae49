"""A random forest: with scikit-learn's defaults, or tuned as in Seddiki et al."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from msimg_cli.plugins import Problem, State
from msimg_cli.system.json_files import Json
from msimg_cli.system.parallel import job_count
from msimg_cli.training.graphs import INPUT, GraphBuilder
from msimg_cli.training.matrices import as_matrix
from msimg_registry.baselines.search import best_candidate, best_columns, grid

DEPTHS, FRACTIONS, SIZES = (10, 50, None), (0.5, 0.7, 0.9), (10, 30, 50, 70, 90)


@dataclass(frozen=True)
class Forest:
    """The share of the trees' votes, with one more vote split evenly so that no class is ever impossible."""

    model: RandomForestClassifier
    columns: np.ndarray  # those of the input that it was fitted on
    width: int  # of the input
    settings: Json

    def probabilities(self, features: Sequence[Any]) -> np.ndarray:
        votes = len(self.model) * self.model.predict_proba(as_matrix(features)[:, self.columns])
        return (votes + 1 / self.model.n_classes_) / (len(self.model) + 1)

    def to_onnx(self) -> bytes:
        """A node for each tree: one for them all takes gigabytes to write and load if the trees are large."""
        node, n_classes = GraphBuilder((self.width,)), int(self.model.n_classes_)
        votes = [
            node("TreeEnsembleRegressor", INPUT, domain="ai.onnx.ml", n_targets=n_classes, **attributes)
            for attributes in map(self._attributes, self.model)
        ]
        # Whole votes are summed before any division, so that a tie stays a tie in float32.
        total = node("Add", node("Sum", *votes), np.array(1 / n_classes))
        return node.finish(node("Div", total, np.array(len(self.model) + 1.0)), n_classes)

    def _attributes(self, estimator: DecisionTreeClassifier) -> dict[str, list[Any]]:
        tree = estimator.tree_
        is_leaf, rounded = tree.children_left < 0, tree.threshold.astype(np.float32)
        leaves, classes = np.nonzero(tree.value[:, 0] * is_leaf[:, None])
        arrays = {
            "nodes_treeids": np.zeros(tree.node_count, int),
            "nodes_nodeids": np.arange(tree.node_count),
            "nodes_modes": np.where(is_leaf, "LEAF", "BRANCH_LEQ"),
            "nodes_featureids": self.columns[np.maximum(tree.feature, 0)],
            # Rounded down, or a threshold could land on the float32 value that it was placed below.
            "nodes_values": np.where(rounded > tree.threshold, np.nextafter(rounded, -np.inf), rounded),
            "nodes_truenodeids": np.maximum(tree.children_left, 0),
            "nodes_falsenodeids": np.maximum(tree.children_right, 0),
            "target_treeids": np.zeros_like(leaves),
            "target_nodeids": leaves,
            "target_ids": classes,
            "target_weights": tree.value[leaves, 0, classes],
        }
        return {name: array.tolist() for name, array in arrays.items()}

    def state(self) -> State:
        return State(self.settings)


def _predict_grid(training: Problem, held: np.ndarray) -> np.ndarray:
    """Three forests stand for the 45 candidates.

    With one seed, a smaller forest is the first trees of a larger one, and a limit on depth changes only
    the trees that reach it.
    """
    columns, targets = best_columns(training), training.targets
    rows, held = np.asfortranarray(training.features[:, columns]), np.ascontiguousarray(held[:, columns])
    predicted = np.empty((len(DEPTHS), len(FRACTIONS), len(SIZES), len(held)), np.int64)
    for column, fraction in enumerate(FRACTIONS):
        forest = RandomForestClassifier(max(SIZES), max_features=fraction, random_state=training.seed)
        forest.fit(rows, targets)
        votes = np.zeros((len(DEPTHS), len(held), training.n_classes))
        for size, (tree, drawn) in enumerate(zip(forest, forest.estimators_samples_, strict=True), 1):
            for row, depth in enumerate(DEPTHS):
                limited = tree
                if depth and tree.get_depth() >= depth:
                    limited = DecisionTreeClassifier(
                        max_depth=depth, max_features=fraction, random_state=tree.random_state
                    ).fit(rows, targets, np.bincount(drawn, minlength=len(rows)), check_input=False)
                votes[row] += limited.predict_proba(held, check_input=False)
            if size in SIZES:
                predicted[:, column, SIZES.index(size)] = np.argmax(votes / size, axis=2)
    return predicted.reshape(-1, len(held))


def fit(problem: Problem, tune: bool) -> Forest:
    candidates = grid(max_depth=DEPTHS, max_features=FRACTIONS, n_estimators=SIZES)
    chosen = best_candidate(problem, candidates, _predict_grid) if tune else None
    width = problem.features.shape[1]
    columns = best_columns(problem) if chosen else np.arange(width)
    parameters = {name: chosen[name] for name in candidates[0]} if chosen else {}
    model = RandomForestClassifier(**parameters, random_state=problem.seed, n_jobs=job_count())
    model.fit(problem.features[:, columns] if chosen else problem.features, problem.targets)
    model.set_params(n_jobs=1)  # threads would add the votes up in any order
    return Forest(model, columns, width, {"name": "rf", **(chosen or {"n_estimators": len(model)})})
