"""The inner search of `--tune`: what scikit-learn's GridSearchCV picks, on folds that respect groups."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from sklearn.feature_selection import SelectPercentile, chi2

from msimg_cli.evaluation.splits import Split, k_folds
from msimg_cli.plugins import Problem
from msimg_cli.system.json_files import Json
from msimg_cli.system.parallel import spread
from msimg_cli.training.baseline import fits_at_once

INNER_FOLDS = 5
PERCENT_KEPT = 20
_MOST_PRECISE_CELLS = 1 << 25
_ROWS_AT_ONCE = 4096


def grid(**axes: Sequence[Any]) -> list[Json]:
    """Every combination, the last axis changing fastest."""
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


def best_candidate(
    problem: Problem, candidates: Sequence[Json], predict: Callable[[Problem, np.ndarray], np.ndarray]
) -> Json | None:
    """The first candidate with the best mean balanced accuracy or, for a number, the least mean RMSE.

    `predict(training, held_out_features)` gives the answers (candidates, samples) of all candidates at
    once, so that they can share work. The result is None if no group can be spared for validation.
    """

    def scores(split: Split) -> np.ndarray:
        kept, held = split
        parts = {name: getattr(problem, name)[kept] for name in ("features", "targets", "groups")}
        answers, truth = predict(replace(problem, **parts), problem.features[held]), problem.targets[held]
        if not problem.n_classes:
            return -np.sqrt(np.mean((answers - truth) ** 2, axis=1))
        return np.mean([(answers[:, truth == one] == one).mean(axis=1) for one in np.unique(truth)], axis=0)

    strata = problem.targets if problem.n_classes else np.zeros(len(problem.targets), np.int64)
    splits = k_folds(strata, problem.groups, INNER_FOLDS, problem.seed)
    if not splits:
        return None
    most = fits_at_once(*problem.features.shape)
    means = np.mean(list(spread(scores, splits, "threads", most=most)), axis=0)
    name = "inner_balanced_accuracy" if problem.n_classes else "inner_rmse"
    return {**candidates[int(np.argmax(means))], name: abs(float(means.max()))}


def best_columns(problem: Problem) -> np.ndarray:
    """The fifth of the columns that ranks best by chi-square, as Seddiki et al. keep; at least one."""
    features: np.ndarray = problem.features.astype(precise_type(problem.features))
    features -= np.minimum(features.min(axis=0), 0)  # the test is for counts
    selector = SelectPercentile(chi2, percentile=PERCENT_KEPT).fit(features, problem.targets)
    columns = selector.get_support(indices=True)
    return columns if len(columns) else np.argmax(np.nan_to_num(selector.scores_), keepdims=True)


def precise_type(features: np.ndarray) -> type:
    """float64, unless a few copies of that would take gigabytes."""
    return np.float64 if features.size <= _MOST_PRECISE_CELLS else np.float32


def row_blocks(matrix: np.ndarray) -> list[np.ndarray]:
    """Views of a few rows each, of which a float64 copy is small."""
    return np.split(matrix, range(_ROWS_AT_ONCE, len(matrix), _ROWS_AT_ONCE))
