"""The automatic choice as a learner. Every dataset here is simulated."""

from dataclasses import replace

import numpy as np
import pytest

from builders.datasets import spectra_dataset
from msimg_cli.evaluation.learner import Task
from msimg_cli.models.runtime import Graph
from msimg_cli.simulation.spectra import SpectraSet, simulate_spectrum
from msimg_cli.steps.features import prepare
from msimg_cli.training.auto import final_fit, inner_folds
from msimg_cli.training.auto.learner import AutoLearner


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def fitted(tmp_path):
    """Fit on the first `n_training` rows, check the graphs, and answer the other rows."""

    def fit(matrix, targets, n_training, groups=None, **settings):
        dataset = spectra_dataset(
            tmp_path / "spectra", matrix, [f"{target:02}" for target in targets], groups
        )
        training, new = dataset.subset(range(n_training)), dataset.subset(range(n_training, len(dataset)))
        fit = AutoLearner(**settings).fit(Task(training, sorted(set(dataset.labels)), 0, "fit", tmp_path))
        for member in fit.members:
            features = prepare(member.preparation, new)
            exported = Graph(member.classifier.to_onnx()).run(features)
            np.testing.assert_allclose(exported, member.classifier.probabilities(features), atol=2e-4)
        probabilities = fit.probabilities(new)
        np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-6)
        return fit, probabilities, probabilities.argmax(axis=1) == targets[n_training:]

    return fit


def winner(fit):
    return max(fit.details["candidates"], key=lambda tried: tried["share"])["name"]


def test_one_marker_among_thousands_is_found_by_the_sparse_model(fitted, random):
    targets, matrix = np.arange(300) % 2, random.lognormal(5, 0.2, (300, 6000))
    matrix[:, 700] *= 1 + 0.45 * targets
    fit, _, right = fitted(matrix, targets, 100, representation="root", budget=3)
    assert winner(fit).startswith("sparse")
    assert right.mean() >= 0.72  # the marker alone, if it were known, would give 0.82


def test_classes_that_no_plane_divides_are_told_by_the_curved_model(fitted, random):
    signs, matrix = random.integers(2, size=(200, 2)), random.lognormal(5, 0.1, (200, 60))
    matrix[:, :20] *= 1 + signs.repeat(10, axis=1)
    fit, _, right = fitted(matrix, signs[:, 0] ^ signs[:, 1], 100)
    assert winner(fit).startswith("curved")
    assert right.mean() >= 0.95


def test_a_marker_hidden_by_batches_is_found_by_the_adjusted_model(fitted, random):
    targets = np.arange(300) % 2
    logs = random.normal(size=(300, 5)) @ random.normal(0, 0.15, (5, 1500)) + random.normal(
        5, 0.05, (300, 1500)
    )
    logs[:, 100:1500:150] += 0.08 * targets[:, None]
    fit, _, right = fitted(np.exp(logs), targets, 100, representation="root", budget=2)
    assert winner(fit) == "adjusted LDA on root"
    assert right.mean() >= 0.9


def test_a_larger_budget_buys_a_network(fitted, random):
    targets = np.arange(6) % 2
    fit, _, right = fitted(
        random.lognormal(5, 0.1, (6, 32)) * (1 + np.eye(2, 32)[targets]), targets, 4, budget=11
    )
    assert fit.details["candidates"][-1]["name"] == "lecun on root"
    assert right.all()


def test_twenty_classes_with_negative_values(fitted, random):
    targets = np.arange(140) % 20
    fit, _, right = fitted(
        random.normal(size=(20, 80))[targets] + random.normal(0, 0.3, (140, 80)), targets, 80
    )
    assert right.mean() >= 0.95
    assert sum(member.share for member in fit.members) == pytest.approx(1)


def test_a_small_class_is_predicted_about_as_well_as_a_large_one(fitted, random):
    targets = np.array([0] * 80 + [1] * 8 + [0, 1] * 150)
    matrix = np.exp(random.normal(5, 0.2, (388, 400)) + targets[:, None] * random.normal(0, 0.045, 400))
    _, _, right = fitted(matrix, targets, 88)
    assert min(right[::2].mean(), right[1::2].mean()) >= 0.75


@pytest.mark.parametrize("training", [[0, 1], [0, 0, 1], [0, 0, 1, 1], [0] * 9 + [1] * 9 + [2]])
def test_classes_of_one_or_two_samples(fitted, random, training):
    targets = np.array(training + sorted(set(training)))
    matrix = random.lognormal(5, 1, (3, 50))[targets] * random.lognormal(0, 0.05, (len(targets), 50))
    assert fitted(matrix, targets, len(training))[2].all()


@pytest.mark.parametrize("width", [1, 2, 300])
def test_spectra_that_differ_only_in_intensity_give_even_odds(fitted, width):
    matrix = np.outer(64.0 ** np.arange(14), np.ones(width))
    _, probabilities, _ = fitted(matrix, np.arange(14) % 2, 12)
    np.testing.assert_allclose(probabilities, 0.5, atol=0.01)


def test_probabilities_mean_what_they_say(fitted):
    study = SpectraSet(n_points=400, fold_change=1.35)
    matrix = [simulate_spectrum(study, number) for number in range(720)]
    _, probabilities, right = fitted(matrix, np.arange(720) % 3, 120, budget=4)
    assert 0.5 < right.mean() < 0.9
    assert probabilities.max(axis=1).mean() == pytest.approx(right.mean(), abs=0.06)


def test_replicates_do_not_flatter_the_inner_score(fitted, random):
    groups = np.arange(164) // 4
    matrix = random.lognormal(5, 0.5, (41, 200))[groups] * random.lognormal(0, 0.01, (164, 200))
    fit, _, _ = fitted(matrix, groups % 2, 160, groups, budget=3)
    assert max(tried["score"] for tried in fit.details["candidates"]) < 0.75


@pytest.mark.parametrize("at_once", [60, 4096])
def test_samples_beyond_those_that_choose_still_teach(fitted, random, monkeypatch, at_once):
    monkeypatch.setattr(inner_folds, "MOST_SAMPLES", 40)
    monkeypatch.setattr(final_fit, "MOST_AT_ONCE", at_once)
    targets = np.arange(1900) % 2
    matrix = np.exp(random.normal(5, 0.2, (1900, 150)) + targets[:, None] * random.normal(0, 0.055, 150))
    fit, _, right = fitted(matrix, targets, 1500, representation="root", budget=1)
    assert fit.details["candidates"][0]["score"] < 0.85 < right.mean()


@pytest.mark.parametrize(
    ("n_samples", "pixel", "share"), [(6, None, 0.8), (48, None, 0.3), (66, None, 0), (6, (1, 1), 0)]
)
def test_the_few_shot_learner_counts_less_as_samples_grow(random, tmp_path, n_samples, pixel, share):
    dataset = spectra_dataset(tmp_path, random.lognormal(5, 0.2, (n_samples, 120)), "ab" * (n_samples // 2))
    dataset = replace(dataset, entries=[replace(entry, pixel=pixel) for entry in dataset.entries])
    listed = AutoLearner().fit(Task(dataset, "ab", 0, "", tmp_path)).details["candidates"]
    assert sum(one["share"] for one in listed if "few-shot" in one["name"]) == pytest.approx(share)
    assert sum(one["share"] for one in listed) == pytest.approx(1)
