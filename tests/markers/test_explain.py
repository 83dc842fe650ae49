"""`msimg explain`, on studies whose markers are known."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from builders.datasets import runs_dataset, spectra_dataset
from builders.models import CLASSES, STUDY, new_spectrum, new_table, run_quietly, save_spectrum, spectra_model
from builders.studies import COHORT, PATCHES, peak_table, rows_of, runs_study
from msimg_cli.markers.points import Box
from msimg_cli.markers.traces import ion_images
from msimg_cli.simulation.cohort import compounds_of, write_cohort
from msimg_cli.system.csv_files import write_csv

HEADER = "rank,mz_min,mz_max,rt_min_s,rt_max_s,importance,higher_in,"


@pytest.fixture
def explain(msimg, tmp_path):
    def rows(*arguments):
        msimg("explain", *arguments, "-o", tmp_path / "markers.csv", "--force")
        assert (tmp_path / "markers.csv").read_text(encoding="utf-8").startswith(HEADER)
        found = rows_of(tmp_path / "markers.csv")
        importances = [float(row["importance"]) for row in found]
        assert importances == sorted(importances, reverse=True)
        return found

    return rows


def holds(row, mz, seconds=None):
    in_time = seconds is None or float(row["rt_min_s"]) <= seconds <= float(row["rt_max_s"])
    return in_time and float(row["mz_min"]) <= mz <= float(row["mz_max"])


def assert_planted_first(rows, raw):
    planted = rows_of(raw / "markers.csv")
    for marker in planted:
        (row,) = (r for r in rows[: len(planted)] if holds(r, float(marker["mz"]), float(marker["rt_s"])))
        assert row["higher_in"] == marker["higher_in"]
        assert float(row["mz_max"]) - float(row["mz_min"]) < 0.035  # a patch has 0.48 Da and 48 s
        assert float(row["rt_max_s"]) - float(row["rt_min_s"]) < 40
        assert float(row["rt_apex_s"]) == pytest.approx(float(marker["rt_s"]), abs=5)


def assert_planted_peaks_first(rows):
    for number, mz in enumerate(STUDY.peak_mz[: STUDY.n_markers]):
        (row,) = (row for row in rows[: STUDY.n_markers] if holds(row, mz))
        assert (row["higher_in"], row["rt_min_s"]) == (CLASSES[number % 3], "")
        assert float(row["mz_apex"]) == pytest.approx(mz, abs=15)  # points are 10 Da apart


@pytest.mark.parametrize(
    ("command", "dataset", "options"),
    [
        ("baseline", "runs", ("--model", "logistic")),
        ("train", "runs", ("--backbone", "patchnet", "--epochs", 15, *PATCHES)),
        ("train", "tensors", ()),
    ],
    ids=["linear", "network", "auto on tensors"],
)
def test_planted_ions_come_first(msimg, explain, tmp_path_factory, tmp_path, command, dataset, options):
    study = runs_study(tmp_path_factory)
    msimg(command, study / dataset, "-o", tmp_path / "model", "--folds", 2, *options)
    rows = explain(tmp_path / "model", study / dataset)
    assert_planted_first(rows, study / "raw")
    assert all(3.5 < float(row["fold_change"]) < 7 for row in rows[: COHORT.n_markers])  # five was planted
    assert any(int(row["isotopes"]) for row in rows[: COHORT.n_markers]) or dataset == "tensors"

    new = write_cohort(tmp_path / "new", replace(COHORT, n_runs=1, first_run=101)).with_name(
        "simulated-0102.mzML"
    )
    assert_planted_first(explain(tmp_path / "model", study / dataset, "--sample", new), study / "raw")


def test_faint_ions_are_found_among_strong_ones(msimg, explain, tmp_path):
    sheet = write_cohort(tmp_path / "raw", replace(COHORT, faint=True, n_compounds=300))
    msimg("bin", sheet, "-o", tmp_path / "runs")
    msimg("train", tmp_path / "runs", "-o", tmp_path / "model", "--folds", 2, "--budget", 1)
    assert_planted_first(explain(tmp_path / "model", tmp_path / "runs"), tmp_path / "raw")


def test_stray_points_do_not_outrank_the_markers_of_twenty_small_classes(msimg, explain, tmp_path):
    cohort = replace(COHORT, n_runs=60, n_classes=20, n_markers=20, noise_points=60)
    msimg("bin", write_cohort(tmp_path / "raw", cohort), "-o", tmp_path / "runs")
    msimg("baseline", tmp_path / "runs", "-o", tmp_path / "model", "--model", "logistic", "--folds", 3)
    planted = rows_of(tmp_path / "raw/markers.csv")
    for row in explain(tmp_path / "model", tmp_path / "runs", "--top", 10):
        assert any(
            holds(row, float(p["mz"]), float(p["rt_s"])) and row["higher_in"] == p["higher_in"]
            for p in planted
        )


@pytest.mark.parametrize("training", [("baseline", "--model", "rf"), ("train", "--backbone", "lecun")])
def test_planted_peaks_come_first(msimg, explain, tmp_path_factory, tmp_path, training):
    dataset = spectra_model(tmp_path_factory).with_name("dataset")
    msimg(*training, dataset, "-o", tmp_path / "model", "--folds", 2)
    assert_planted_peaks_first(explain(tmp_path / "model", dataset))


def test_a_new_cohort_needs_no_binning(explain, tmp_path_factory, tmp_path):
    assert_planted_peaks_first(explain(spectra_model(tmp_path_factory), new_table(tmp_path / "new.csv", 30)))


def test_without_labels_the_answers_stand_in(explain, tmp_path_factory, tmp_path):
    files = [save_spectrum(tmp_path / f"new/{number}.mzML", new_spectrum(number)) for number in range(24)]
    rows = explain(spectra_model(tmp_path_factory), files[0].parent)
    assert_planted_peaks_first(rows)
    assert not any(row["p_value"] for row in rows)  # the markers themselves decided those classes


def test_faahko_gives_the_known_amides(msimg, explain, public_data, tmp_path):
    msimg("bin", public_data / "runs/faahko/samples.csv", "-o", tmp_path / "runs")
    msimg("train", tmp_path / "runs", "-o", tmp_path / "model", "--folds", 2)
    rows = explain(tmp_path / "model", tmp_path / "runs", "--top", 10)
    known = [mz for mz in (326.2, 328.2, 348.2) if any(holds(r, mz) and r["higher_in"] == "KO" for r in rows)]
    assert len(rows) == 10 and len(known) >= 2


def test_importance_follows_the_model_and_not_the_data(msimg, explain, tmp_path):
    """Two peaks differ in the cohort, and the model was trained where only the second did."""
    labels, rng = ["a", "b"] * 40, np.random.default_rng(0)
    for name, gains in {"trained": [1, 2], "cohort": [6, 2]}.items():
        matrix = rng.lognormal(5, 0.1, (80, 30)) * np.random.default_rng(1).lognormal(0, 1, 30)
        matrix[1::2, [5, 20]] *= gains
        spectra_dataset(tmp_path / name, matrix, labels)
    msimg("baseline", tmp_path / "trained", "-o", tmp_path / "model", "--model", "rf", "--folds", 2)
    first, *rest = explain(tmp_path / "model", tmp_path / "cohort")
    assert (first["mz_min"], first["mz_max"], first["higher_in"]) == ("120.0", "121.0", "b")
    assert float(first["importance"]) > 5 * float(rest[0]["importance"])


def test_a_patch_model_is_searched_where_it_looks(msimg, explain, tmp_path):
    """Sixty stronger differences lie outside the one patch, and would use up the search."""
    rng, peak = np.random.default_rng(0), np.exp(-0.5 * ((np.arange(32) - 16) / 2) ** 2)
    peak[peak < 0.01] = 0
    runs = np.zeros((12, 32, 4000))
    for number, run in enumerate(runs):
        run[:, 4:28:2] = peak[:, None] * rng.lognormal(5, 0.2, 12)
        run[:, 10] *= 3 ** (number % 2)
        run[:, 400::60] = peak[:, None] * rng.lognormal(2, 0.01, 60) * (1 + 9 * (number % 2))
    dataset = runs_dataset(tmp_path / "runs", runs, ["a", "b"] * 6).path
    options = "--representation", "grid", "--patches", 1, "--patch-size", 32, "--budget", 1, "--folds", 2
    msimg("train", dataset, "-o", tmp_path / "model", *options)
    assert holds(explain(tmp_path / "model", dataset)[0], 100.105, 16)


def test_centred_features_keep_their_names(msimg, explain, tmp_path):
    matrix = np.random.default_rng(0).normal(size=(60, 20))
    matrix[1::2, 7] += 3
    lines = [["sample", "label", *(f"M{300 + 5 * n}T{60 + n}" for n in range(20))]]
    lines += [[f"s{n}", "ab"[n % 2], *map(str, row - matrix.mean(axis=0))] for n, row in enumerate(matrix)]
    (tmp_path / "table.csv").write_text("\n".join(map(",".join, lines)), encoding="utf-8")
    msimg("bin", tmp_path / "table.csv", "-o", tmp_path / "data")
    msimg("baseline", tmp_path / "data", "-o", tmp_path / "model", "--model", "lda")
    first = explain(tmp_path / "model", tmp_path / "data", "--plot", tmp_path / "markers.png")[0]
    assert (first["feature"], first["higher_in"], first["fold_change"]) == ("M335T67", "b", "")


def test_markers_of_a_doubtful_model_come_with_a_warning(msimg, tmp_path):
    dataset = peak_table(tmp_path / "data", ["a", "b"] * 20, gain=1).path
    run_quietly("baseline", dataset, "-o", tmp_path / "model", "--model", "lda")
    assert "may be noise" in msimg("explain", tmp_path / "model", dataset).err


def test_refusals_name_the_cause_and_write_nothing(msimg, tmp_path_factory, tmp_path):
    model = spectra_model(tmp_path_factory)
    dataset, out = (
        model.with_name("dataset"),
        ("-o", tmp_path / "out/m.csv", "--plot", tmp_path / "out/m.png"),
    )
    for arguments, cause in [
        ((dataset, "--sample", "nobody"), "neither a file nor a sample"),
        ((dataset, "--sample", new_table(tmp_path / "six.csv")), "holds 6 samples"),
        ((new_table(tmp_path / "one.csv", n_classes=1),), "holds 1 of the model's"),
        ((runs_study(tmp_path_factory) / "runs",), "holds runs"),
        ((tmp_path / "absent",), "absent"),
    ]:
        assert cause in msimg("explain", model, *arguments, *out, status=1).err
        assert not any((tmp_path / "out").iterdir())
    own = shutil.copy(tmp_path / "six.csv", tmp_path / "own.csv")
    assert "not such an output" in msimg("explain", model, dataset, "-o", own, "--force", status=1).err


def test_three_adducts_are_one_compound_within_2_ppm(msimg, explain, tmp_path):
    cohort = replace(COHORT, mz_max=260, n_markers=1, marker_adducts=True, mass_error_ppm=1.5)
    msimg("bin", write_cohort(tmp_path / "raw", cohort), "-o", tmp_path / "runs")
    msimg("train", tmp_path / "runs", "-o", tmp_path / "model", "--folds", 2, "--budget", 1)
    rows = explain(tmp_path / "model", tmp_path / "runs")
    mass = compounds_of(cohort).mz[0] - 1.007276
    planted = {"[M+H]+": mass + 1.007276, "[M+Na]+": mass + 22.989221, "[M+K]+": mass + 38.963158}
    assert {row["adduct"]: float(row["mz_apex"]) for row in rows[:3]} == pytest.approx(planted, rel=2e-6)
    assert [float(row["neutral_mass"]) for row in rows[:3]] == pytest.approx([mass] * 3, rel=2e-6)
    assert [row["compound"] for row in rows[:4]] == ["1", "1", "1", "2"]
    assert [float(row["q_value"]) < 0.05 for row in rows[:4]] == [True, True, True, False]


def feature_study(msimg, folder, matrix, *training):
    lines = [["sample", "label", "dose", *(f"M{300 + 5 * n}.25T{600 + n}" for n in range(matrix.shape[1]))]]
    lines += [
        [f"s{n}", "ab"[n % 2], n % 7, *row] for n, row in enumerate(np.where(matrix == 0, None, matrix))
    ]
    write_csv(folder / "table.csv", lines)
    msimg("bin", folder / "table.csv", "-o", folder / "data")
    msimg("train", folder / "data", "-o", folder / "model", "--folds", 2, "--budget", 1, *training)
    return folder / "model", folder / "data"


@pytest.mark.parametrize("logarithms", [False, True])
def test_a_feature_has_its_own_place_and_no_false_fold_change(msimg, explain, tmp_path, logarithms):
    matrix = np.random.default_rng(0).lognormal(12, 0.2, (40, 20))
    matrix[1::2, 7] *= 4
    matrix = np.log2(matrix) if logarithms else matrix
    matrix[::9, 3] = 0  # missing
    first = explain(*feature_study(msimg, tmp_path, matrix))[0]
    assert [first[name] for name in ("mz_min", "mz_max", "mz_apex", "rt_apex_s")] == ["335.25"] * 3 + [
        "607.0"
    ]
    if logarithms:
        assert (first["fold_change"], float(first["difference"])) == ("", pytest.approx(2, abs=0.3))
    else:
        assert float(first["fold_change"]) == pytest.approx(4, rel=0.2)


def test_a_number_has_markers_too(msimg, explain, tmp_path):
    matrix = np.random.default_rng(0).lognormal(12, 0.1, (42, 20))
    matrix[:, 5] /= 1 + np.arange(42) % 7
    study = feature_study(msimg, tmp_path, matrix, "--target", "dose")
    first = explain(*study, "--plot", tmp_path / "markers.png")[0]
    assert (first["feature"], first["higher_in"]) == ("M325.25T605", "low dose")
    assert float(first["log_odds"]) > 1 and float(first["q_value"]) < 1e-6
    assert explain(*study, "--sample", "s6")[0]["feature"] == "M325.25T605"


def test_a_picture_is_not_taken_for_the_table(msimg, tmp_path):
    assert "--plot" in msimg("explain", "model", "runs", "-o", tmp_path / "C.png", status=2).err


def test_an_ion_image_has_each_pixels_share_in_its_place(tmp_path):
    dataset = spectra_dataset(tmp_path, [[1, 3], [2, 2], [4, 1]], "aab")
    pixels = zip(dataset.entries, [(1, 1), (2, 1), (1, 2)], strict=True)
    section = replace(dataset, entries=[replace(entry, pixel=pixel) for entry, pixel in pixels])
    (images,) = ion_images(section, [Box(0, 1, 0, 1)]).values()
    np.testing.assert_allclose(images, [[[0.25, 0.5], [0.8, np.nan]]])
