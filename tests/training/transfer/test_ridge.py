import numpy as np
import pytest
from sklearn.linear_model import Ridge

from builders.problems import noisy_problem
from msimg_cli.models.runtime import Graph
from msimg_cli.plugins import Problem
from msimg_cli.training.losses import balanced_weights
from msimg_cli.training.transfer.ridge import fit_ridge


@pytest.mark.parametrize(("width", "group_size"), [(60, 2), (8, 3), (3, 7)])
def test_the_closed_form_equals_refitting_without_each_group(width, group_size):
    problem, new = noisy_problem(width=width)
    matrix, targets = problem.features[9:].astype(np.float64), problem.targets[9:]
    groups, weights, wanted = (
        np.arange(51) // group_size,
        balanced_weights(targets),
        np.eye(3)[targets] - 1 / 3,
    )
    ridge = fit_ridge(Problem(matrix, targets, groups, 3, 0))

    def plain(kept):
        return Ridge(ridge.classifier.settings["penalty"]).fit(matrix[kept], wanted[kept], weights[kept])

    whole = plain(slice(None)).predict(new)
    scale = np.linalg.norm(ridge.classifier.logits(new)) / np.linalg.norm(whole)
    np.testing.assert_allclose(ridge.classifier.logits(new) / scale, whole, atol=1e-6)
    for own in (groups == group for group in np.unique(groups)):
        tilt = np.average(wanted[~own], axis=0, weights=weights[~own])
        np.testing.assert_allclose(
            ridge.held_out[own] / scale, plain(~own).predict(matrix[own]) - tilt, atol=1e-6
        )


def test_the_graph_agrees_where_features_lie_far_from_zero():
    problem, new = noisy_problem()
    linear = fit_ridge(Problem(problem.features + 300, problem.targets, problem.groups, 3, 0)).classifier
    np.testing.assert_allclose(
        Graph(linear.to_onnx()).run(new + 300), linear.probabilities(new + 300), atol=1e-3
    )


def test_features_that_never_vary_give_even_odds():
    ridge = fit_ridge(Problem(np.ones((6, 4), np.float32), np.arange(6) % 2, np.arange(6), 2, 0))
    np.testing.assert_allclose(ridge.classifier.probabilities(np.ones((1, 4))), [[0.5, 0.5]])
