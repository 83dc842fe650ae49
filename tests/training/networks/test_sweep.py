import shutil
from dataclasses import replace

import pytest

from builders.studies import COHORT, peak_table, rows_of, runs_study
from msimg_cli import open_dataset
from msimg_cli.datasets.layout import write_entries
from msimg_cli.patches import candidates
from msimg_cli.training.networks import sweep

QUICK = "--window", 24, "--folds", 2, "--backbone", "patchnet", "--epochs", 1


@pytest.fixture
def runs(tmp_path_factory):
    return runs_study(tmp_path_factory) / "runs"


def test_every_point_is_scored_from_one_search_for_each_size(msimg, runs, tmp_path, monkeypatch):
    searches, find = [], candidates.find_candidates
    monkeypatch.setattr(candidates, "find_candidates", lambda *given: searches.append(1) or find(*given))
    said = msimg("sweep", runs, "-o", tmp_path / "sweep", "--patches", "4,2", "--patch-size", "24,32", *QUICK)
    points = rows_of(tmp_path / "sweep/sweep.csv")
    assert [(point["method"], point["patch_size"], point["patches"]) for point in points] == [
        (method, size, count) for method in ("daps", "grid") for size in ("24", "32") for count in ("2", "4")
    ]
    assert len(searches) == 2 * COHORT.n_runs
    assert said.out.splitlines()[0].split() == ["patch", "size", "patches", "daps", "grid"]
    assert sorted(path.name for path in (tmp_path / "sweep").iterdir()) == ["sweep.csv", "sweep.png"]


def test_a_point_has_the_score_that_train_gives(msimg, runs, tmp_path):
    options = "--patches", 8, "--patch-size", 48, "--window", 24, "--folds", 2, "--backbone", "auto"
    msimg("sweep", runs, "-o", tmp_path / "sweep", "--method", "daps", *options)
    (point,) = rows_of(tmp_path / "sweep/sweep.csv")
    said = msimg("train", runs, "-o", tmp_path / "model", "--representation", "daps", *options).out
    assert said.startswith(f"Balanced accuracy {float(point['balanced_accuracy']):.3f}")
    assert float(point["balanced_accuracy"]) >= 0.9


def test_the_test_part_stays_unseen(msimg, runs, tmp_path, monkeypatch):
    copy = open_dataset(shutil.copytree(runs, tmp_path / "runs"))
    tested = set(copy.ids[:4])
    split = copy.with_samples(lambda s: replace(s, split="test" if s.id in tested else "train"))
    write_entries(copy.path, split.entries)
    seen, evaluate = set(), sweep.evaluate
    monkeypatch.setattr(sweep, "evaluate", lambda d, *a, **k: seen.update(d.ids) or evaluate(d, *a, **k))
    msimg("sweep", copy.path, "-o", tmp_path / "sweep", "--patches", 2, "--patch-size", 32, *QUICK)
    assert seen == set(copy.ids) - tested


def test_a_point_that_fails_does_not_stop_the_others(msimg, runs, tmp_path):
    options = "--patches", 2, "--patch-size", 32, "--min-peaks", 9999, *QUICK
    outcome = msimg("sweep", runs, "-o", tmp_path / "sweep", *options, status=1)
    daps, grid = rows_of(tmp_path / "sweep/sweep.csv")
    assert (daps["balanced_accuracy"], grid["chance"]) == ("", "0.5")
    assert "found no place" in outcome.err and "failed" in outcome.out


@pytest.mark.parametrize("option", [("--patches", "4,x"), ("--patch-size", "0"), ("--method", "tiles")])
def test_bad_lists_are_usage_errors(msimg, runs, tmp_path, option):
    assert option[0] in msimg("sweep", runs, "-o", tmp_path / "sweep", *option, status=2).err


def test_spectra_are_refused(msimg, tmp_path):
    dataset = peak_table(tmp_path / "data", ["a", "b"] * 5).path
    assert "needs runs" in msimg("sweep", dataset, "-o", tmp_path / "sweep", status=1).err
    assert not (tmp_path / "sweep").exists()
