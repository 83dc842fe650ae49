from math import log

import numpy as np
import pytest

from msimg_cli.training.losses import balanced_log_loss, balanced_weights, best_scale


def test_each_class_weighs_the_same():
    assert balanced_weights(np.array([0, 2, 2, 2])) == pytest.approx([2, 2 / 3, 2 / 3, 2 / 3])


def test_log_loss_worked_by_hand():
    loss = balanced_log_loss(np.array([0.5, 0.8, 0.8]), np.array([0, 1, 1]), n_groups=2)
    assert loss == pytest.approx(-(log(0.5) + 0.75 * log(0.8) + 0.25 * log(0.2)) / 2)


@pytest.mark.parametrize("n_groups", [4, 98])
def test_perfect_scores_are_scaled_to_the_rule_of_succession(n_groups):
    _, scale = best_scale(np.eye(2), np.arange(2), n_groups)
    assert scale == pytest.approx(log(n_groups + 1), rel=0.13)
