import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from builders.problems import noisy_problem
from msimg_cli.training.auto.classifier import Coding
from msimg_cli.training.auto.discriminant import Design, Discriminant, noise_of_means, small_class_bonus
from msimg_cli.training.auto.statistics import Statistics


def unweighted(matrix, targets, penalty):
    statistics = Statistics.of(np.asarray(matrix, np.float32), np.eye(max(targets) + 1)[targets])
    return Discriminant.fit(statistics, Design("kernel"), [penalty])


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
def test_scores_are_mahalanobis_distances(n_classes, per_class, width, penalty):
    problem, new = noisy_problem(n_classes, per_class, width)
    [scores] = unweighted(problem.features, problem.targets, penalty).scores(new)
    expected = plain_logits(problem.features, problem.targets, penalty, new)
    np.testing.assert_allclose(scores, expected, atol=3e-3, rtol=3e-3)


def test_for_a_number_the_direction_is_that_of_ridge_regression():
    random = np.random.default_rng(0)
    matrix = random.normal(size=(30, 50)).astype(np.float32)
    values = matrix[:, :3].sum(axis=1) + 20
    statistics = Statistics.of(matrix, Coding.of(values, 0).memberships(values))
    [weights] = Discriminant.fit(statistics, Design("kernel"), [0.3]).weights
    centred, ridge = matrix - matrix.mean(axis=0), 0.3 * statistics.squares.sum() / 30
    expected = np.linalg.solve(centred.T @ centred + ridge * np.eye(50), centred.T @ values)
    assert np.corrcoef(weights[:, 1], expected)[0, 1] > 0.9999


def test_single_samples_are_told_apart_by_the_nearest():
    matrix = np.array([[0, 1, 5], [1, 0, 5]], np.float32)
    [scores] = unweighted(matrix, [0, 1], 0.1).scores(matrix)
    np.testing.assert_allclose(scores, [[0.5, -1.5], [-1.5, 0.5]], atol=1e-5)


def test_remoteness_grows_with_the_distance_to_the_nearest_class():
    fitted = unweighted([[-4, 0], [-2, 0], [2, 0], [4, 0]], [0, 0, 1, 1], 0.1)
    assert fitted.variance == pytest.approx(2)
    np.testing.assert_allclose(
        fitted.remoteness(np.array([[3, 0], [-2, 1], [3, 4]])), [[0.5], [1], [4.5]], 1e-5
    )


def test_a_mean_is_as_noisy_as_its_groups_are_few_and_uneven():
    targets, groups = np.array([0, 0, 0, 0, 1, 1, 1, 1, 2]), np.array([0, 1, 2, 3, 4, 4, 4, 5, 6])
    assert noise_of_means(targets, groups) == pytest.approx([1 / 4, (9 + 1) / 16, 1])


@pytest.mark.parametrize("sizes", [(40, 4), (30, 10, 3), (20, 20, 20, 5, 2)])
def test_the_smallest_class_is_found_again_even_after_a_larger_fit(sizes):
    random, n_classes = np.random.default_rng(0), len(sizes)
    means, truth = 18 * np.eye(n_classes, 6000), np.arange(n_classes).repeat(40)

    def scores_and_noise(times):
        targets = np.arange(n_classes).repeat(np.multiply(sizes, times))
        matrix, new = (means[own] + random.normal(size=(len(own), 6000)) for own in (targets, truth))
        return unweighted(matrix, targets, 1000).scores(new)[0], noise_of_means(
            targets, np.arange(len(targets))
        )

    scores, noise = scores_and_noise(1)
    lost, usual = 1 - np.mean(scores[np.arange(len(truth)), truth] - scores.mean(axis=1)), noise.mean()
    scores, noise = scores_and_noise(2)
    assert (scores.argmax(axis=1) == truth)[-40:].mean() < 0.5
    assert ((scores + small_class_bonus(noise, lost, usual)).argmax(axis=1) == truth).mean() > 0.97
