import numpy as np
import pytest

from msimg_cli.training.auto.inner_folds import shares


def test_shares_follow_the_evidence_and_leave_out_the_unlikely():
    assert shares(np.log([1, 3, 0.2]) - 1000) == pytest.approx([0.25, 0.75, 0])


def test_of_equals_the_first_four_share():
    assert shares([0] * 7) == pytest.approx([0.25] * 4 + [0] * 3)
