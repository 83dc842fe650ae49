import numpy as np
import pytest

from msimg_cli.training.auto.class_balance import Lift, noise_of_means
from msimg_cli.training.auto.discriminant import fit_discriminants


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
        [head] = fit_discriminants(matrix, targets, [1000])
        return head.logits(new), noise_of_means(targets, np.arange(len(targets)))

    scores, noise = scores_and_noise(1)
    lift = Lift.fit(scores, truth, noise)
    scores, noise = scores_and_noise(2)
    assert (scores.argmax(axis=1) == truth)[-40:].mean() < 0.5
    assert ((scores + lift.at(noise)).argmax(axis=1) == truth).mean() > 0.97
