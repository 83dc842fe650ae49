"""A user's whole path, from raw files to answers."""

import csv
import io
import json
import resource
import subprocess
import sys

import pytest

from msimg_cli.simulation.cohort import Cohort, write_cohort


def test_the_demo_finds_its_markers_and_classifies_new_runs(installed_command, tmp_path):
    shown = subprocess.run([installed_command, "demo"], cwd=tmp_path, capture_output=True, text=True)
    assert shown.returncode == 0, shown.stderr
    for command in ("bin", "select-patches", "build-tensors", "train", "cumulate", "predict"):
        assert f"$ msimg {command} " in shown.stdout

    def column(name, title):
        return [
            row[title] for row in csv.DictReader((tmp_path / "msimg-demo" / name).read_text().splitlines())
        ]

    truth = column("simulated/new/samples.csv", "label")
    assert column("network.csv", "label") == column("model.csv", "label") == truth
    planted = [float(mz) for mz in column("simulated/cohort/markers.csv", "mz")]
    assert any(abs(float(column("markers.csv", "mz_min")[0]) - mz) < 0.05 for mz in planted)


def test_the_demo_leaves_a_folder_of_the_users_alone(msimg, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert "another name" in msimg("demo", "-o", tmp_path, "--force", status=1).err
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_real_runs_go_through_with_no_option_but_paths(msimg, tmp_path, public_data):
    sheet = public_data / "runs/faahko/samples.csv"
    runs, patches, tensors, model = (tmp_path / name for name in ("runs", "patches.json", "tensors", "model"))
    assert "bins of 1 Da" in msimg("bin", sheet, "-o", runs).out
    msimg("select-patches", runs, "-o", patches)
    msimg("build-tensors", runs, "--patches", patches, "-o", tensors)
    msimg("train", tensors, "-o", model)
    answers = {row["sample"]: row for row in csv.DictReader(io.StringIO(msimg("predict", model, sheet).out))}

    assert len(answers) == 12 and json.loads((model / "metrics.json").read_text())["protocol"] == "holdout"
    scored = list(csv.DictReader((model / "predictions.csv").read_text().splitlines()))
    assert [row["sample"] for row in scored] == json.loads(patches.read_text())["test_samples"]
    for row in scored:
        assert float(answers[row["sample"]]["p_KO"]) == pytest.approx(float(row["p_KO"]), abs=1e-3)


def test_a_cohort_of_more_runs_than_files_may_be_open(tmp_path):
    write_cohort(tmp_path / "raw", Cohort(n_runs=120, n_scans=20, mz_max=110, n_compounds=8, noise_points=2))
    lines = [
        "bin raw/samples.csv -o runs",
        "select-patches runs -o patches.json --patches 2 --patch-size 8 --align",
        "build-tensors runs --patches patches.json -o tensors",
        "train runs -o model --folds 2 --budget 1",
        "train tensors -o network --folds 2 --backbone patchnet --epochs 1",
        "predict network tensors",
        "explain model runs",
        "explain network tensors",
    ]
    program = f"from msimg_cli import cli\nfor line in {lines}: assert cli.run(line.split()) == 0, line"
    ended = subprocess.run(
        [sys.executable, "-c", program],
        cwd=tmp_path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (80, 80)),
        capture_output=True,
        text=True,
    )
    assert ended.returncode == 0, ended.stderr
