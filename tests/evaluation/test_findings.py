"""Findings as a user meets them: in the terminal and in metrics.json."""

from dataclasses import replace

import numpy as np
import pytest

from builders.studies import metrics_in, peak_table
from msimg_cli.evaluation.findings import _chance
from msimg_cli.simulation.cohort import Cohort, write_cohort

TINY = Cohort(n_runs=20, n_scans=60, mz_max=130, n_compounds=20, noise_points=5, n_markers=2)
LABELS = ["a", "b"] * 20


@pytest.fixture
def findings(msimg, tmp_path):
    def of(dataset, *options):
        said = msimg("baseline", dataset, "-o", tmp_path / "model", "--model", "lda", "--force", *options).out
        found = metrics_in(tmp_path / "model")["findings"]
        assert all(f"{finding['kind']}: {finding['message']}" in said for finding in found)
        return found

    return of


def kinds(findings):
    return [finding["kind"] for finding in findings]


@pytest.mark.parametrize(("confounded", "columns"), [(True, ["acquired_at"]), (False, [])])
def test_classes_acquired_on_different_days_are_confounded(msimg, findings, tmp_path, confounded, columns):
    msimg(
        "bin", write_cohort(tmp_path / "raw", replace(TINY, confounded=confounded)), "-o", tmp_path / "runs"
    )
    found = findings(tmp_path / "runs", "--folds", 2)
    assert [finding["column"] for finding in found if finding["kind"] == "confounded"] == columns


def test_a_sound_study_has_no_findings(findings, tmp_path):
    assert findings(peak_table(tmp_path / "data", LABELS, batch=np.arange(40) // 10).path) == []


def test_uneven_batches_also_get_the_score_with_batches_left_out(findings, tmp_path):
    labels = list("aaaaaaaaab" * 2 + "bbbbbbbbba" * 2)
    found = findings(peak_table(tmp_path / "data", labels, batch=np.arange(40) // 10).path)
    assert [(finding["kind"], finding["column"]) for finding in found] == [("confounded", "batch")]
    assert metrics_in(tmp_path / "model")["batches_left_out"]["n_samples"] == 40


def test_a_batch_for_each_class_cannot_be_left_out(findings, tmp_path):
    found = findings(peak_table(tmp_path / "data", LABELS, batch=["x", "y"] * 20).path)
    assert kinds(found) == ["confounded"]
    assert "batches_left_out" not in metrics_in(tmp_path / "model")


def test_noise_cannot_be_told_from_chance(findings, tmp_path):
    noise = peak_table(tmp_path / "data", LABELS, gain=1).path
    (by_interval,) = findings(noise)
    assert by_interval["kind"] == "chance" and "--permutations" in by_interval["message"]
    (by_shuffles,) = findings(noise, "--permutations", 20, "--folds", 2)
    p_value = metrics_in(tmp_path / "model")["permutation"]["p_value"]
    assert p_value > 0.05 and f"p = {p_value:.2g}" in by_shuffles["message"]


def test_chance_is_judged_by_the_score_that_leads():
    def scores(low):
        return {"balanced_accuracy": 0.7, "chance": 0.5, "intervals": {"balanced_accuracy": [low, 0.9]}}

    assert not _chance(scores(0.4) | {"batches_left_out": scores(0.6) | {"has_own_folds": True}}, True)
    (found,) = _chance(scores(0.6) | {"batches_left_out": scores(0.4) | {"has_own_folds": True}}, True)
    assert found["message"].startswith("With batches left out")


def test_small_classes_are_named(findings, tmp_path):
    labels = [*LABELS, *["few"] * 6, *["lone"] * 6]
    groups = [*range(40), 50, 50, 51, 51, 52, 52, *[60] * 6]
    found = findings(peak_table(tmp_path / "data", labels, groups=groups).path)
    assert [(finding["kind"], finding["classes"]) for finding in found] == [
        ("small-class", ["lone"]),
        ("small-class", ["few"]),
    ]


def test_groups_that_are_ignored_are_reported(findings, tmp_path):
    dataset = peak_table(tmp_path / "data", sorted(LABELS), groups=np.arange(40) // 2).path
    assert findings(dataset) == []
    assert kinds(findings(dataset, "--ignore-groups")) == ["replicates"]
