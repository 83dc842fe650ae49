"""benchmarks/papers.py, on simulated data and with one epoch."""

import re
from importlib import import_module
from pathlib import Path

import pytest

from msimg_cli.simulation.cohort import Cohort
from msimg_cli.simulation.spectra import SpectraSet, write_spectra_table

CELL = re.compile(r"\d\.\d\d \(\d\.\d\d–\d\.\d\d\)")


@pytest.fixture(autouse=True)
def benchmarks(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")


@pytest.fixture
def papers(capsys, tmp_path):
    """Gives the rows of each table by its title, and the messages."""

    def run(*arguments):
        shared = "--work", tmp_path / "work", "--protocol", "cv", "--folds", 2, "--epochs", 1
        import_module("papers").main([str(argument) for argument in (*shared, *arguments)])
        out, err = capsys.readouterr()
        blocks = [block.strip().splitlines() for block in out.split("### ")[1:]]
        return {
            lines[0].split(":")[0]: [row[2:-2].split(" | ") for row in lines[4:]] for lines in blocks
        }, err

    return run


def filled(row):
    return [bool(CELL.match(cell)) for cell in row]


def test_the_tables_of_spectra_are_filled_and_a_second_run_computes_nothing(papers, tmp_path):
    for seed, name in enumerate("abct"):
        write_spectra_table(tmp_path / f"{name}.csv", SpectraSet(12, 2, n_points=200, seed=seed))
    arguments = "--spectra", tmp_path, "--chain", *"abc", "--targets", *"tc", "--skip", "lecun|vgg9|rf"
    tables, said = papers(*arguments)
    assert "epoch" in said and "CPU s" in said
    assert [row[-2:] for row in tables["The sets"]] == [["200", "20"]] * 4
    assert [filled(row[1:]) for row in tables["Table 1"]] == [[False, True, False]] * 2
    assert [filled(row[2:4]) for row in tables["Table 2"]] == [[True, True]] * 2
    # Scenario B's trunk has learnt from c.
    assert [filled(row[2::2]) for row in tables["Table 3"]] == [[True, True], [True, False]]
    assert filled(tables["Table 4"][0]) == [True] * 5
    assert filled(tables["Table 5"][0][1:]) == [True, True, False, True, True, False, True]
    assert filled(tables["Bins ten times as wide"][0][2:7]) == [True] * 5
    again, said = papers(*arguments)
    assert again == tables
    assert "epoch" not in said and "CPU s" not in said


def test_a_cohort_of_runs_gets_peak_lists_against_patches(papers, monkeypatch):
    monkeypatch.setattr("papers.SIMULATED", Cohort(n_runs=8, n_scans=80, n_compounds=20, noise_points=5))
    skipped = "rf|lda|resnet|densenet", "b0.* peaks"
    arguments = "--simulated", "--patches", 2, "--patch-size", 32, "--skip", *skipped
    tables, _ = papers(*arguments)
    assert papers(*arguments) == (tables, "")
    rows = {row[0]: filled(row[1:]) for row in tables["Peak lists against patches"]}
    assert rows["svm"] == [True] * 4 + [False] * 2
    assert rows["efficientnet-b0"] == [False] * 4 + [True] * 2


def test_a_gain_is_paired_and_is_bold_only_if_every_resample_agrees():
    gain_cell = import_module("paper_tables.scores").gain_cell

    def score(right):
        return {"answers": [2] * len(right), "right": right}

    assert gain_cell([score([2, 1] * 5)], [score([1, 0] * 5)]) == "**+50.0 (+50.0 to +50.0)**"
    assert gain_cell([score([2, 0])], [score([0, 2])]) == "+0.0 (-100.0 to +100.0)"
    assert gain_cell([None], [score([1])]) == "–"
