import numpy as np
from scipy.stats import f_oneway

from builders.problems import noisy_problem
from msimg_cli.training.auto import relevance
from msimg_cli.training.auto.relevance import Relevance, screen


def test_the_ratio_is_the_analysis_of_variance_with_a_floor_under_the_spread():
    problem, _ = noisy_problem()
    matrix = problem.features + 1000
    classes = matrix.astype(np.float64).reshape(3, 20, -1)
    spread = np.sqrt(classes.var(axis=1, ddof=1).mean(axis=0))
    found = Relevance.of(np.split(matrix, [7, 31]), problem.targets)
    np.testing.assert_allclose(found.spread, spread + 0.15 * np.median(spread), rtol=1e-4)
    np.testing.assert_allclose(
        found.ratio * found.spread / spread, f_oneway(*classes).statistic ** 0.5, rtol=1e-3
    )


def test_constant_features_are_irrelevant():
    found = Relevance.of([np.array([[5, 0], [5, 0], [5, 1], [5, 1]], np.float32)], np.array([0, 0, 1, 1]))
    assert found.ratio.tolist() == [0, 1]


def test_screening_bounds_the_matrix_and_keeps_the_markers(monkeypatch):
    monkeypatch.setattr(relevance, "_MATRIX_CELLS", 40 * 2000)
    matrix, targets = np.random.default_rng(0).normal(size=(40, 30_000)).astype(np.float32), np.arange(40) % 2
    matrix[:, [3, 29_999]] += 2 * targets[:, None]
    columns = screen(list(matrix), targets)
    assert len(columns) == 2000
    assert {3, 29_999} <= set(columns)
