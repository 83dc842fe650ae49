import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from msimg_cli.steps.batch_effects import drift_curves, interpolated, shrunk


def test_offsets_shrink_by_the_share_of_their_variance_that_is_noise():
    measured = np.random.default_rng(0).normal(0, 2, 5000)  # a variance of 3, and 1 of noise
    assert abs(np.polyfit(measured, shrunk(measured, np.ones(5000)), 1)[0] - 3 / 4) < 0.04


def test_a_few_large_offsets_stand_out_of_noise():
    measured = np.r_[[30, -500], np.random.default_rng(0).normal(size=2000)]
    kept = shrunk(measured, np.ones(2002))
    np.testing.assert_allclose(kept[:2], [30, -500], rtol=0.02)
    assert kept[2:].std() < 0.2


@settings(max_examples=20, deadline=None)
@given(st.lists(st.floats(-1e6, 1e6, width=32), min_size=1, max_size=20))
def test_shrinking_never_enlarges_or_reverses_an_offset(offsets):
    offsets = np.array(offsets, np.float32)
    kept = shrunk(offsets, np.ones(len(offsets)))
    assert (np.abs(kept) <= np.abs(offsets)).all() and (kept * offsets >= 0).all()


def test_curves_follow_drift_and_not_noise():
    order, noise = np.arange(0.0, 100, 5), np.random.default_rng(0).normal(0, 0.1, (20, 200))
    drift = np.sin(order / 30) - np.sin(order / 30).mean()
    curves = drift_curves(order, noise + np.outer(drift, np.arange(200) < 100))
    assert (curves[:, :100] - drift[:, None]).std() < 0.085
    assert curves[:, 100:].std() < 0.05


def test_between_knots_the_curve_is_straight_and_beyond_them_level():
    values = interpolated(
        np.array([0, 15, 40, 99, np.nan]), np.array([10, 20, 60]), np.array([[1], [3], [7]])
    )
    np.testing.assert_allclose(values[:, 0], [1, 2, 5, 7, 0])
