import numpy as np
import pytest

from msimg_cli.steps.spectra.warping import warp

OBSERVED = np.array([2000.0, 3000, 5000, 8000, 12000])
REFERENCE = OBSERVED + 1 + 1e-11 * (OBSERVED - 4000) ** 3


def test_a_cubic_drift_is_undone_and_a_lower_neighbour_is_not_matched():
    mz, heights = np.append(OBSERVED, REFERENCE[2]), np.array([5, 5, 5, 5, 5, 1.0])
    assert warp(mz, heights, REFERENCE, 0.002)[:5] == pytest.approx(REFERENCE, abs=1e-8)


def test_three_matches_move_nothing():
    mz = OBSERVED * [1, 1, 1, 1.01, 1.01]
    assert (warp(mz, np.ones(5), REFERENCE, 0.002) == mz).all()
