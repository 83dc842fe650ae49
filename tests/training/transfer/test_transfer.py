import csv
import io
import shutil

import numpy as np
import pytest

from builders.datasets import spectra_dataset
from builders.models import run_quietly
from builders.networks import changed_in_trunk, runs, spectra, stored
from msimg_cli.training.transfer import freezing, ridge_head
from msimg_cli.training.transfer import learner as transfer

LAST_CONVOLUTION = {"trunk.4.weight", "trunk.4.bias"}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    dataset = spectra(folder / "first").path
    run_quietly("train", dataset, "-o", folder / "model", "--backbone", "lenet", "--folds", 2, "--epochs", 4)
    return folder / "model"


@pytest.fixture
def target(tmp_path):
    """Another length, and another number of classes."""
    return spectra(tmp_path / "target", range(30), 5, 333, seed=2).path


@pytest.fixture
def transferred(msimg, tmp_path, source):
    def run(dataset, *options, start=source, status=0):
        outcome = msimg("transfer", dataset, "--from", start, "-o", tmp_path / "m", *options, status=status)
        return outcome.err

    return run


def test_a_new_head_for_other_classes_on_another_axis(msimg, tmp_path, source, target, transferred):
    transferred(target)
    new, model = spectra(tmp_path / "new", range(40, 50), 5, 333, seed=2), tmp_path / "m"
    assert [
        row["label"] for row in csv.DictReader(io.StringIO(msimg("predict", model, new.path).out))
    ] == new.labels
    assert stored(model, "metrics.json")["accuracy"] > 0.9
    assert [stage["dataset"] for stage in stored(model, "config.json")["lineage"]] == ["first", "target"]
    assert changed_in_trunk(source, model) == set()


@pytest.mark.parametrize(
    ("freeze", "head", "changed"),
    [
        ("all", "compact", set()),
        ("all", "paper", set()),
        ("all-but-last", "ridge", LAST_CONVOLUTION),
        ("all-but-last", "compact", LAST_CONVOLUTION),
    ],
)
def test_frozen_layers_stay_bit_identical(tmp_path, source, target, transferred, freeze, head, changed):
    transferred(target, "--freeze", freeze, "--head", head, "--epochs", 3, "--folds", 2)
    assert changed_in_trunk(source, tmp_path / "m") == changed


def test_they_do_so_too_when_their_output_is_too_large_to_keep(
    tmp_path, source, target, transferred, monkeypatch
):
    monkeypatch.setattr(transfer, "_MOST_KEPT_BYTES", 0)
    transferred(target, "--freeze", "all-but-last", "--epochs", 3, "--folds", 2)
    assert changed_in_trunk(source, tmp_path / "m") == LAST_CONVOLUTION


def test_with_nothing_frozen_every_layer_learns(tmp_path, source, target, transferred):
    transferred(target, "--freeze", "none", "--epochs", 3, "--folds", 2)
    assert {"trunk.0.weight", "trunk.1.running_mean", "trunk.5.bias"} <= changed_in_trunk(
        source, tmp_path / "m"
    )


@pytest.mark.parametrize("head", ["ridge", "compact"])
def test_frozen_features_are_computed_once_for_all_epochs_and_folds(target, transferred, monkeypatch, head):
    counts, outputs = [], freezing.outputs

    def counted(layers, features, device):
        counts.append(len(features))
        return outputs(layers, features, device)

    monkeypatch.setattr(freezing, "outputs", counted)
    transferred(target, "--head", head, "--epochs", 4)
    assert sum(counts) == 30


def test_what_the_source_learnt_from_is_never_scored(tmp_path, transferred):
    """Known by content: the names differ. A sample's group goes with it."""
    numbers = [*range(100, 120), 3, 4]
    overlapping = spectra(tmp_path / "overlapping", numbers, groups=[*range(20), 1, 50])
    assert "never scored, as an earlier stage learnt from them: s00020, s00021" in transferred(
        overlapping.path
    )
    with (tmp_path / "m/predictions.csv").open(encoding="utf-8") as file:
        scored = {row["sample"] for row in csv.DictReader(file)}
    assert set(overlapping.ids) - scored == {"s00001", "s00020", "s00021"}


def test_the_sources_own_dataset_cannot_score_it(source, transferred):
    assert "has learnt from every sample" in transferred(source.parent / "first", status=1)


def test_random_labels_score_at_chance(tmp_path, transferred):
    random = np.random.default_rng(0)
    subjects = np.repeat(np.arange(60), 3)
    matrix = random.gamma(2, 1, (60, 64))[subjects] + 0.1 * random.random((180, 64))
    transferred(spectra_dataset(tmp_path / "d", matrix, subjects % 2, subjects).path)
    assert 0.3 < stored(tmp_path / "m", "metrics.json")["accuracy"] < 0.7


def test_a_large_cohort_gets_the_same_head_in_every_fit(tmp_path, target, transferred, monkeypatch):
    monkeypatch.setattr(ridge_head, "MOST_SAMPLES", 29)
    assert "training a compact head" in transferred(target, "--epochs", 2, "--folds", 2)
    config = stored(tmp_path / "m", "config.json")
    assert "compact head" in config["learner"] and config["members"][0]["classifier"]["head"] == "compact"


def test_a_long_output_is_pooled_for_the_ridge_head(tmp_path, target, transferred, monkeypatch):
    monkeypatch.setattr(ridge_head, "_MOST_CELLS", 30 * 64 * 11)
    transferred(target)
    assert stored(tmp_path / "m", "config.json")["members"][0]["classifier"]["parameters"] == 16_544 + 5 * (
        64 * 11 + 1
    )


def test_a_2d_network_goes_to_other_patches_and_classes(msimg, tmp_path, transferred):
    quick, first = ("--folds", 2, "--epochs", 1), tmp_path / "first"
    patches = "--patches", 2, "--patch-size", 24, "--window", 16
    msimg("train", runs(tmp_path / "a").path, "-o", first, "--backbone", "resnet18", *patches, *quick)
    transferred(runs(tmp_path / "b", 12, 3, seed=1).path, "--patches", 1, "--folds", 2, start=first)
    config = stored(tmp_path / "m", "config.json")
    assert len(config["classes"]) == 3 and config["members"][0]["classifier"]["shape"] == [1, 24, 24]
    assert changed_in_trunk(first, tmp_path / "m") == {"trunk.conv1.weight"}  # the stem, for one channel

    shutil.rmtree(tmp_path / "m")
    assert "learnt from patches or images" in transferred(spectra(tmp_path / "s").path, start=first, status=1)


def test_an_untrained_trunk_is_a_control(tmp_path, target, transferred):
    transferred(target, start="untrained:lecun")
    config = stored(tmp_path / "m", "config.json")
    assert config["learner"] == "lecun from an untrained trunk (frozen, ridge head)"
    assert len(config["lineage"]) == 1


def test_sources_that_cannot_serve(msimg, tmp_path, source, target, transferred):
    assert "the trunk of" in transferred(target, "--backbone", "vgg9", status=2)
    assert "no such model" in transferred(target, start=tmp_path / "absent", status=1)
    msimg("baseline", target, "-o", tmp_path / "lda", "--model", "lda", "--folds", 2)
    assert "holds no network" in transferred(target, start=tmp_path / "lda", status=1)
    damaged = shutil.copytree(source, tmp_path / "damaged")
    next(damaged.glob("members/*.weights.safetensors")).write_bytes(b"cut")
    assert "missing or changed" in transferred(target, start=damaged, status=1)
    assert not (tmp_path / "m").exists()
