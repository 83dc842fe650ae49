import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import f_oneway

from builders.datasets import spectra_dataset
from builders.problems import noisy_problem
from msimg_cli.plugins import RepresentationOptions
from msimg_cli.steps.chain import Preparation
from msimg_cli.training.auto import views
from msimg_cli.training.auto.statistics import Statistics


def scatter(statistics):
    return statistics.residuals.T @ statistics.residuals + np.diag(statistics.rest)


def test_relevance_is_the_analysis_of_variance_with_a_floor_under_the_spread():
    problem, _ = noisy_problem()
    classes = problem.features.astype(np.float64).reshape(3, 20, -1)
    spread = np.sqrt(classes.var(axis=1, ddof=1).mean(axis=0))
    found = Statistics.of(problem.features, np.eye(3)[problem.targets]).relevance()
    np.testing.assert_allclose(found.spread, spread + 0.15 * np.median(spread), rtol=1e-4)
    np.testing.assert_allclose(
        found.ratio * found.spread / spread, f_oneway(*classes).statistic ** 0.5, rtol=1e-3
    )


def test_constant_features_are_irrelevant():
    matrix = np.array([[5, 0], [5, 0], [5, 1], [5, 1]], np.float32)
    ratios = Statistics.of(matrix, np.eye(2)[[0, 0, 1, 1]]).relevance().ratio
    assert ratios[0] == 0 < ratios[1]


@given(st.integers(1, 59))
def test_parts_join_or_stream_to_the_statistics_of_the_whole(cut):
    problem, _ = noisy_problem(width=12)
    matrix, memberships = problem.features + 100, np.eye(3)[problem.targets]
    parts = [(matrix[:cut], memberships[:cut]), (matrix[cut:], memberships[cut:])]
    means = matrix.reshape(3, 20, -1).mean(axis=1)
    residuals = matrix - means[problem.targets]
    joined = Statistics.of(*parts[0]).joined(Statistics.of(*parts[1]))
    for found in joined, Statistics.of_blocks(parts, matrix[[0, 20, 40]]):
        np.testing.assert_allclose(found.means, means, atol=1e-3)
        np.testing.assert_allclose(scatter(found), residuals.T @ residuals, atol=0.02, rtol=1e-3)


def test_a_summary_keeps_the_variances_and_spans_no_sample():
    problem, _ = noisy_problem(width=300)
    whole = Statistics.of(problem.features, np.eye(3)[problem.targets])
    summary = whole.summary()
    np.testing.assert_allclose(summary.squares, whole.squares, rtol=1e-4)
    stored = np.vstack([summary.residuals, summary.means]).T
    missed = np.linalg.lstsq(stored, whole.residuals.T)[1] / (whole.residuals**2).sum(axis=1)
    assert missed.min() > 0.05


def test_screening_bounds_the_matrix_and_keeps_the_markers(monkeypatch, tmp_path):
    monkeypatch.setattr(views, "_MATRIX_CELLS", 40 * 2000)
    monkeypatch.setattr(views, "_BLOCK_CELLS", 1)
    matrix, targets = np.random.default_rng(0).normal(50, 1, (50, 30_000)), np.arange(50) % 2
    matrix[:, [3, 29_999]] += 2 * targets[:, None]
    dataset = spectra_dataset(tmp_path, matrix, targets)
    vectors = views.Vectors(Preparation.fit("root", dataset, RepresentationOptions()), dataset)
    columns = vectors.screened(np.arange(10, 50), np.eye(2)[targets[10:]])
    assert len(columns) == 2000
    assert {3, 29_999} <= set(columns)
