"""Tuned, each baseline is what GridSearchCV makes of the same grid and folds."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectPercentile, chi2
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedGroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from builders.problems import noisy_problem, number_problem
from msimg_cli.evaluation.splits import k_folds
from msimg_cli.plugins import Problem
from msimg_registry.baselines import forest, lda, logistic, pls, svm
from msimg_registry.baselines.search import best_candidate, best_columns, grid


def assert_same(baseline, problem, new, pipeline, axes):
    """The first class is made rare, so that plain accuracy would choose otherwise."""
    problem = replace(
        problem, **{name: getattr(problem, name)[10:] for name in ("features", "targets", "groups")}
    )
    folds = StratifiedGroupKFold(5, shuffle=True, random_state=problem.seed)
    theirs = GridSearchCV(pipeline, axes, scoring="balanced_accuracy", cv=folds, error_score="raise")
    theirs.fit(problem.features.astype(float), problem.targets, groups=problem.groups)
    assert len(set(theirs.cv_results_["mean_test_score"])) > 1
    ours = baseline.fit(problem, True)
    settings = ours.state().settings
    assert {name: settings[name.split("__")[1]] for name in axes} == theirs.best_params_
    assert settings["inner_balanced_accuracy"] == pytest.approx(theirs.best_score_)
    assert (ours.probabilities(new).argmax(axis=1) == theirs.predict(new)).all()


def counts_problem(**settings):
    problem, new = noisy_problem(**settings)
    return replace(problem, features=10 * np.abs(problem.features)), 10 * new


def test_svm():
    pipeline = make_pipeline(SelectPercentile(chi2, percentile=20), SVC())
    assert_same(svm, *counts_problem(), pipeline, {"svc__C": svm.COSTS, "svc__gamma": svm.GAMMAS})


def test_forest(monkeypatch):
    axes = {"max_depth": (2, 6, None), "max_features": (0.5, 0.9), "n_estimators": (2, 5)}
    for name, values in zip(("DEPTHS", "FRACTIONS", "SIZES"), axes.values(), strict=True):
        monkeypatch.setattr(forest, name, values)
    problem, new = counts_problem()
    pipeline = make_pipeline(SelectPercentile(chi2, percentile=20), RandomForestClassifier(random_state=0))
    assert_same(forest, problem, new, pipeline, {f"randomforestclassifier__{k}": v for k, v in axes.items()})
    for candidate, predicted in zip(grid(**axes), forest._predict_grid(problem, new), strict=True):
        pipeline[-1].set_params(**candidate)
        assert (predicted == pipeline.fit(problem.features, problem.targets).predict(new)).all()


def test_lda():
    pipeline = make_pipeline(PCA(svd_solver="full"), LinearDiscriminantAnalysis())
    problem, new = noisy_problem(per_class=42, width=100, effect=0.25)
    assert_same(lda, problem, new, pipeline, {"pca__n_components": lda.COMPONENTS})


def test_logistic():
    pipeline = make_pipeline(
        StandardScaler(), LogisticRegression(class_weight="balanced", tol=1e-9, max_iter=1000)
    )
    assert_same(logistic, *noisy_problem(effect=0.3), pipeline, {"logisticregression__C": logistic.COSTS})


def test_plsda_predicts_each_count_of_components_as_if_fitted_alone():
    problem, new = noisy_problem(effect=0.3)
    for count, predicted in zip(pls.component_counts(3), pls._predict_grid(problem, new), strict=True):
        alone = make_pipeline(StandardScaler(), PLSRegression(count, scale=False))
        alone.fit(problem.features.astype(float), np.eye(3)[problem.targets])
        assert (predicted == alone.predict(new).argmax(axis=1)).all()


def test_pls_of_a_number():
    problem, _ = number_problem()
    folds = k_folds(np.zeros(len(problem.targets), int), problem.groups, 5, 0)
    axes, scoring = {"n_components": range(1, 21)}, "neg_root_mean_squared_error"
    theirs = GridSearchCV(PLSRegression(), axes, scoring=scoring, cv=folds)
    theirs.fit(problem.features.astype(float), problem.targets)
    rmse = pytest.approx(-theirs.best_score_)
    assert pls.fit(problem, True).settings == {"name": "pls", **theirs.best_params_, "inner_rmse": rmse}


def test_a_candidate_that_ignores_a_rare_class_loses():
    targets = np.repeat([0, 1], [95, 5])
    problem = Problem(np.arange(100, dtype=np.float32)[:, None], targets, np.arange(100), 2, 0)
    chosen = best_candidate(problem, grid(cut=[100, 80]), lambda _, held: held.T >= [[100], [80]])
    assert chosen["cut"] == 80  # 85 % of the samples right, against 95 %


def test_no_group_is_on_both_sides_of_an_inner_split():
    problem, _ = noisy_problem()
    problem = replace(problem, features=problem.groups[:, None].astype(np.float32))
    held_out = []

    def predict(training, held):
        assert not set(held[:, 0]) & set(training.groups)
        held_out.extend(held[:, 0])
        return np.zeros((2, len(held)))

    chosen = best_candidate(problem, grid(tied=["first", "second"]), predict)
    assert chosen == {"tied": "first", "inner_balanced_accuracy": pytest.approx(1 / 3)}
    assert sorted(held_out) == sorted(problem.groups)


def test_chi_square_takes_negative_and_empty_columns():
    features = np.array([[3, -1, 0, 1, 1], [3, -1, 0, 1, 1], [1, 1, 0, 1, 1], [1, 1, 0, 1, 1]], np.float32)
    assert best_columns(Problem(features, np.array([0, 0, 1, 1]), np.arange(4), 2, 0)).tolist() == [1]


@pytest.mark.parametrize(("width", "kept"), [(1, 1), (3, 1), (60, 12)])
def test_a_fifth_of_the_columns_is_kept(width, kept):
    assert len(best_columns(noisy_problem(width=width)[0])) == kept
