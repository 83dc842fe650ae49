import csv
import io
from dataclasses import replace

import numpy as np
import pytest

from builders.networks import runs, spectra, stored, weights_of
from builders.processes import contents
from msimg_cli.training.networks import size as network_size
from msimg_cli.training.networks.classifier import NetworkClassifier
from msimg_cli.training.networks.learner import NetworkLearner
from msimg_registry.backbones import patchnet

QUICK = "--folds", 2, "--epochs"


def test_a_network_learns_and_predicts_new_spectra(msimg, tmp_path):
    old, new = spectra(tmp_path / "old", range(36), 3), spectra(tmp_path / "new", range(50, 62), 3)
    msimg("train", old.path, "-o", tmp_path / "m", "--backbone", "lecun", *QUICK, 20)
    rows = list(csv.DictReader(io.StringIO(msimg("predict", tmp_path / "m", new.path).out)))
    assert [row["label"] for row in rows] == new.labels
    assert stored(tmp_path / "m", "config.json")["members"][0]["preparation"]["name"] == "root"


def test_patchnet_learns_from_runs(msimg, tmp_path):
    patches = "--patches", 2, "--patch-size", 24, "--window", 16
    msimg("train", runs(tmp_path / "d", 24).path, "-o", tmp_path / "m", "--backbone", "patchnet", *patches)
    assert stored(tmp_path / "m", "metrics.json")["accuracy"] > 0.9


def test_keeping_the_output_of_fixed_layers_changes_no_weight(msimg, tmp_path, monkeypatch):
    train = "train", runs(tmp_path / "d").path, "--backbone", "patchnet", "--patch-size", 24, *QUICK, 3, "-o"
    msimg(*train, tmp_path / "kept")
    monkeypatch.setattr(patchnet, "RECIPE", replace(patchnet.RECIPE, fixed_layers=0))
    msimg(*train, tmp_path / "plain")
    kept, plain = weights_of(tmp_path / "kept"), weights_of(tmp_path / "plain")
    for name in plain:
        np.testing.assert_allclose(kept[name], plain[name], atol=1e-6)


def test_one_seed_repeats_exactly_and_another_differs(msimg, tmp_path):
    train = "train", spectra(tmp_path / "d").path, "--backbone", "lecun", "--head", "paper", *QUICK, 3
    for name, seed in ("a", 5), ("b", 5), ("c", 6):
        msimg(*train, "-o", tmp_path / name, "--seed", seed)
    assert contents(tmp_path / "a") == contents(tmp_path / "b")
    assert not np.array_equal(*(weights_of(tmp_path / name)["trunk.0.weight"] for name in "ac"))
    assert stored(tmp_path / "a", "config.json")["members"][0]["preparation"]["name"] == "minmax"


@pytest.mark.parametrize(("free", "cause"), [(16e9, "needs 47.6 GB of memory"), (1e12, "past the 2 GB")])
@pytest.mark.parametrize("command", ["train", "transfer", "cumulate"])
def test_a_head_that_cannot_fit_is_refused_before_any_work(
    msimg, tmp_path, monkeypatch, command, free, cause
):
    monkeypatch.setattr(network_size, "free_memory", lambda: free)
    monkeypatch.setattr(NetworkLearner, "build", None)
    start = {"train": [], "transfer": ["--from", "untrained:"], "cumulate": [spectra(tmp_path / "a").path]}
    long = spectra(tmp_path / "long", range(10), n_points=15_000, seed=1).path
    options = "-o", tmp_path / "m", "--backbone", "vgg9", "--head", "paper"
    (line,) = msimg(command, *start[command], long, *options, status=1).err.splitlines()
    assert "1,984 million parameters" in line and cause in line and "--head compact" in line
    assert not list(tmp_path.glob("*m*"))


def test_the_limit_of_a_container_counts(tmp_path, monkeypatch):
    monkeypatch.setattr(network_size, "_CONTAINER_LIMIT", tmp_path / "memory.max")
    (tmp_path / "memory.max").write_text("1000\n")
    assert network_size.free_memory() == 1000
    (tmp_path / "memory.max").write_text("max\n")
    assert network_size.free_memory() > 1000


def test_a_graph_that_differs_from_torch_is_not_saved(msimg, tmp_path, monkeypatch):
    export = NetworkClassifier.to_onnx

    def export_and_drift(classifier):
        content = export(classifier)
        classifier.network.head[-1].bias.data[0] += 0.1
        return content

    monkeypatch.setattr(NetworkClassifier, "to_onnx", export_and_drift)
    train = "train", spectra(tmp_path / "d").path, "-o", tmp_path / "m", "--backbone", "lecun", *QUICK, 1
    assert "the ONNX export of lecun differs" in msimg(*train, status=1).err
    assert not (tmp_path / "m").exists()


def test_imagenet_weights_are_not_for_spectra(msimg, tmp_path):
    train = "train", spectra(tmp_path / "d").path, "-o", tmp_path / "m", "--backbone", "resnet18"
    assert "ImageNet weights are for images" in msimg(*train, "--weights", "imagenet", status=1).err
