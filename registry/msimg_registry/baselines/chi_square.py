"""The features that Seddiki et al. keep for the SVM and the forest."""

import numpy as np
from sklearn.feature_selection import SelectPercentile, chi2

from msimg_cli.plugins import Problem

PERCENT_KEPT = 20


def chi_square(features: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Each feature's score. The test is for counts, so a feature with negative values is raised to 0."""
    counts = features - np.minimum(features.min(axis=0), 0).astype(np.float64)
    return np.nan_to_num(chi2(counts, targets)[0])


def best_columns(problem: Problem) -> np.ndarray:
    """The best fifth of the columns, in rising order, and at least one."""
    selector = SelectPercentile(chi_square, percentile=PERCENT_KEPT).fit(problem.features, problem.targets)
    columns = selector.get_support(indices=True)
    return columns if len(columns) else np.argmax(selector.scores_, keepdims=True)
