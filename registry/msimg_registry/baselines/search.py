"""The inner search of `--tune`: what scikit-learn's GridSearchCV picks, on folds that respect groups."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from msimg_cli.evaluation.splits import Split, k_folds
from msimg_cli.plugins import Problem
from msimg_cli.system.json_files import Json
from msimg_cli.system.parallel import spread
from msimg_cli.training.baseline import fits_at_once
from msimg_cli.training.matrices import rows_at

INNER_FOLDS = 5


def grid(**axes: Sequence[Any]) -> list[Json]:
    """Every combination, the last axis changing fastest."""
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


def best_candidate(
    problem: Problem, candidates: Sequence[Json], predict: Callable[[Problem, np.ndarray], np.ndarray]
) -> Json | None:
    """The first candidate with the best mean accuracy, which is added to it as `inner_accuracy`.

    `predict(training, held_out_features)` gives the classes (candidates, samples) for all candidates at
    once, so that they can share work. The answer is None if no group can be spared for validation.
    """

    def accuracies(split: Split) -> np.ndarray:
        kept, held = split
        training = replace(
            problem,
            features=rows_at(problem.features, kept),
            targets=problem.targets[kept],
            groups=problem.groups[kept],
        )
        return (predict(training, rows_at(problem.features, held)) == problem.targets[held]).mean(axis=1)

    splits = k_folds(problem.targets, problem.groups, INNER_FOLDS, problem.seed)
    if not splits:
        return None
    most = fits_at_once(*problem.features.shape)
    means = np.mean(list(spread(accuracies, splits, "threads", most=most)), axis=0)
    return {**candidates[int(np.argmax(means))], "inner_accuracy": float(means.max())}
