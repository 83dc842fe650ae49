"""The study that every stage reads: its groups, its QCs and blanks, and its number to predict."""

import json
from dataclasses import replace

import numpy as np
import pytest

from builders.datasets import spectra_dataset
from builders.studies import metrics_in, peak_table, rows_of
from msimg_cli import train
from msimg_cli.evaluation.result import Plan
from msimg_cli.evaluation.settling import settle
from msimg_cli.evaluation.subjects import of_training_subjects, write_subjects
from msimg_cli.system.errors import MsimgError

PATIENTS = np.array([f"P{n // 3}" for n in range(48)])
LABELS = np.array(["a", "b"])[np.arange(48) // 3 % 2]


def test_a_group_column_a_patient_column_and_group_by_give_the_same_model(msimg, tmp_path):
    ways = {
        "group": ({"groups": PATIENTS}, ()),
        "spelt": ({"Patient ID": PATIENTS}, ()),
        "asked": ({"tube": PATIENTS}, ("--group-by", "Tube")),
    }
    results = []
    for name, (columns, options) in ways.items():
        dataset, model = (
            peak_table(tmp_path / name / "data", LABELS, gain=1.4, **columns),
            tmp_path / name / "m",
        )
        msimg("baseline", dataset.path, "-o", model, "--model", "lda", *options)
        config = json.loads((model / "config.json").read_text())
        metrics = metrics_in(model) | {"plan": None}
        results.append(
            (metrics, config["temperature"], config["novelty"], rows_of(model / "predictions.csv"))
        )
    assert results[0] == results[1] == results[2] and results[0][0]["n_groups"] == 16


def test_groups_that_share_a_patient_are_joined(tmp_path):
    dataset = peak_table(tmp_path, LABELS, groups=np.arange(48), patient=PATIENTS)
    assert len(set(settle(dataset, Plan()).groups)) == 16


def test_qcs_and_blanks_are_no_class(msimg, tmp_path):
    dataset = peak_table(tmp_path / "data", [*LABELS, *["QC"] * 6, *["blank"] * 4])
    said = msimg("baseline", dataset.path, "-o", tmp_path / "model", "--model", "lda").err
    metrics = metrics_in(tmp_path / "model")
    assert (metrics["classes"], metrics["n_samples"]) == (["a", "b"], 48) and "6 QCs and 4 blanks" in said


def test_a_shorter_range_in_one_class_is_not_learnt(msimg, tmp_path):
    matrix = np.random.default_rng(0).lognormal(5, 0.2, (48, 200))
    matrix[LABELS == "a", 190:] = 0
    dataset = spectra_dataset(tmp_path / "data", matrix, LABELS)
    msimg("baseline", dataset.path, "-o", tmp_path / "model", "--model", "lda")
    assert metrics_in(tmp_path / "model")["balanced_accuracy"] < 0.7


def test_align_is_refused_for_spectra(msimg, tmp_path):
    dataset = peak_table(tmp_path / "data", LABELS)
    assert (
        "--align moves retention times"
        in msimg("train", dataset.path, "-o", tmp_path / "m", "--align", status=1).err
    )


def test_numbers_as_people_type_them(tmp_path):
    dataset = peak_table(tmp_path, ["a"] * 6, Dose=["1,5", " 2 ", "NA", "", "−3", "1e2"])
    study = settle(dataset, Plan(target="dose")).study
    assert study.values.tolist() == [1.5, 2, -3, 100] and set(study.labels) == {""}


@pytest.mark.parametrize(
    ("cells", "cause"),
    [(["1", "<5", "2"], "dose of s00001 is '<5'"), (["2", "2", ""], "the same dose"), ([""] * 3, "is empty")],
)
def test_a_target_that_is_no_number_is_refused(tmp_path, cells, cause):
    with pytest.raises(MsimgError, match=cause):
        settle(peak_table(tmp_path, ["a"] * 3, dose=cells), Plan(target="dose"))


def test_training_subjects_are_known_again_by_any_of_their_names(tmp_path):
    def renamed(dataset, names):
        return dataset.with_samples(lambda sample: replace(sample, id=names[int(sample.id[1:])]))

    def known(training, plan, cohort):
        write_subjects(tmp_path, settle(training, plan))
        return of_training_subjects(tmp_path, settle(cohort, Plan("external"))).tolist()

    training, people = peak_table(tmp_path / "old", LABELS, tube=PATIENTS), ["P1", "P99"]
    for number, columns in enumerate([{"groups": people}, {"Subject ID": people}, {"Tube": people}]):
        cohort = peak_table(tmp_path / f"new{number}", ["a", "b"], **columns)
        assert known(training, Plan(group_by="tube"), cohort) == [True, False]
    training = renamed(training, [f"{name}_rep{n % 3}" for n, name in enumerate(PATIENTS)])
    assert known(training, Plan(), renamed(cohort, ["P98_rep1", "P2_rep9"])) == [False, True]


def test_one_section_is_scored_on_blocks_and_said_to_be(tmp_path, monkeypatch):
    monkeypatch.setenv("MSIMG_NO_REPORT", "1")
    y, x = np.divmod(np.arange(900), 30)
    dataset = peak_table(tmp_path / "data", np.where(x < 15, "tumour", "stroma"), groups=["section"] * 900)
    pixels = [replace(entry, pixel=(int(x[entry.row]), int(y[entry.row]))) for entry in dataset.entries]
    metrics = train(replace(dataset, entries=pixels), tmp_path / "model", budget=1)
    assert [finding["kind"] for finding in metrics["findings"]] == ["one-section"]
    folds = {int(row["sample"][1:]): row["fold"] for row in rows_of(tmp_path / "model" / "predictions.csv")}
    assert all(folds.get(at + step, fold) == fold for at, fold in folds.items() for step in (1, 29, 30, 31))
