"""`msimg train` with its default backbone, on each kind of dataset."""

import csv
import io
import subprocess
import sys

import numpy as np
import pytest

from builders.datasets import runs_dataset, spectra_dataset
from builders.studies import metrics_in
from msimg_cli.simulation.cohort import Cohort, write_cohort
from msimg_cli.simulation.spectra import SpectraSet, simulate_spectrum, write_spectra_table


def names_tried(model):
    return [tried["name"] for tried in metrics_in(model)["details"][-1]["candidates"]]


def answers(outcome):
    return list(csv.DictReader(io.StringIO(outcome.out)))


@pytest.fixture
def spectra(msimg, tmp_path):
    table = write_spectra_table(tmp_path / "table.csv", SpectraSet(n_spectra=24, n_classes=2, n_points=400))
    msimg("bin", table, "-o", tmp_path / "spectra")
    return tmp_path / "spectra"


def test_it_says_what_it_tried_and_predicts_without_heavy_imports(msimg, spectra, tmp_path):
    model, study = tmp_path / "model", SpectraSet(n_classes=2, n_points=400)
    outcome = msimg("train", spectra, "-o", model, "--folds", 2)
    assert names_tried(model)[10:] == ["pretrained few-shot learner"]
    assert all(name in outcome.out for name in names_tried(model))
    assert "final model: the best of 10 is" in outcome.err
    np.savetxt(tmp_path / "new.txt", np.c_[study.mz, simulate_spectrum(study, 101)])
    command = [sys.executable, "-X", "importtime", "-m", "msimg_cli", "predict", model, tmp_path / "new.txt"]
    ended = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in ended.stderr.splitlines()}
    assert "numpy" in imported and not imported & {"numba", "scipy", "pandas", "torch", "sklearn", "onnx"}
    assert ",class-02," in ended.stdout and ",ok," in ended.stdout


def test_a_budget_counts_candidates_and_runs_repeat(msimg, spectra, tmp_path):
    for name in "ab":
        msimg("train", spectra, "-o", tmp_path / name, "--budget", 2, "--folds", 2)
    assert names_tried(tmp_path / "a") == ["adjusted LDA on bands", "weighted LDA on smooth"]
    assert (tmp_path / "a/predictions.csv").read_bytes() == (tmp_path / "b/predictions.csv").read_bytes()


@pytest.mark.parametrize("columns", [["M104T30", "M180T95", "M220T41"], ["104.1", "2200.5", "2200.9"]])
def test_tables_of_named_features_and_of_uneven_peaks(msimg, tmp_path, columns):
    values = np.random.default_rng(0).normal(size=(20, 3)) * 0.2 + np.tile([[-1, 2, 5], [1, 2, 5]], (10, 1))
    rows = [f"s{n},{'ab'[n % 2]},{','.join(map(str, row))}" for n, row in enumerate(values)]
    (tmp_path / "table.csv").write_text("\n".join([f"sample,label,{','.join(columns)}", *rows]), "utf-8")
    msimg("bin", tmp_path / "table.csv", "-o", tmp_path / "table")
    msimg("train", tmp_path / "table", "-o", tmp_path / "model", "--folds", 2)
    assert metrics_in(tmp_path / "model")["balanced_accuracy"] == 1
    assert ("weighted LDA on bands" in names_tried(tmp_path / "model")) == (columns[0] == "104.1")


def test_faint_markers_are_found_despite_drift_and_unequal_scan_rates(msimg, tmp_path):
    cohort = Cohort(
        20, mz_max=140, n_compounds=60, noise_points=15, faint=True, drift_s=8, scan_rate_spread=0.25
    )
    msimg("bin", write_cohort(tmp_path / "raw", cohort), "-o", tmp_path / "runs")
    msimg("train", tmp_path / "runs", "-o", tmp_path / "model", "--folds", 2)
    assert metrics_in(tmp_path / "model")["balanced_accuracy"] >= 0.95
    said = answers(msimg("predict", tmp_path / "model", *sorted(tmp_path.glob("raw/*.mzML"))[:2]))
    assert [answer["label"] for answer in said] == ["control", "case"]


def test_twelve_tensors_with_a_split_column(msimg, tmp_path):
    cohort = Cohort(12, n_scans=100, mz_max=110, n_compounds=12, noise_points=3)
    msimg("bin", write_cohort(tmp_path / "raw", cohort), "-o", tmp_path / "runs")
    msimg("select-patches", tmp_path / "runs", "-o", tmp_path / "p.json", "--patch-size", 48, "--window", 20)
    msimg("build-tensors", tmp_path / "runs", "--patches", tmp_path / "p.json", "-o", tmp_path / "tensors")
    msimg("train", tmp_path / "tensors", "-o", tmp_path / "model", "--folds", 3)
    metrics = metrics_in(tmp_path / "model")
    assert (metrics["protocol"], metrics["balanced_accuracy"]) == ("holdout", 1)
    said = answers(msimg("predict", tmp_path / "model", tmp_path / "raw/samples.csv"))
    assert [answer["label"] for answer in said] == ["control", "case"] * 6


@pytest.mark.parametrize("kind", ["spectra", "runs", "tensors"])
def test_labels_drawn_at_random_for_each_group_score_at_chance(msimg, tmp_path, kind):
    """Replicates are near copies and features are many, so any leak would score near 1."""
    random, groups, data = np.random.default_rng(0), np.arange(80) // 2, tmp_path / "data"
    labels = random.permutation(list("ab" * 20))[groups]
    values = random.lognormal(5, 0.5, (40, 20, 40))[groups] * random.lognormal(0, 0.01, (80, 20, 40))
    if kind == "spectra":
        spectra_dataset(data, values.reshape(80, -1), labels, groups)
    else:
        runs_dataset(data, values, labels, groups)
    if kind == "tensors":
        msimg("select-patches", data, "-o", tmp_path / "p.json", "--method", "grid", "--patch-size", 20)
        msimg("build-tensors", data, "--patches", tmp_path / "p.json", "-o", data := tmp_path / "tensors")
    msimg("train", data, "-o", tmp_path / "model", "--protocol", "cv", "--folds", 2)
    assert abs(metrics_in(tmp_path / "model")["balanced_accuracy"] - 0.5) <= 0.2  # 2.5 standard errors
    assert {answer["status"] for answer in answers(msimg("predict", tmp_path / "model", data))} <= {
        "uncertain",
        "outlier",
    }


def test_the_knockout_mice(msimg, public_data, tmp_path):
    msimg("bin", public_data / "runs/faahko/samples.csv", "-o", tmp_path / "runs")
    msimg("train", tmp_path / "runs", "-o", tmp_path / "model")
    assert metrics_in(tmp_path / "model")["accuracy"] >= 11 / 12


def test_infected_plants(msimg, public_data, tmp_path):
    """Ridge on square roots scores 0.867 on these folds."""
    msimg("bin", public_data / "spectra/plant-pos.csv.gz", "-o", tmp_path / "spectra")
    msimg("train", tmp_path / "spectra", "-o", tmp_path / "model")
    assert metrics_in(tmp_path / "model")["balanced_accuracy"] >= 0.9
