import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from msimg_cli.system.algebra import discriminants, principal_axes

SIZES = st.integers(2, 30)


@given(SIZES, SIZES)
def test_principal_axes_are_the_singular_vectors(n_samples, width):
    matrix = np.random.default_rng(0).normal(size=(n_samples, width))
    _, singular, vectors = np.linalg.svd(matrix)
    squares, axes = principal_axes(matrix, 2)
    np.testing.assert_allclose(squares, singular[:2] ** 2)
    np.testing.assert_allclose(np.abs(vectors[:2] @ axes), np.eye(2), atol=1e-8)


@given(SIZES, SIZES)
def test_discriminants_solve_the_shrunken_scatter(n_samples, width):
    residuals, offsets = np.split(np.random.default_rng(0).normal(size=(n_samples + 3, width)), [n_samples])
    for ridge, weights in zip([0.1, 7], discriminants(residuals, offsets.T, [0.1, 7]), strict=True):
        np.testing.assert_allclose((residuals.T @ residuals + ridge * np.eye(width)) @ weights, offsets.T)
