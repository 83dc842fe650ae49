import csv

import pytest

from builders.networks import changed_in_trunk, spectra, stored
from builders.processes import contents
from msimg_cli.training.transfer import stages as chain

QUICK = "--epochs", 3, "--folds", 2


@pytest.fixture
def datasets(tmp_path):
    shapes = {"first": (2, 120), "second": (3, 77), "target": (4, 200)}
    return [spectra(tmp_path / n, range(30), *shapes[n], seed).path for seed, n in enumerate(shapes)]


def scored(model):
    with (model / "predictions.csv").open(encoding="utf-8") as file:
        return [row["sample"] for row in csv.DictReader(file)]


def test_scenario_a_keeps_stages_lineage_and_retention(msimg, tmp_path, datasets):
    model = tmp_path / "m"
    printed = msimg("cumulate", *datasets, "-o", model, *QUICK).out

    lineage = stored(model, "config.json")["lineage"]
    assert [(s["dataset"], len(s["classes"]), s["n_samples"]) for s in lineage] == [
        ("first", 2, 24),
        ("second", 3, 24),
        ("target", 4, 30),
    ]
    assert "trunk.0.weight" in changed_in_trunk(model / "stages/1", model / "stages/2")
    assert changed_in_trunk(model / "stages/2", model) == set()
    retention = stored(model, "metrics.json")["retention"]
    assert [(r["dataset"], r["final"]["n_samples"]) for r in retention] == [("first", 6), ("second", 6)]
    assert all(r[when]["accuracy"] > 0.8 for r in retention for when in ("after_stage", "final"))
    assert "second" in printed

    msimg("transfer", datasets[2], "--from", model / "stages/1", "-o", tmp_path / "again")
    assert "stage 1 of m" in stored(tmp_path / "again", "config.json")["learner"]
    assert "pretrained trunk" in msimg("predict", model / "stages/1", datasets[0], status=1).err


def test_scenario_b_changes_only_the_last_convolution(msimg, tmp_path, datasets):
    msimg("cumulate", *datasets, "-o", tmp_path / "m", "--scenario", "b", *QUICK)
    assert changed_in_trunk(tmp_path / "m/stages/2", tmp_path / "m") == {"trunk.4.weight", "trunk.4.bias"}


def test_a_stopped_chain_goes_on_from_its_last_stage(msimg, tmp_path, datasets, monkeypatch):
    command, write = ("cumulate", *datasets, "--backbone", "lecun", *QUICK, "-o"), chain.write_trunk

    def fill_the_disk_at_stage_2(folder, *arguments):
        if folder.name == "2":
            raise OSError("no space left")
        write(folder, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(chain, "write_trunk", fill_the_disk_at_stage_2)
        msimg(*command, tmp_path / "resumed", status=1)
    said = msimg(*command, tmp_path / "resumed").err
    msimg(*command, tmp_path / "whole")

    assert "stage 1/2: done in an earlier try" in said and "stage 1/2: epoch" not in said
    assert contents(tmp_path / "resumed") == contents(tmp_path / "whole")


def test_a_chain_goes_on_from_a_model_and_inherits_what_that_has_seen(msimg, tmp_path, datasets):
    msimg("cumulate", *datasets[:2], "-o", tmp_path / "old", *QUICK)
    again = spectra(tmp_path / "again", range(20, 50), 3, 77, seed=1)
    msimg("cumulate", datasets[2], again.path, "--from", tmp_path / "old", "-o", tmp_path / "m", *QUICK)
    lineage = stored(tmp_path / "m", "config.json")["lineage"]
    assert [stage["dataset"] for stage in lineage] == ["first", "second", "target", "again"]
    assert scored(tmp_path / "m") == again.ids[10:]


def test_compare_scores_the_same_samples_and_none_that_a_stage_has_seen(msimg, tmp_path, datasets):
    target = spectra(tmp_path / "overlapping", range(24, 60))
    outcome = msimg("cumulate", *datasets[:2], target.path, "-o", tmp_path / "m", "--compare", *QUICK)

    assert scored(tmp_path / "m") == target.ids[6:] and "never scored" in outcome.err
    metrics = stored(tmp_path / "m", "metrics.json")
    comparison = metrics["comparison"]
    counts = {name: scores["n_samples"] for name, scores in comparison.items()}
    assert counts == {"scratch": 30, "untrained": 30, "transfer": 30, "cumulative": 30}
    assert comparison["transfer"]["learner"] == "lenet from first (frozen, ridge head)"
    assert comparison["cumulative"]["balanced_accuracy"] == metrics["balanced_accuracy"]
    assert all(name in outcome.out for name in comparison)
    assert not (tmp_path / "m/comparison").exists()


def test_a_chain_that_cannot_end_well_is_refused_before_its_first_stage(msimg, tmp_path, datasets):
    one_class = spectra(tmp_path / "one", range(0, 20, 2), seed=5).path
    for target, cause in (datasets[0], "has learnt from every sample"), (one_class, "only one class"):
        said = msimg("cumulate", datasets[0], target, "-o", tmp_path / "m", status=1).err
        assert cause in said and "stage 1" not in said
    assert "two datasets or more" in msimg("cumulate", datasets[0], "-o", tmp_path / "m", status=2).err


def test_two_measurements_of_the_same_subjects_get_a_warning(msimg, tmp_path):
    pair = [spectra(tmp_path / name, n_points=points).path for name, points in (("pos", 90), ("neg", 100))]
    assert (
        "same subjects" in msimg("cumulate", *pair, "-o", tmp_path / "m", "--backbone", "lecun", *QUICK).err
    )
