"""Who is fitted on and who is scored, watched through a learner that records it."""

from dataclasses import dataclass, field

import numpy as np
import pytest

from builders.datasets import spectra_dataset
from msimg_cli.evaluation.loop import evaluate
from msimg_cli.evaluation.permutations import shuffled_targets
from msimg_cli.evaluation.result import Plan
from msimg_cli.system.errors import MsimgError

GROUPS = np.arange(60) // 2
LABELS = np.array(["a", "b", "c"])[GROUPS % 3]


@dataclass
class Spy:
    """Its own fit: it calls every sample "a", and notes the numbers of those that it is shown."""

    name = "spy"
    folds: list = field(default_factory=list)
    details: dict = field(default_factory=dict)
    shown: list = field(default_factory=list)
    members = ()

    def check(self, dataset):
        pass

    def fold_workers(self, dataset):
        return "none", None

    def fit(self, task):
        self.folds.append({"training": numbers(task.training), "validation": numbers(task.validation)})
        self.n_classes = len(task.classes)
        return self

    def probabilities(self, dataset, among):
        self.folds[-1]["scored"] = numbers(dataset)
        self.shown.append((set(numbers(dataset)), set(numbers(among))))
        return np.eye(self.n_classes)[[0] * len(dataset)]


def numbers(dataset):
    return [int(name[1:]) for name in dataset.ids] if dataset else []


def study(tmp_path, labels=LABELS, groups=GROUPS, matrix=None, **columns):
    matrix = np.random.default_rng(0).random((len(labels), 4)) if matrix is None else matrix
    return spectra_dataset(tmp_path / "dataset", matrix, labels, groups, **columns)


def watched(dataset, unscored=(), **plan):
    spy, never = Spy(), dataset.digests[list(unscored)]
    evaluation = evaluate(dataset, spy, Plan(**plan), dataset.path.with_name("work"), False, never)
    return spy.folds, evaluation


def sizes(fold):
    return [len(fold[part]) for part in ("training", "validation", "scored")]


@pytest.mark.parametrize(
    ("protocol", "count", "usual"),
    [("cv", 5, [48, 0, 12]), ("holdout", 5, None), ("repeated", 10, [36, 12, 12])],
)
def test_no_group_is_on_two_sides(tmp_path, protocol, count, usual):
    folds, evaluation = watched(study(tmp_path), protocol=protocol)
    assert len(folds) == count and evaluation.protocol == protocol
    for fold in folds:
        training, validation, scored = (set(GROUPS[part]) for part in fold.values())
        assert not (training & validation or training & scored or validation & scored)
        assert sum(sizes(fold)) == 60 and (usual is None or sizes(fold) == usual)
    if protocol == "cv":
        assert sorted(index for fold in folds for index in fold["scored"]) == list(range(60))


def test_a_split_column_makes_holdout_the_default(tmp_path):
    folds, evaluation = watched(study(tmp_path, split=["train"] * 48 + ["test"] * 12))
    assert evaluation.protocol == "holdout" and all(fold["scored"] == list(range(48, 60)) for fold in folds)
    assert evaluation.trained_on.size == 48


def test_the_test_part_helps_to_correct_no_other_sample(tmp_path):
    dataset = study(tmp_path, split=["train"] * 48 + ["test"] * 12, batch=GROUPS // 3 % 3)
    spy, test = Spy(), set(range(48, 60))
    evaluate(dataset, spy, Plan(positive="a", sensitivity=0.9), tmp_path / "work")
    assert all(
        among == test if scored == test else among >= scored and not among & test
        for scored, among in spy.shown
    )


def test_a_split_column_that_cuts_a_group_is_refused(tmp_path):
    with pytest.raises(MsimgError, match=r"s00048.*same group"):
        watched(study(tmp_path, split=["train"] * 49 + ["test"] * 11))


@pytest.mark.parametrize("protocol", ["cv", "holdout", "repeated"])
def test_identical_samples_stay_together_even_when_groups_are_ignored(tmp_path, protocol):
    matrix = np.tile(np.random.default_rng(0).random((30, 4)), (2, 1))
    folds, _ = watched(study(tmp_path, matrix=matrix), protocol=protocol, ignore_groups=True)
    assert all(not {i % 30 for i in fold["training"]} & {i % 30 for i in fold["scored"]} for fold in folds)
    assert (
        any(set(GROUPS[fold["training"]]) & set(GROUPS[fold["scored"]]) for fold in folds) or protocol != "cv"
    )


def test_group_by_leaves_whole_batches_out(tmp_path):
    batches = np.arange(60) // 12
    folds, _ = watched(study(tmp_path, batch=batches), group_by="Batch")
    assert sorted(batches[fold["scored"]].tolist() for fold in folds) == [[n] * 12 for n in range(5)]


@pytest.mark.parametrize("protocol", ["cv", "holdout", "repeated"])
def test_what_an_earlier_stage_learnt_from_is_never_scored(tmp_path, protocol):
    folds, _ = watched(study(tmp_path), unscored=range(0, 20, 2), protocol=protocol)
    assert min(index for fold in folds for index in fold["scored"]) >= 20


def test_a_class_with_a_single_group_is_named(tmp_path):
    with pytest.raises(MsimgError, match="rare has a single group"):
        watched(study(tmp_path, ["common"] * 6 + ["rare"] * 2, np.arange(8) // 2))


@pytest.mark.parametrize(
    ("labels", "cause"), [("aaaa", "only one class"), (["a", "b", "", "a"], "no label for s00002")]
)
def test_labels_that_cannot_train_get_one_line_and_leave_nothing(msimg, tmp_path, labels, cause):
    dataset = study(tmp_path, labels, None)
    refusal = msimg("train", dataset.path, "-o", tmp_path / "model", status=1).err
    assert cause in refusal and refusal.count("\n") == 1 and list(tmp_path.iterdir()) == [dataset.path]


@pytest.mark.parametrize("option", ["--backbone", "--representation"])
def test_an_unknown_plugin_gets_one_line_and_leaves_nothing(msimg, tmp_path, option):
    dataset = study(tmp_path)
    refusal = msimg("train", dataset.path, "-o", tmp_path / "model", option, "nonesuch", status=1).err
    assert "unknown" in refusal and refusal.count("\n") == 1 and list(tmp_path.iterdir()) == [dataset.path]


def test_shuffling_moves_the_labels_of_whole_groups(tmp_path):
    dataset = study(tmp_path)
    labels = np.array(shuffled_targets(dataset, np.random.default_rng(0)).labels)
    assert (
        (labels[::2] == labels[1::2]).all() and sorted(labels) == sorted(LABELS) and (labels != LABELS).any()
    )
