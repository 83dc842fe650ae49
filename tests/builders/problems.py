"""Small simulated problems for classifiers."""

import numpy as np

from msimg_cli.plugins import Problem


def noisy_problem(n_classes=3, per_class=20, width=60, effect=0.5, seed=0):
    """Classes that overlap, in groups of two, with features that lie near 0 to 1; and new samples."""
    rng = np.random.default_rng(seed)
    targets = np.repeat(np.arange(n_classes), per_class)
    means = effect * rng.normal(size=(n_classes, width))
    features, new = (0.5 + 0.2 * (means[targets] + rng.normal(size=(2, len(targets), width)))).astype("f4")
    groups = targets * per_class + np.arange(len(targets)) % per_class // 2
    return Problem(features, targets, groups, n_classes, seed), new


def number_problem(width=60):
    """A number that the first features tell, with noise; and new samples."""
    problem, new = noisy_problem(width=width)
    values = problem.features[:, :4].sum(axis=1) + np.random.default_rng(1).normal(0, 0.2, len(new))
    return Problem(problem.features, values, problem.groups, 0, 0), new
