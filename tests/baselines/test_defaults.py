"""Untuned, each baseline decides as scikit-learn's own does."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from builders.problems import noisy_problem, number_problem
from msimg_cli.system.errors import MsimgError
from msimg_registry.baselines import forest, lda, logistic, pls, search, svm


@pytest.mark.parametrize("n_classes", [2, 3, 7])
def test_the_most_probable_class_is_the_svms_vote(n_classes):
    problem, _ = noisy_problem(n_classes, width=4, effect=0.3)
    new = np.random.default_rng(1).random((3000, 4), np.float32)
    theirs = SVC().fit(problem.features, problem.targets)
    ours = svm.fit(problem, False).probabilities(new)
    assert (ours.argmax(axis=1) == theirs.predict(new)).all()
    if n_classes == 2:
        assert np.log(ours[:, 1] / ours[:, 0]) == pytest.approx(2 * theirs.decision_function(new), abs=5e-3)


def test_an_svm_refuses_more_samples_than_its_kernel_can_hold(monkeypatch):
    monkeypatch.setattr(svm, "MOST_SAMPLES", 59)
    with pytest.raises(MsimgError, match="60 are more than its limit"):
        svm.fit(noisy_problem()[0], False)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_forest_gives_scikit_learns_votes_and_one_split_evenly(n_classes):
    problem, new = noisy_problem(n_classes)
    theirs = RandomForestClassifier(random_state=0).fit(problem.features, problem.targets)
    expected = (100 * theirs.predict_proba(new) + 1 / n_classes) / 101
    assert forest.fit(problem, False).probabilities(new) == pytest.approx(expected)


@pytest.mark.parametrize(("n_classes", "width"), [(2, 10), (4, 10), (3, 200)])
def test_lda(n_classes, width):
    problem, new = noisy_problem(n_classes, width=width)
    theirs = LinearDiscriminantAnalysis().fit(problem.features.astype(float), problem.targets)
    assert lda.fit(problem, False).probabilities(new) == pytest.approx(theirs.predict_proba(new), abs=1e-6)


@pytest.mark.parametrize(("n_classes", "width"), [(2, 10), (2, 200), (3, 200)])
def test_logistic(n_classes, width):
    problem, new = noisy_problem(n_classes, width=width)
    problem = replace(
        problem, features=problem.features[9:], targets=problem.targets[9:], groups=problem.groups[9:]
    )
    scale = StandardScaler().fit(problem.features.astype(float)).transform
    theirs = LogisticRegression(class_weight="balanced", tol=1e-9, max_iter=1000)
    theirs.fit(scale(problem.features.astype(float)), problem.targets)
    expected = theirs.predict_proba(scale(new))
    assert logistic.fit(problem, False).probabilities(new) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_plsda(n_classes):
    problem, new = noisy_problem(n_classes)
    scale = StandardScaler().fit(problem.features.astype(float)).transform
    theirs = PLSRegression(n_classes + 3, scale=False)
    theirs.fit(scale(problem.features), np.eye(n_classes)[problem.targets])
    ours = pls.fit(problem, False)
    responses = ((new - ours.center) @ ours.weights + ours.bias) / pls.LOGITS_PER_RESPONSE
    assert responses == pytest.approx(theirs.predict(scale(new)), abs=1e-5)


@pytest.mark.parametrize("width", [8, 200])
@pytest.mark.parametrize("unit", [1e-20, 1e6])
def test_pls_of_a_number(width, unit):
    problem, new = number_problem(width)
    theirs = PLSRegression(5).fit(problem.features.astype(float), problem.targets)
    ours = pls.fit(replace(problem, targets=unit * problem.targets), False)
    assert ours.probabilities(new)[:, 0] / unit == pytest.approx(theirs.predict(new), abs=1e-5)


@pytest.mark.parametrize("baseline", [lda, logistic, pls])
def test_the_float32_of_a_large_cohort_gives_the_same_model(monkeypatch, baseline):
    problem, new = noisy_problem(per_class=100, width=10)
    precise = baseline.fit(problem, False).probabilities(new)
    monkeypatch.setattr(search, "_MOST_PRECISE_CELLS", 0)
    assert baseline.fit(problem, False).probabilities(new) == pytest.approx(precise, abs=5e-3)
