import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from builders.problems import noisy_problem
from msimg_cli.training.auto.discriminant import fit_discriminants, fit_in_one_pass
from msimg_cli.training.auto.distance_discount import Damping


def plain_logits(matrix, targets, penalty, new):
    matrix = matrix.astype(np.float64)
    means = np.array([matrix[targets == target].mean(axis=0) for target in range(targets.max() + 1)])
    scatter = (matrix - means[targets]).T @ (matrix - means[targets])
    precision = np.linalg.inv(scatter + penalty * scatter.trace() / len(matrix) * np.eye(len(scatter)))

    def distances(rows, point):
        return np.einsum("ij,jk,ik->i", rows - point, precision, rows - point)

    center = means.mean(axis=0)
    logits = np.stack([distances(new, center) - distances(new, mean) for mean in means], axis=1) / 2
    return logits / distances(means, center).mean()


@given(st.integers(2, 6), st.integers(3, 12), st.integers(2, 90), st.sampled_from([0.01, 0.3, 10]))
def test_both_solutions_are_mahalanobis_distances(n_classes, per_class, width, penalty):
    problem, new = noisy_problem(n_classes, per_class, width)
    [head] = fit_discriminants(problem.features, problem.targets, [penalty])
    expected = plain_logits(problem.features, problem.targets, penalty, new)
    np.testing.assert_allclose(head.logits(new), expected, atol=3e-3, rtol=3e-3)


def test_one_pass_gives_the_same_model_from_wrong_means_far_from_zero():
    problem, new = noisy_problem(per_class=50, width=20)
    matrix, targets = problem.features + 100, problem.targets
    blocks = ((matrix[start : start + 32], targets[start : start + 32]) for start in range(0, 150, 32))
    head = fit_in_one_pass(blocks, matrix[[0, 50, 100]], 0.3)
    np.testing.assert_allclose(
        head.logits(new + 100), plain_logits(matrix, targets, 0.3, new + 100), atol=1e-3
    )


def test_single_samples_are_told_apart_by_the_nearest():
    matrix = np.array([[0, 1, 5], [1, 0, 5]], np.float32)
    [head] = fit_discriminants(matrix, np.arange(2), [0.1])
    np.testing.assert_allclose(head.logits(matrix), [[0.5, -1.5], [-1.5, 0.5]], atol=1e-5)


def test_damping_grows_with_the_distance_to_the_nearest_class():
    damping = Damping.fit(np.array([[-4, 0], [-2, 0], [2, 0], [4, 0]], np.float32), np.array([0, 0, 1, 1]))
    assert damping.variance == [2]
    np.testing.assert_allclose(damping.divisors(np.array([[3, 0], [-2, 1], [3, 4]])), [[0.5], [1], [4.5]])
