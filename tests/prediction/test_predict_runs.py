import json
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from builders.models import column, new_table, probabilities_in, rows_in
from msimg_cli.simulation.cohort import Cohort, simulate_run
from msimg_cli.simulation.mzml import write_mzml

COHORT = Cohort(n_scans=80, mz_max=160, n_compounds=60)


def assert_as_evaluated(msimg, model, raw):
    evaluated = rows_in((model / "predictions.csv").read_text())
    assert json.loads((model / "metrics.json").read_text())["protocol"] == "holdout" and len(evaluated) > 2
    rows = rows_in(msimg("predict", model, *(raw / f"{row['sample']}.mzML" for row in evaluated)).out)
    assert_allclose(probabilities_in(rows), probabilities_in(evaluated), atol=2e-5)


def test_a_test_run_gets_the_probabilities_that_evaluation_gave_it(msimg, study):
    assert_as_evaluated(msimg, study / "model", study / "raw")


def test_so_it_does_from_networks_with_patches_and_alignment_of_their_own(msimg, study, tmp_path):
    network = "--backbone", "resnet18", "--epochs", 1, "--protocol", "holdout", "--folds", 2, "--align"
    patches = "--patches", 8, "--patch-size", 32, "--window", 16
    msimg("train", study / "runs", "-o", tmp_path / "model", *network, *patches)
    assert_as_evaluated(msimg, tmp_path / "model", study / "raw")


def test_raw_files_runs_and_tensors_get_the_same_answers(msimg, study):
    inputs = "raw/samples.csv", "runs", "tensors"
    raw, *stored = (rows_in(msimg("predict", study / "model", study / name).out) for name in inputs)
    for rows in stored:
        assert [(row["sample"], row["status"]) for row in rows] == [(r["sample"], r["status"]) for r in raw]
        assert_allclose(probabilities_in(rows), probabilities_in(raw), atol=1e-6)


@pytest.mark.parametrize(
    "axis", ["--mz 90:170 --bin-size 0.1", "--mz 100:160 --bin-size 0.025", "--bin-size 0.1 --rows scans"]
)
def test_a_dataset_that_goes_onto_the_axis_exactly_is_binned_again(msimg, study, tmp_path, axis):
    files = sorted((study / "raw").glob("*.mzML"))[:3]
    msimg("bin", *files, "-o", tmp_path / "other", *axis.split())
    stored, raw = (
        rows_in(msimg("predict", study / "model", *given).out) for given in ([tmp_path / "other"], files)
    )
    assert_allclose(probabilities_in(stored), probabilities_in(raw), atol=1e-4)


@pytest.mark.parametrize(
    ("axis", "cause"),
    [
        ("--mz 100:160 --bin-size 0.2", "do not add up"),
        ("--mz 100:160 --bin-size 0.07", "do not add up"),
        ("--mz 99.95:160 --bin-size 0.1", "do not add up"),
        ("--mz 100:140 --bin-size 0.1", "was cut to m/z 100 to 140"),
        ("--mz 110:160 --bin-size 0.1", "was cut to m/z 110 to 160"),
        ("--bin-size 0.1 --rt 0:50", "another --rt"),
        ("--bin-size 0.1 --min-tic 10", "another --min-tic"),
        ("--bin-size 0.1 --as spectra", "the model takes runs"),
    ],
)
def test_any_other_dataset_is_refused(msimg, study, tmp_path, axis, cause):
    msimg("bin", study / "raw" / "simulated-0001.mzML", "-o", tmp_path / "other", *axis.split())
    outcome = msimg("predict", study / "model", tmp_path / "other", status=1)
    assert column(rows_in(outcome.out), "status") == ["error"]
    assert cause in outcome.err and "give the raw files" in outcome.err


def test_tensors_of_the_same_shape_from_other_places_are_refused(msimg, study, tmp_path):
    count = len(json.loads((study / "patches.json").read_text())["centers"])
    patches = "--method", "grid", "--patches", count, "--patch-size", 32
    msimg("select-patches", study / "runs", "-o", tmp_path / "grid.json", *patches)
    msimg("build-tensors", study / "runs", "--patches", tmp_path / "grid.json", "-o", tmp_path / "tensors")
    for command in ["predict"], ["evaluate", "-o", tmp_path / "scores"]:
        assert "other patches" in msimg(*command, study / "model", tmp_path / "tensors", status=1).err


def test_a_model_of_runs_takes_neither_spectra_nor_single_scans(msimg, study, tmp_path):
    assert "LC-MS runs" in msimg("predict", study / "model", new_table(tmp_path / "t.csv"), status=1).err
    assert "whole runs" in msimg("predict", study / "model", study / "runs", "--per-scan", status=2).err


def test_a_blank_another_study_and_an_aborted_run_are_outliers(msimg, study, tmp_path):
    new = simulate_run(COHORT, 50)
    runs = {
        "new": new,
        "blank": simulate_run(replace(COHORT, n_compounds=0, n_markers=0), 50),
        "other": simulate_run(replace(COHORT, seed=1), 50),
        "aborted": new.select(np.arange(len(new)) < 30),
    }
    for name, scans in runs.items():
        write_mzml(tmp_path / f"{name}.mzML", scans)
    rows = rows_in(msimg("predict", study / "model", *(tmp_path / f"{name}.mzML" for name in runs)).out)
    assert [status == "outlier" for status in column(rows, "status")] == [False, True, True, True]
