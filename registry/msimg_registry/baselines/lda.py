"""Linear discriminant analysis: on all features as in MSIMG, or tuned after PCA as in Seddiki et al."""

import numpy as np
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from msimg_cli.plugins import Problem
from msimg_cli.training.linear import LinearClassifier
from msimg_registry.baselines.search import best_candidate, grid, precise_type, row_blocks
from msimg_registry.baselines.standardised import as_logits

COMPONENTS = (2, 5, 10, 20, 40, 80)
_MOST_FOR_FULL_SVD = 1000  # samples or features, whichever are fewer


class _Covariance:
    """scikit-learn's `EmpiricalCovariance`, without its float64 copy of all the samples."""

    def fit(self, rows: np.ndarray) -> None:
        mean = rows.mean(axis=0, dtype=np.float64)
        residuals = (block - mean for block in row_blocks(rows))
        self.covariance_ = sum(block.T @ block for block in residuals) / len(rows)


def _discriminants(centred: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Weights (columns, classes) and bias."""
    firsts = np.unique(targets, return_index=True)[1]
    if np.allclose(centred[:1000], centred[firsts[targets[:1000]]], 0, 1e-9 * np.abs(centred[firsts]).max()):
        means = centred[firsts]  # no class has any spread, as with one sample each: take the nearest class
        variance = np.mean(np.sum(means**2, axis=1)) or 1
        return means.T / variance, -(means**2).sum(axis=1) / variance / 2
    model = LinearDiscriminantAnalysis()
    if centred.dtype == np.float32 and len(centred) > 10 * centred.shape[1]:
        model.set_params(solver="lsqr", covariance_estimator=_Covariance())  # the same, in less memory
    model.fit(centred, targets)
    return as_logits(model.coef_, model.intercept_)


def _pca(problem: Problem, count: int) -> tuple[PCA, np.ndarray]:
    """The fitted PCA, and the samples' scores on its components."""
    smaller_side = min(problem.features.shape)
    solver = "full" if smaller_side < _MOST_FOR_FULL_SVD else "auto"
    pca = PCA(min(count, smaller_side), svd_solver=solver, random_state=problem.seed)
    scores = pca.fit_transform(problem.features.astype(precise_type(problem.features), copy=False))
    # LDA divides by each spread, and would blow up the rounding errors in a component that has none.
    return pca, scores * (pca.singular_values_ > 1e-6 * pca.singular_values_[0])


def _predict_grid(training: Problem, held: np.ndarray) -> np.ndarray:
    """One PCA serves every number of components."""
    pca, scores = _pca(training, max(COMPONENTS))
    held = pca.transform(held)
    models = [_discriminants(scores[:, :count], training.targets) for count in COMPONENTS]
    return np.array([np.argmax(held[:, : len(weights)] @ weights + bias, axis=1) for weights, bias in models])


def fit(problem: Problem, tune: bool) -> LinearClassifier:
    chosen = best_candidate(problem, grid(n_components=COMPONENTS), _predict_grid) if tune else None
    if chosen is None:
        center = problem.features.mean(axis=0, dtype=np.float64).astype(precise_type(problem.features))
        weights, bias = _discriminants(problem.features - center, problem.targets)
        return LinearClassifier(weights, bias, center, {"name": "lda"})
    pca, scores = _pca(problem, chosen["n_components"])
    weights, bias = _discriminants(scores, problem.targets)
    return LinearClassifier(pca.components_.T @ weights, bias, pca.mean_, {"name": "lda", **chosen})
