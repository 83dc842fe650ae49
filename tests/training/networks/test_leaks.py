"""Networks on labels drawn at random for each group. Replicates are near copies, so a leak would show."""

import numpy as np
import pytest

from builders.datasets import runs_dataset, spectra_dataset
from builders.studies import metrics_in

GROUPS = np.arange(120) // 3
PATCHNET = "--backbone", "patchnet", "--patches", 8, "--patch-size", 8, "--window", 4
PATHS = {
    "lecun": ("--backbone", "lecun"),
    "contrast": (*PATCHNET, "--rank-by", "contrast", "--align"),
}


def score(msimg, folder, path, *options):
    random = np.random.default_rng(0)
    labels = random.permutation(list("ab" * 20))[GROUPS]
    values = random.lognormal(5, 1, (40, 16, 200))[GROUPS] * random.lognormal(0, 0.01, (120, 16, 200))
    if path == "lecun":
        spectra_dataset(folder / "data", values[:, 0], labels, GROUPS)
    else:
        runs_dataset(folder / "data", values, labels, GROUPS)
    msimg(
        "train", folder / "data", "-o", folder / "model", "--folds", 3, "--epochs", 16, *PATHS[path], *options
    )
    return metrics_in(folder / "model")["balanced_accuracy"]


@pytest.mark.parametrize("path", PATHS)
def test_random_labels_score_at_chance(msimg, tmp_path, path):
    assert abs(score(msimg, tmp_path, path) - 0.5) <= 0.2  # 2.5 standard errors


def test_splitting_the_groups_does_leak(msimg, tmp_path):
    assert score(msimg, tmp_path, "lecun", "--ignore-groups") > 0.75
