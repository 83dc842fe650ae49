"""The GPU path on a real device."""

import numpy as np
import pytest
import torch
from torch import nn

from builders.networks import changed_in_trunk, random_stack, runs, spectra, stored
from msimg_cli import plugins
from msimg_cli.training.network import Network, Recipe
from msimg_cli.training.networks.batches import load_batch
from msimg_cli.training.networks.trainer import Examples, Trainer

pytestmark = [pytest.mark.cuda, pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")]
CUDA = torch.device("cuda", 0)
STACKS = [random_stack((8, 32, 32), seed) for seed in range(8)]


def test_stacks_expand_on_the_device():
    batch = load_batch(STACKS, range(8), CUDA)
    assert batch.device == CUDA
    np.testing.assert_array_equal(batch.cpu(), [np.asarray(stack) for stack in STACKS])


def test_a_step_never_waits_for_the_device():
    trainer = Trainer(plugins.load("backbones", "resnet18")((8, 32, 32), 2, "compact"), np.ones(2), CUDA, 0)
    examples = Examples(STACKS, np.arange(8) % 2, np.arange(8))
    trainer.run_epoch(examples, (1e-4, 1e-4))
    torch.cuda.set_sync_debug_mode("error")
    try:
        loss = trainer.step(examples, examples.rows, 1e-4, np.random.default_rng(0))
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert loss.isfinite()


@pytest.mark.parametrize("shape", [(50,), (2, 20, 20)])
def test_steps_learn_what_the_cpu_learns(shape):
    """With two sizes of batch, a falling rate, and validation between the epochs."""
    features = np.random.default_rng(0).random((21, *shape), np.float32)
    examples = Examples(list(features), np.arange(21) % 2, np.arange(21))

    def trained(device):
        torch.manual_seed(0)
        channels = shape[0] if len(shape) > 1 else 1
        trunk = nn.Sequential(nn.Conv2d(channels, 3, (1, 3), bias=False), nn.BatchNorm2d(3), nn.Flatten())
        head = nn.Linear(3 * features[0].size // channels // shape[-1] * (shape[-1] - 2), 2)
        trainer = Trainer(Network(trunk, head, Recipe(augment=False)), np.array([1, 2]), device, 0)
        losses = []
        for rate in 1e-3, 1e-3, 1e-4, 1e-5:
            losses.append(trainer.run_epoch(examples, (rate, rate / 2)))
            trainer.measure_norms(examples, 16)
            losses.append(trainer.validate(examples)["validation_loss"])
        return losses

    assert trained(CUDA) == pytest.approx(trained(torch.device("cpu")), rel=5e-3)


def test_patches_train_and_export(msimg, tmp_path):
    options = "--backbone", "resnet18", "--patches", 2, "--patch-size", 16, "--window", 8, "--epochs", 4
    msimg("train", runs(tmp_path / "d").path, "-o", tmp_path / "m", *options, "--device", "cuda")
    assert stored(tmp_path / "m", "metrics.json")["n_samples"] == 12


def test_spectra_are_learnt_and_the_model_answers_on_the_cpu(msimg, tmp_path):
    options = "--backbone", "lecun", "--folds", 2, "--epochs", 30, "--device", "cuda"
    msimg("train", spectra(tmp_path / "d").path, "-o", tmp_path / "m", *options)
    assert stored(tmp_path / "m", "metrics.json")["accuracy"] > 0.9


def test_cumulate(msimg, tmp_path):
    chain = spectra(tmp_path / "a", seed=1).path, spectra(tmp_path / "b").path
    options = "--backbone", "lenet", "--scenario", "B", "--epochs", 4, "--device", "cuda"
    msimg("cumulate", *chain, "-o", tmp_path / "m", *options)
    assert stored(tmp_path / "m", "metrics.json")["accuracy"] > 0.9
    assert changed_in_trunk(tmp_path / "m/stages/1", tmp_path / "m") == {"trunk.4.weight", "trunk.4.bias"}
