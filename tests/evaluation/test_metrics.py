import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics

from msimg_cli.datasets.layout import Entry
from msimg_cli.datasets.samples import Sample
from msimg_cli.evaluation.metrics import measure
from msimg_cli.evaluation.result import Scored


def scored(targets, probabilities, groups=None):
    targets, probabilities = np.array(targets), np.array(probabilities, float)
    entries = [Entry(Sample(str(index)), "", 0, "0") for index in range(len(targets))]
    groups = np.arange(len(targets)) if groups is None else np.array(groups)
    classes = list("abcde"[: probabilities.shape[1]])
    return Scored(classes, entries, targets, groups, np.ones(len(targets), int), probabilities)


@given(st.integers(2, 5), st.integers(0, 1000))
def test_scores_equal_scikit_learns(n_classes, seed):
    rng = np.random.default_rng(seed)
    targets = np.r_[np.arange(n_classes), rng.integers(n_classes, size=25)]
    votes = rng.integers(1, 4, (len(targets), n_classes)) + np.eye(n_classes)[targets]  # many ties
    probabilities = votes / votes.sum(axis=1, keepdims=True)
    found, called = measure(scored(targets, probabilities)), probabilities.argmax(axis=1)
    ranked = probabilities[:, 1] if n_classes == 2 else probabilities
    expected = {
        "accuracy": metrics.accuracy_score(targets, called),
        "balanced_accuracy": metrics.balanced_accuracy_score(targets, called),
        "macro_f1": metrics.f1_score(targets, called, average="macro"),
        "roc_auc": metrics.roc_auc_score(targets, ranked, multi_class="ovr"),
        "log_loss": metrics.log_loss(targets, probabilities),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    assert found["confusion_matrix"] == metrics.confusion_matrix(targets, called).tolist()


def test_sensitivity_and_specificity_by_hand():
    found = measure(scored([0, 0, 0, 0, 1, 1], np.eye(2)[[0, 0, 0, 1, 1, 0]]))["per_class"]
    assert (found["a"]["sensitivity"], found["a"]["specificity"]) == (0.75, 0.5)
    assert (found["b"]["sensitivity"], found["b"]["specificity"]) == (0.5, 0.75)


def test_replicates_do_not_narrow_the_interval():
    targets, called = np.arange(40) % 2, np.r_[np.arange(30) % 2, 1 - np.arange(10) % 2]
    alone = measure(scored(targets, np.eye(2)[called]))["intervals"]["accuracy"]
    tenfold = scored(targets.repeat(10), np.eye(2)[called.repeat(10)], np.arange(40).repeat(10))
    assert alone == pytest.approx([0.75 - 0.134, 0.75 + 0.134], abs=0.03)  # 1.96 binomial standard errors
    assert measure(tenfold)["intervals"]["accuracy"] == pytest.approx(alone, abs=0.03)


def test_twelve_of_twelve_has_the_exact_binomial_interval():
    targets = np.arange(12) % 2
    interval = measure(scored(targets, np.eye(2)[targets]))["intervals"]["accuracy"]
    assert interval == pytest.approx([0.7354, 1], abs=1e-4)


@given(st.integers(1, 40), st.floats(0, 1))
def test_a_sensitivity_has_clopper_and_pearsons_interval(n, share):
    hits = round(n * share)
    found = measure(scored([0] * 95 + [1] * n, np.eye(2)[[0] * (95 + n - hits) + [1] * hits]))["per_class"]
    exact = pytest.approx(binomtest(hits, n).proportion_ci(), abs=1e-6)
    assert found["b"]["intervals"]["sensitivity"] == exact and found["a"]["intervals"]["specificity"] == exact


def test_five_of_five_rare_samples_prove_little():
    targets = [0] * 95 + [1] * 5
    low, high = measure(scored(targets, np.eye(2)[targets]))["intervals"]["balanced_accuracy"]
    assert low == pytest.approx((1 + 0.025 ** (1 / 5)) / 2, abs=0.05) and high == 1


def test_a_balanced_accuracy_is_as_uncertain_as_its_rare_class_makes_it():
    found = measure(scored([0] * 190 + [1] * 10, np.eye(2)[[0] * 140 + [1] * 50 + [0] * 10]))
    assert found["intervals"]["balanced_accuracy"][1] >= (140 / 190 + 1 - 0.025**0.1) / 2 - 1e-9


def test_a_cohort_of_one_class_has_only_its_sensitivity():
    found = measure(scored([1] * 4, np.eye(2)[[1, 1, 1, 0]]))
    assert found["per_class"]["b"]["sensitivity"] == 0.75 and found["per_class"]["b"]["specificity"] is None
    assert [found[key] for key in ("balanced_accuracy", "macro_f1", "roc_auc", "chance")] == [None] * 4


def test_a_subject_is_called_by_the_mean_of_its_spectra():
    shares = np.array([0.9, 0.4, 0.4, 0.2, 0.3, 0.6])
    spectra = scored([1, 1, 1, 0, 0, 0], np.c_[1 - shares, shares], [0, 0, 0, 1, 1, 1])
    assert (measure(spectra)["accuracy"], measure(spectra.by_group())["accuracy"]) == (0.5, 1)
