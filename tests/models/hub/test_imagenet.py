import json

import numpy as np
import pytest

from builders.datasets import runs_dataset
from msimg_cli.models.hub.client import UnreachableError
from msimg_cli.models.hub.imagenet import SOURCES, imagenet_weights
from msimg_cli.system.arrays import read_arrays
from msimg_cli.system.errors import MsimgError, UsageError


def test_training_starts_from_weights_pulled_from_the_real_hub(tmp_path, msimg):
    try:
        published = imagenet_weights("resnet18")
    except UnreachableError as failure:
        pytest.skip(str(failure))
    runs = np.zeros((8, 96, 96), np.float32)
    runs[:, ::3, ::3] = np.random.default_rng(0).uniform(1, 2, (8, 32, 32))
    runs_dataset(tmp_path / "runs", runs, ["a", "b"] * 4)
    msimg(
        *("train", tmp_path / "runs", "-o", tmp_path / "model", "--backbone", "resnet18"),
        *("--weights", "imagenet", "--representation", "grid", "--patches", 6, "--patch-size", 32),
        *("--epochs", 1, "--folds", 2, "--learning-rate", 1e-5),
    )
    (member,) = json.loads((tmp_path / "model" / "config.json").read_text())["members"]
    trained = read_arrays(tmp_path / "model" / member["weights"])[0]
    deep, stem = trained["trunk.layer4.1.conv2.weight"], trained["trunk.conv1.weight"]
    assert 0 < np.abs(deep - published["layer4.1.conv2.weight"]).max() < 1e-4
    assert stem.shape == (64, 6, 7, 7)
    # Six equal patches excite the stem as a grey picture does.
    np.testing.assert_allclose(stem.sum(axis=1), published["conv1.weight"].sum(axis=1), atol=1e-3)


def test_other_weights_under_the_pinned_name_are_refused(hub):
    address = SOURCES["resnet50"][0]
    hub.add(address.repo, {})
    hub.repos[address.repo].commits[address.revision] = {"model.safetensors": b"other weights"}
    with pytest.raises(MsimgError, match="does not match its hash"):
        imagenet_weights("resnet50")


def test_a_backbone_without_weights_is_told_which_have_them():
    with pytest.raises(UsageError, match="resnet18, resnet50, densenet121"):
        imagenet_weights("efficientnet-b0")
