"""`auto` on new batches, of simulated tables of 80 features."""

from dataclasses import replace

import numpy as np
import pytest

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.dataset import dataset_of
from msimg_cli.datasets.samples import Sample
from msimg_cli.evaluation.learner import Fit, Task
from msimg_cli.plugins import RepresentationOptions
from msimg_cli.training.auto.adaptation import adapt_member
from msimg_cli.training.auto.candidates import Correction, candidates_for
from msimg_cli.training.auto.learner import AutoLearner
from msimg_cli.training.auto.views import Views

TABLE = Binning("spectra", 0, 80, 1, 80, may_lack_values=True, feature_names=tuple(map(str, range(80))))


class Lab:
    """Class k raises ten features of its own by `effect` standard deviations; batches add `offsets`."""

    def __init__(self, effect, offsets, rank=80):
        self.random, self._effect = np.random.default_rng(0), effect
        self._directions = self.random.normal(0, offsets / np.sqrt(rank), (rank, 80))

    def plates(self, mixes):
        logs, samples = [], []
        for batch, classes in enumerate(mixes):
            offset = self.random.normal(size=len(self._directions)) @ self._directions
            for own in classes:
                logs.append(
                    offset + self.random.normal(size=80) + self._effect * (np.arange(80) // 10 == own)
                )
                samples.append(Sample(str(len(samples)), str(own), batch=str(batch)))
        return dataset_of(np.exp(5 + 0.15 * np.array(logs)), samples, TABLE)


def trained(dataset, folder, correct="auto"):
    return AutoLearner(2, correct=correct).fit(Task(dataset, ["0", "1"], 0, "", folder, new_batches=True))


def accuracy(fit, dataset):
    return np.mean(fit.probabilities(dataset).argmax(axis=1) == list(map(int, dataset.labels)))


def singly(dataset):
    return dataset.with_samples(lambda sample: replace(sample, batch=""))


def test_centring_recovers_what_large_batch_effects_take(tmp_path):
    lab = Lab(effect=0.9, offsets=4)
    training, new = (lab.plates([[0, 1] * 15] * count) for count in (4, 12))
    fit = trained(training, tmp_path)
    assert fit.details["correction"] == "centre"
    assert accuracy(trained(training, tmp_path, "none"), new) < 0.8 < 0.88 < accuracy(fit, new)


@pytest.mark.parametrize(("offsets", "rank"), [(0, 80), (0.5, 80), (1, 80), (4, 2)])
def test_plates_of_one_class_and_single_samples_lose_nothing_by_the_correction(tmp_path, offsets, rank):
    lab = Lab(0.8, offsets, rank)
    training, pure = lab.plates([[0, 1] * 15] * 6), lab.plates([[0] * 24, [1] * 24] * 10)
    fit, uncorrected = trained(training, tmp_path), accuracy(trained(training, tmp_path, "none"), pure)
    assert uncorrected > 0.75
    assert min(accuracy(fit, pure), accuracy(fit, singly(pure))) >= uncorrected - 0.03


@pytest.mark.parametrize("correct", ["auto", "centre"])
def test_classes_that_only_follow_the_batches_are_at_chance_on_new_ones(tmp_path, correct):
    lab, mixes = Lab(effect=0, offsets=1), [[0] * 9 + [1], [1] * 9 + [0]]
    fit = trained(lab.plates(mixes * 4), tmp_path, correct)
    assert accuracy(fit, lab.plates(mixes * 30)) == pytest.approx(0.5, abs=0.13)


def test_no_label_of_a_new_batch_is_read(tmp_path):
    lab = Lab(effect=1, offsets=2)
    fit, new = trained(lab.plates([[0, 1] * 10] * 3), tmp_path), lab.plates([[0, 1, 1] * 5])
    unlabelled = new.with_samples(lambda sample: replace(sample, label=""))
    np.testing.assert_array_equal(fit.probabilities(new), fit.probabilities(unlabelled))


def test_nothing_in_an_inner_fold_depends_on_its_held_out_samples():
    one = Lab(effect=1, offsets=2).plates([[0, 1] * 5] * 3)
    other = replace(one, matrix=np.vstack([one.matrix[:20], one.matrix[20:, ::-1] ** 0.5]))
    for view in {candidate.view for candidate in candidates_for(one, None, None)}:
        first, second = (
            Views(own, RepresentationOptions(), 0).training(
                view, Correction(centre=True), np.arange(20), np.eye(2)[[0, 1] * 10]
            )
            for own in (one, other)
        )
        assert first.preparation.key == second.preparation.key
        np.testing.assert_array_equal(first.values, second.values)


def adapted(fit, labelled, classes):
    members = [
        replace(
            adapt_member(m.preparation, m.classifier.state(), labelled, ["0", "1"], classes), share=m.share
        )
        for m in fit.members
    ]
    return Fit(members)


@pytest.mark.parametrize("classes", [["0", "1"], ["0", "1", "2"]])
def test_five_samples_a_class_adapt_a_model_to_a_far_batch_and_a_new_class(tmp_path, classes):
    lab = Lab(effect=1.5, offsets=5)
    fit = trained(lab.plates([[0, 1] * 40]), tmp_path, "none")
    before, after, n_labelled = [], [], 5 * len(classes)
    for _ in range(4):
        new = singly(lab.plates([list(range(len(classes))) * 35]))
        labelled, rest = new.subset(range(n_labelled)), new.subset(range(n_labelled, len(new)))
        before.append(accuracy(fit, rest))
        after.append(accuracy(adapted(fit, labelled, classes), rest))
    assert np.mean(before) < 0.9 < np.mean(after)


@pytest.mark.parametrize("mixes", [[[0, 1]], [[0, 1] * 2], [[0, 1]] * 2, [[0], [1], [0, 1]]])
def test_a_handful_of_samples_can_be_centred(tmp_path, mixes):
    lab = Lab(effect=8, offsets=0.5)
    assert accuracy(trained(lab.plates(mixes), tmp_path, "centre"), lab.plates([[0, 1] * 4])) == 1
