import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from builders.models import feature_table, feature_values
from builders.studies import metrics_in
from msimg_cli import load_model
from msimg_cli.training.auto.adaptation import can_adapt


def share_right_and_ok(model, table, labels):
    answers = load_model(model).predict(table)
    return np.mean(
        [(one.label, one.status) == (label, "ok") for one, label in zip(answers, labels, strict=True)]
    )


def parts(folder, labels, count, shift):
    """The first `count` samples of a new batch, and the others."""
    values = feature_values(labels, 9, shift)
    few = feature_table(folder / "few.csv", values[:count], labels[:count])
    return few, feature_table(folder / "rest.csv", values[count:], labels[count:])


def test_five_samples_a_class_mend_a_shifted_batch(msimg, table_model, tmp_path):
    (few, rest), adapted = parts(tmp_path, "ab" * 30, 10, 0.6), tmp_path / "adapted"
    assert "Before it was adapted" in msimg("adapt", table_model, few, "-o", adapted).out
    assert share_right_and_ok(table_model, rest, "ab" * 25) == 0
    assert share_right_and_ok(adapted, rest, "ab" * 25) >= 0.8
    metrics, lineage = metrics_in(adapted), json.loads((adapted / "config.json").read_text())["lineage"]
    assert metrics["n_samples"] == 10 and metrics["balanced_accuracy"] >= 0.9
    assert [stage["n_samples"] for stage in lineage] == [60, 10]
    for learnt_from in few, table_model.with_suffix(".csv"):
        assert "trained on" in msimg("evaluate", adapted, learnt_from, "-o", tmp_path / "s", status=1).err


def test_a_new_class_is_learnt_and_the_old_ones_are_kept(msimg, table_model, tmp_path):
    labels, adapted = "c" * 6 + "abc" * 20, tmp_path / "adapted"
    few, rest = parts(tmp_path, labels, 6, 0)
    assert "'c' is a new class" in msimg("adapt", table_model, few, "-o", adapted).err
    assert load_model(adapted).classes == ["a", "b", "c"]
    assert share_right_and_ok(adapted, rest, labels[6:]) >= 0.8
    msimg("adapt", adapted, rest, "-o", adapted, "--force")
    assert len(load_model(adapted).model.config["lineage"]) == 3


def test_the_held_out_score_of_random_labels_is_not_inflated(msimg, table_model, tmp_path):
    table = feature_table(tmp_path / "random.csv", feature_values("-" * 60, 5), "ab" * 30)
    msimg("adapt", table_model, table, "-o", tmp_path / "adapted")
    assert metrics_in(tmp_path / "adapted")["balanced_accuracy"] < 0.68
    assert load_model(tmp_path / "adapted").model.findings == ["chance"]


def test_a_model_of_a_number_is_adapted(msimg, number_model, tmp_path):
    doses = np.random.default_rng(2).uniform(0, 10, 50)
    values = feature_values("-" * 50, 9, 0.5) * np.exp(0.1 * np.outer(doses, np.arange(40) < 8))
    (tmp_path / "sheet.csv").write_text("sample,dose\n" + "".join(f"few{n}x,{doses[n]}\n" for n in range(10)))
    few = feature_table(tmp_path / "few.csv", values[:10], [""] * 10)
    msimg("adapt", number_model, few, tmp_path / "sheet.csv", "-o", tmp_path / "adapted")
    answers = load_model(tmp_path / "adapted").predict(
        feature_table(tmp_path / "r.csv", values[10:], [""] * 40)
    )
    assert np.abs([one.value for one in answers] - doses[10:]).mean() < 1


@pytest.mark.parametrize(
    ("labels", "cause"),
    [(["a", "B"], "--relabel B=b"), ("ac", "too few"), (["", ""], "no new sample has a label")],
)
def test_labels_that_look_like_mistakes_are_refused(msimg, table_model, tmp_path, labels, cause):
    table = feature_table(tmp_path / "few.csv", feature_values("ab", 9), labels)
    assert cause in msimg("adapt", table_model, table, "-o", tmp_path / "adapted", status=1).err
    assert not (tmp_path / "adapted").exists()


def test_models_without_class_statistics_are_refused(msimg, model, tmp_path):
    stored = Path(__file__).parents[1] / "stored" / "version-1"
    for source, cause in (
        (stored / "models" / "spectra-auto", "format 1"),
        (model, "only the default learner"),
    ):
        assert cause in msimg("adapt", source, stored / "new.csv", "-o", tmp_path / "adapted", status=1).err


def test_it_needs_neither_torch_nor_scikit_learn(table_model, tmp_path):
    code = "import sys; sys.modules.update(torch=None, sklearn=None); from msimg_cli.cli import main; main()"
    few, _ = parts(tmp_path, "ab" * 4, 6, 0.6)
    subprocess.run(
        [sys.executable, "-c", code, "adapt", table_model, few, "-o", tmp_path / "new"], check=True
    )
    assert metrics_in(tmp_path / "new")["n_samples"] == 6


def test_members_that_cannot_learn_stay_only_for_samples_like_the_old_ones(msimg, tmp_path):
    table = feature_table(tmp_path / "small.csv", feature_values("ab" * 10, 0), "ab" * 10)
    msimg("bin", table, "-o", tmp_path / "dataset")
    msimg("train", tmp_path / "dataset", "-o", tmp_path / "model", "--folds", 2)

    def fixed_share(name):
        members = load_model(tmp_path / name).model.config["members"]
        return sum(member["share"] for member in members if not can_adapt(member))

    for name, shift in ("like", 0), ("shifted", 0.6):
        msimg("adapt", tmp_path / "model", parts(tmp_path, "ab" * 3, 4, shift)[0], "-o", tmp_path / name)
    assert fixed_share("model") > fixed_share("like") > fixed_share("shifted") == 0
    # Four samples give no score, so on a shifted batch the model is taken to be weak.
    thresholds = [load_model(tmp_path / name).model.config["ok_from"] for name in ("like", "shifted")]
    assert thresholds[0] < thresholds[1] == 0.9


def test_subjects_of_the_training_are_learnt_from_and_not_scored(msimg, table_model, tmp_path):
    groups, adapted = [f"patient-{number}" for number in range(56, 66)], tmp_path / "adapted"
    table = feature_table(tmp_path / "few.csv", feature_values("ab" * 5, 9), "ab" * 5, group=groups)
    assert "--new-subjects" in msimg("adapt", table_model, table, "-o", adapted).err
    assert metrics_in(adapted)["n_samples"] == 6
    assert load_model(adapted).model.config["lineage"][-1]["n_samples"] == 10
    msimg("adapt", table_model, table, "-o", adapted, "--force", "--new-subjects")
    assert metrics_in(adapted)["n_samples"] == 10
