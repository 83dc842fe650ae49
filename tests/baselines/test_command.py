"""`msimg baseline`, then `predict`, on simulated data."""

import csv
import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from builders.chromatograms import add_peak
from builders.datasets import runs_dataset, spectra_dataset
from builders.problems import number_problem
from msimg_cli import cli
from msimg_cli.evaluation.loop import evaluate
from msimg_cli.evaluation.result import Plan
from msimg_cli.plugins import RepresentationOptions
from msimg_cli.simulation.cohort import Cohort, write_cohort
from msimg_cli.simulation.spectra import SpectraSet, simulate_spectrum, write_spectra_table
from msimg_cli.system.csv_files import write_csv
from msimg_cli.training.baseline import BaselineLearner

MODELS = ("rf", "svm", "lda", "logistic", "plsda")
STUDY = SpectraSet(n_spectra=36, n_points=600, n_peaks=24, n_markers=18, fold_change=30, replicates=2)
COHORT = Cohort(n_runs=8, n_scans=100, n_compounds=20, noise_points=5, fold_change=20)

pytestmark = pytest.mark.usefixtures("small_forests")


def binned(source):
    assert cli.run(["bin", str(source), "-o", str(source.parent / "dataset")]) == 0
    return source.parent / "dataset"


@pytest.fixture(scope="module")
def spectra(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spectra")
    write_spectra_table(folder / "new.csv", replace(STUDY, n_spectra=12, first=36))
    return binned(write_spectra_table(folder / "table.csv", STUDY))


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    write_cohort(folder / "new", replace(COHORT, n_runs=2, first_run=8))
    return binned(write_cohort(folder, COHORT))


def stored(model, name):
    return json.loads((model / f"{name}.json").read_text(encoding="utf-8"))


def rows_of(text):
    return list(csv.DictReader(text.splitlines()))


def labels_in(text):
    return [row["label"] for row in rows_of(text)]


@pytest.mark.parametrize("options", [[], ["--tune", "--preprocess", "maldiquant"]], ids=["raw", "tuned"])
@pytest.mark.parametrize("model", MODELS)
def test_a_model_of_spectra_is_scored_and_predicts_new_ones(msimg, spectra, tmp_path, model, options):
    said = msimg("baseline", spectra, "-o", tmp_path / "m", "--model", model, "--folds", 3, *options)
    assert "sensitivity" in said.out
    assert (f"final model: {model} with " in said.err) == bool(options)
    metrics, (member,) = stored(tmp_path / "m", "metrics"), stored(tmp_path / "m", "config")["members"]
    assert metrics["accuracy"] > 0.7
    assert np.sum(metrics["confusion_matrix"]) == 36
    assert member["preparation"]["name"] == ("maldiquant" if options else "minmax")
    assert ("inner_balanced_accuracy" in member["classifier"]) == bool(options)
    assert member["classifier"].get("holds_samples", False) == (model == "svm")
    new = spectra.with_name("new.csv")
    called, truth = labels_in(msimg("predict", tmp_path / "m", new).out), labels_in(new.read_text("utf-8"))
    assert np.mean(np.array(called) == truth) > 0.7


@pytest.mark.parametrize("align", ["--align", "--no-align"])
def test_a_model_of_peak_lists_predicts_raw_runs(msimg, runs, tmp_path, align):
    msimg("baseline", runs, "-o", tmp_path / "m", "--model", "logistic", "--folds", 2, align)
    (member,) = stored(tmp_path / "m", "config")["members"]
    assert member["preparation"]["name"] == "peaks"
    assert ("alignment" in member["preparation"]) == (align == "--align")
    assert stored(tmp_path / "m", "metrics")["accuracy"] == 1
    assert labels_in(msimg("predict", tmp_path / "m", runs.parent / "new/samples.csv").out) == COHORT.classes


def test_a_spectrum_without_peaks_gets_no_label_and_predict_stays_light(msimg, spectra, tmp_path):
    msimg("baseline", spectra, "-o", tmp_path / "m", "--model", "lda", "--preprocess", "maldiquant")
    counts = simulate_spectrum(STUDY, 40)
    for name, intensities in ("counts", counts), ("relative", counts / counts.max()):
        np.savetxt(tmp_path / f"{name}.csv", np.c_[STUDY.mz, intensities], "%.4f", ",")
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "msimg_cli",
        "predict",
        "m",
        "counts.csv",
        "relative.csv",
    ]
    ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    good, bad = rows_of(ended.stdout)
    assert (ended.returncode, good["label"], bad["label"], bad["status"]) == (1, "class-03", "", "error")
    assert "relative.csv: the maldiquant chain finds none" in ended.stderr
    imported = {line.rpartition("|")[2].strip() for line in ended.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"numba", "scipy", "sklearn", "torch", "onnx"}


def test_two_cores_give_the_same_predictions(msimg, spectra, tmp_path):
    options = "--model", "svm", "--tune", "--preprocess", "maldiquant", "--folds", 2
    for jobs in "12":
        msimg("baseline", spectra, "-o", tmp_path / jobs, *options, "--jobs", jobs)
    assert (tmp_path / "1/predictions.csv").read_bytes() == (tmp_path / "2/predictions.csv").read_bytes()


@pytest.mark.parametrize(
    ("kind", "options", "status", "cause"),
    [
        ("spectra", "--model tree", 1, "installed: lda, logistic, pls"),
        ("spectra", "--model rf --align", 1, "--align moves retention times"),
        ("spectra", "--model rf --representation peaks", 1, "takes runs"),
        (
            "spectra",
            "--model rf --preprocess maldiquant --representation root",
            2,
            "leave --representation out",
        ),
        ("runs", "--model rf --preprocess maldiquant", 1, "takes spectra"),
        ("runs", "--model rf --representation image", 1, "baselines take vectors"),
    ],
)
def test_what_cannot_be_done_is_refused_in_one_line(msimg, request, tmp_path, kind, options, status, cause):
    dataset = request.getfixturevalue(kind)
    (line,) = msimg(
        "baseline", dataset, "-o", tmp_path / "m", *options.split(), status=status
    ).err.splitlines()
    assert cause in line
    assert not (tmp_path / "m").exists()


SUBJECTS = np.arange(120) // 3
RANDOM_LABELS = np.random.default_rng(0).permutation(["a", "b"] * 20)[SUBJECTS]


@pytest.fixture(scope="module")
def unrelated_spectra(tmp_path_factory):
    study = SpectraSet(n_points=1000, n_markers=0, variation=1, replicates=3)
    matrix = [simulate_spectrum(study, number) for number in range(len(SUBJECTS))]
    return spectra_dataset(tmp_path_factory.mktemp("unrelated"), matrix, RANDOM_LABELS, SUBJECTS)


@pytest.fixture(scope="module")
def unrelated_runs(tmp_path_factory):
    rng, dense = np.random.default_rng(0), np.zeros((len(SUBJECTS), 60, 200))
    amounts = rng.lognormal(5, 1, (40, 50))[SUBJECTS] * rng.lognormal(0, 0.05, (len(SUBJECTS), 50))
    for (run, compound), amount in np.ndenumerate(amounts):
        add_peak(dense[run], 15 + compound * 7 % 30, 4 * compound, amount, sd_rows=2)
    return runs_dataset(tmp_path_factory.mktemp("unrelated"), dense, RANDOM_LABELS, SUBJECTS)


def accuracy(dataset, learner, folder, **plan):
    scored = evaluate(dataset, learner, Plan(folds=3, **plan), folder, ship=False).scored
    return np.mean(scored.probabilities.argmax(axis=1) == scored.targets)


@pytest.mark.parametrize(
    ("model", "representation", "tune", "align"),
    [
        *((model, "minmax", False, False) for model in MODELS),
        *((model, "maldiquant", True, False) for model in MODELS),
        ("logistic", "peaks", True, False),
        ("svm", "peaks", False, True),
    ],
)
def test_random_labels_for_each_subject_score_at_chance(
    request, tmp_path, model, representation, tune, align
):
    dataset = request.getfixturevalue("unrelated_runs" if representation == "peaks" else "unrelated_spectra")
    learner = BaselineLearner(model, representation, tune, RepresentationOptions(align=align))
    assert accuracy(dataset, learner, tmp_path) < 0.7  # 2.5 standard deviations, for 40 subjects


@pytest.mark.parametrize(("kind", "representation"), [("spectra", "minmax"), ("runs", "peaks")])
def test_those_labels_would_be_learnt_if_replicates_were_parted(request, tmp_path, kind, representation):
    dataset, learner = (
        request.getfixturevalue(f"unrelated_{kind}"),
        BaselineLearner("logistic", representation),
    )
    assert accuracy(dataset, learner, tmp_path, ignore_groups=True) > 0.8


def test_pls_predicts_a_number_with_its_interval(msimg, tmp_path):
    problem, new = number_problem(width=12)
    header = ["sample", "dose", *(f"{100 + 7.3 * n:.1f}" for n in range(12))]
    for name, rows in ("known", problem.features), ("new", new):
        cells = [[f"{name}{n}x", problem.targets[n], *row] for n, row in enumerate(rows.tolist())]
        write_csv(tmp_path / f"{name}.csv", [header, *cells])
    dataset, options = binned(tmp_path / "known.csv"), ("-o", tmp_path / "m", "--target", "dose")
    assert "use --model pls" in msimg("baseline", dataset, *options, "--model", "rf", status=2).err
    msimg("baseline", dataset, *options, "--tune")
    assert stored(tmp_path / "m", "metrics")["r2"] > 0.5
    rows = rows_of(msimg("predict", tmp_path / "m", tmp_path / "new.csv").out)
    assert np.corrcoef([float(row["value"]) for row in rows], new[:, :4].sum(axis=1))[0, 1] > 0.9
    assert all(float(row["lower"]) < float(row["value"]) < float(row["upper"]) for row in rows)
