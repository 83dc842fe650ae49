"""The features that Seddiki et al. keep for the SVM and the forest."""

from functools import reduce

import numpy as np
from sklearn.feature_selection import SelectPercentile

from msimg_cli.plugins import Problem
from msimg_cli.training.matrices import class_sums, in_blocks

PERCENT_KEPT = 20


def chi_square(features: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Each feature's score. The test is for counts, so a feature with negative values is raised to 0."""
    lowest = reduce(np.minimum, (block.min(axis=0) for _, block in in_blocks(features)), np.zeros(()))
    sizes = np.bincount(targets)[:, None]
    observed = class_sums(features, targets) - sizes * lowest
    expected = sizes / len(targets) * observed.sum(axis=0)
    return ((observed - expected) ** 2 / np.where(expected > 0, expected, np.inf)).sum(axis=0)


def best_columns(problem: Problem) -> np.ndarray:
    """The best fifth of the columns, in rising order, and at least one."""
    scores = chi_square(problem.features, problem.targets)
    # Given the scores alone, scikit-learn settles the ties without reading the whole matrix.
    selector = SelectPercentile(lambda *_: scores, percentile=PERCENT_KEPT).fit([scores], [0])
    columns = selector.get_support(indices=True)
    return columns if len(columns) else np.argmax(scores, keepdims=True)
