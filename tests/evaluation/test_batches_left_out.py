"""The score on batches that the model has not seen, which leads wherever there is one."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from builders.datasets import spectra_dataset
from builders.studies import metrics_in, peak_table
from msimg_cli.datasets.samples import Sample
from msimg_cli.datasets.study import Study
from msimg_cli.evaluation.splits import batch_folds


@given(st.integers(2, 9), st.integers(6, 60), st.integers(2, 4), st.integers(0, 100))
def test_no_batch_and_no_subject_is_on_both_sides(n_batches, n_subjects, n_classes, seed):
    rng = np.random.default_rng(seed)
    subjects, batches = rng.integers(n_subjects, size=60), rng.integers(n_batches, size=60)
    study = Study.of(
        [
            Sample(str(n), str(s % n_classes), str(s), str(b))
            for n, (s, b) in enumerate(zip(subjects, batches, strict=True))
        ]
    )
    folds = batch_folds(study, 5, seed)
    for training, held in folds:
        assert not set(batches[training]) & set(batches[held])
        assert not set(subjects[training]) & set(subjects[held])
        assert set(study.labels[training]) == set(study.labels)
    scored = [index for _, held in folds for index in held]
    assert len(scored) == len(set(scored))


def lda(msimg, dataset, *options):
    model = dataset.path.with_name("model")
    said = msimg("baseline", dataset.path, "-o", model, "--model", "lda", "--force", *options).out
    return said, metrics_in(model), (model / "README.md").read_text(encoding="utf-8")


def test_labels_that_only_follow_the_batch_score_at_chance(msimg, tmp_path):
    rng, batches = np.random.default_rng(0), np.arange(160) // 10
    matrix = np.exp(rng.normal(size=(16, 60))[batches] + rng.normal(0, 0.2, (160, 60)))
    labels = np.where((batches % 2 == 0) ^ (np.arange(160) % 10 == 0), "a", "b")
    dataset = spectra_dataset(tmp_path / "data", matrix, labels, np.arange(160), batch=batches)
    said, metrics, card = lda(msimg, dataset)
    left_out = metrics["batches_left_out"]
    assert metrics["balanced_accuracy"] > 0.8 and left_out["balanced_accuracy"] < 0.65
    assert set(metrics) - set(left_out) == {
        "protocol",
        "findings",
        "details",
        "learner",
        "plan",
        "batches_left_out",
    }
    opening = f"With whole batches left out, balanced accuracy {left_out['balanced_accuracy']:.3f}"
    assert said.startswith(opening) and f"## Scores\n\n{opening}" in card
    assert [finding["kind"] for finding in metrics["findings"]] == ["confounded", "chance"]


@pytest.mark.parametrize("options", [(), ("--group-by", "batch")])
def test_subjects_that_recur_in_every_batch(msimg, tmp_path, options):
    rng, (batches, subjects) = np.random.default_rng(0), np.divmod(np.arange(120), 30)
    matrix = np.exp(rng.normal(size=(30, 60))[subjects] + rng.normal(0, 0.1, (120, 60)))
    dataset = spectra_dataset(tmp_path / "data", matrix, subjects % 2, subjects, batch=batches)
    left_out = lda(msimg, dataset, *options)[1]["batches_left_out"]
    assert (left_out["n_samples"], left_out["by_group"]["n_samples"]) == (120, 30)
    assert left_out["balanced_accuracy"] < 0.7


def test_group_by_batch_makes_that_score_the_main_one(msimg, tmp_path):
    dataset = peak_table(tmp_path / "data", ["a", "b"] * 20, gain=1.3, batch=np.arange(40) // 20)
    usual, (said, asked, _) = lda(msimg, dataset)[1], lda(msimg, dataset, "--group-by", "batch")
    assert asked["confusion_matrix"] == usual["batches_left_out"]["confusion_matrix"]
    assert asked["intervals"] == usual["batches_left_out"]["intervals"] and "Within the cohort" not in said


def test_with_no_batch_the_score_is_said_to_hold_for_this_cohort_only(msimg, tmp_path):
    said, metrics, card = lda(msimg, peak_table(tmp_path / "data", ["a", "b"] * 10))
    assert "batches_left_out" not in metrics
    assert all("No batch is known, so the score holds for this cohort only" in text for text in (said, card))


def test_a_test_part_of_new_batches_is_the_score_with_batches_left_out(msimg, tmp_path):
    batches = np.arange(60) // 20
    dataset = peak_table(
        tmp_path / "data", ["a", "b"] * 30, batch=batches, split=np.where(batches == 2, "test", "train")
    )
    _, metrics, _ = lda(msimg, dataset)
    assert metrics["batches_left_out"]["n_samples"] == metrics["n_samples"] == 20


def test_a_few_held_out_samples_of_a_batch_are_corrected_with_the_whole_batch(msimg, tmp_path):
    """A fold holds two samples of each batch, too few to centre on their own."""
    rng, batches, targets = np.random.default_rng(0), np.arange(60) // 10, np.arange(60) % 2
    logs = rng.normal(0, 0.6, (6, 8))[batches] + rng.normal(5, 0.1, (60, 8))
    logs[:, 0] += 0.5 * targets
    dataset = spectra_dataset(tmp_path / "data", np.exp(logs), targets, np.arange(60), batch=batches)
    msimg("train", dataset.path, "-o", tmp_path / "model", "--correct", "centre", "--budget", 1)
    assert metrics_in(tmp_path / "model")["balanced_accuracy"] > 0.85


@pytest.mark.parametrize("correct", ["none", "qc", "centre", "auto"])
def test_no_correction_makes_random_labels_predictable(msimg, tmp_path, correct):
    rng, batches, subjects = np.random.default_rng(0), np.arange(240) // 60, np.arange(240) // 2
    logs = rng.normal(5, 0.5, (4, 30))[batches] + rng.normal(0, 0.3, (120, 30))[subjects]
    labels = np.where(subjects % 10 == 0, "QC", rng.choice(["a", "b"], 120)[subjects])
    matrix = np.exp(logs + rng.normal(0, 0.02, logs.shape))
    dataset = spectra_dataset(tmp_path / "data", matrix, labels, subjects, batch=batches)
    msimg("train", dataset.path, "-o", tmp_path / "model", "--correct", correct, "--budget", 1, "--folds", 2)
    metrics = metrics_in(tmp_path / "model")
    assert max(metrics["balanced_accuracy"], metrics["batches_left_out"]["balanced_accuracy"]) < 0.63
