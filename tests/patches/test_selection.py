"""select-patches and build-tensors, as commands."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

from builders import dense_msimg
from builders.datasets import runs_dataset
from builders.sparse_runs import random_run
from msimg_cli import open_dataset
from msimg_cli.patches.settings import PatchSettings

SHAPE = (45, 131)
SMALL = ("--patches", 5, "--patch-size", 9, "--window", 6)


def cohort(count=10, seed=0):
    return [random_run(SHAPE, seed * 100 + number) for number in range(count)]


def select(msimg, dataset, *options, name="patches.json"):
    path = dataset.path.with_name(name)
    msimg("select-patches", dataset.path, "-o", path, *SMALL, *options)
    return path, json.loads(path.read_text())


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("method", ["daps", "grid"])
@pytest.mark.parametrize(("rank_by", "measure"), [("entropy", dense_msimg.entropy), ("mean", np.mean)])
def test_centres_ranking_and_tensors_equal_the_dense_method(msimg, tmp_path, seed, method, rank_by, measure):
    runs = cohort(6, seed)
    dataset = runs_dataset(tmp_path / "runs", runs, "ababab", split=["train"] * 4 + ["test"] * 2)
    options = "--method", method, "--rank-by", rank_by, "--candidates", 12, "--min-peaks", 2
    path, stored = select(msimg, dataset, *options)

    places = [[row, column] for row in range(4, 49, 9) for column in range(4, 135, 9)]
    if method == "daps":
        settings = PatchSettings(patch_size=9, window=6, candidates=12)
        places = dense_msimg.daps(
            [c for run in runs[:4] for c in dense_msimg.candidates(run, settings)], 9, 2
        )
    scores = np.array(dense_msimg.scores(runs[:4], places, 9, measure))
    best = np.argsort(-scores, kind="stable")[:5]
    assert stored["centers"] == [places[index] for index in best]
    assert_allclose(stored["scores"], scores[best])

    msimg("build-tensors", dataset.path, "--patches", path, "-o", tmp_path / "tensors")
    tensors = open_dataset(tmp_path / "tensors")
    assert [entry.sample.split for entry in tensors.entries] == ["train"] * 4 + ["test"] * 2
    for run, tensor in zip(runs, tensors, strict=True):
        expected = [dense_msimg.patch(dense_msimg.normalised(run), center, 9) for center in stored["centers"]]
        assert_allclose(tensor, expected, atol=5e-4, rtol=0)


@pytest.mark.parametrize("options", [(), ("--method", "grid"), ("--rank-by", "contrast"), ("--align",)])
def test_the_test_part_has_no_say(msimg, tmp_path, options):
    runs, labels = cohort(), "ab" * 5
    first = select(msimg, runs_dataset(tmp_path / "first", runs, labels), *options)[1]
    assert len(first["test_samples"]) == 2
    for name in first["test_samples"]:
        runs[int(name[1:])] = np.random.default_rng(int(name[1:])).random(SHAPE)
    second = select(msimg, runs_dataset(tmp_path / "second", runs, labels), *options, name="second.json")[1]
    for key in ("centers", "scores", "test_samples", "preparation"):
        assert second[key] == first[key]


def test_groups_are_set_aside_whole(msimg, tmp_path):
    dataset = runs_dataset(tmp_path / "runs", cohort(20), "aabb" * 5, np.arange(20) // 2)
    numbers = [int(name[1:]) for name in select(msimg, dataset)[1]["test_samples"]]
    assert len(numbers) == 4 and len({number // 2 for number in numbers}) == 2


def test_each_patch_has_its_window(msimg, tmp_path):
    dense = np.zeros(SHAPE)
    dense[20:26, 60:66] = 1 + np.arange(36).reshape(6, 6)
    dataset = runs_dataset(tmp_path / "runs", [dense], "a")
    stored = select(msimg, dataset, "--intensity-threshold", 0, "--patches", 1)[1]
    assert stored["centers"] == [[23, 63]]
    assert stored["patches"] == [{"mz_min": 100.59, "mz_max": 100.68, "rt_min_s": 18.5, "rt_max_s": 27.5}]


def test_contrast_finds_a_faint_marker_that_density_misses(msimg, tmp_path):
    rng, runs = np.random.default_rng(0), np.zeros((12, *SHAPE))
    runs[:, :, :40] = rng.lognormal(6, 0.2, (12, SHAPE[0], 40))
    runs[:, 30:33, 110] = rng.lognormal(4, 0.1, (12, 3)) * np.tile([1, 8], 6)[:, None]
    dataset = runs_dataset(tmp_path / "runs", list(runs), "ab" * 6)
    row, column = select(msimg, dataset, "--rank-by", "contrast")[1]["centers"][0]
    assert abs(row - 31) <= 4 and column == 110
    assert all(column < 50 for _, column in select(msimg, dataset, name="dense.json")[1]["centers"])


def test_runs_whose_labels_chose_the_patches_are_never_scored(msimg, tmp_path):
    dataset = runs_dataset(tmp_path / "runs", cohort(), "ab" * 5)
    path = select(msimg, dataset, "--rank-by", "contrast")[0]
    msimg("build-tensors", dataset.path, "--patches", path, "-o", tmp_path / "tensors")
    refusal = msimg("train", tmp_path / "tensors", "-o", tmp_path / "model", "--protocol", "cv", status=1)
    assert "dataset of runs" in refusal.err and not (tmp_path / "model").exists()


def test_patches_of_other_axes_are_refused(msimg, tmp_path):
    path = select(msimg, runs_dataset(tmp_path / "runs", cohort(), "ab" * 5))[0]
    other = runs_dataset(tmp_path / "other", [random_run((45, 100), 0)], "a")
    refusal = msimg("build-tensors", other.path, "--patches", path, "-o", tmp_path / "tensors", status=1)
    assert "other axes" in refusal.err


@pytest.mark.parametrize("text", ["", "[1]", '{"format": "msimg-patches", "format_version": 1}'])
def test_a_damaged_patch_file_gets_one_line(msimg, tmp_path, text):
    dataset, path = runs_dataset(tmp_path / "runs", cohort(2), "ab"), tmp_path / "patches.json"
    path.write_text(text)
    refusal = msimg("build-tensors", dataset.path, "--patches", path, "-o", tmp_path / "tensors", status=1)
    assert refusal.err.count("\n") == 1 and "patches.json" in refusal.err
