import signal
import subprocess
import sys

import pytest
import torch
from torch import nn
from torch.testing import assert_close

from builders.networks import random_stack, spectra
from builders.processes import contents
from msimg_cli.evaluation.learner import Task
from msimg_cli.training.network import Network, Recipe
from msimg_cli.training.networks import checkpoint
from msimg_cli.training.networks.devices import CPU
from msimg_cli.training.networks.training_schedule import train_network

# Saves after every epoch, and is killed as it is about to put its ninth checkpoint in place.
KILLED = """
import os, signal, sys
from msimg_cli.cli import main
from msimg_cli.training.networks import checkpoint
checkpoint.INTERVAL_S = checkpoint._WORK_PER_SAVE = 0
saves = []
def watch(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith("checkpoint.safetensors"):
        saves.append(1)
        if len(saves) == 9:
            os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(watch)
main()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="no SIGKILL")
def test_train_killed_midway_resumes_to_the_undisturbed_result(msimg, tmp_path):
    dataset = spectra(tmp_path / "d").path
    train = "train", str(dataset), "--backbone", "lenet", "--epochs", "6", "--folds", "2", "-o"
    killed = subprocess.run([sys.executable, "-c", KILLED, *train, tmp_path / "resumed"], capture_output=True)
    assert killed.returncode == -signal.SIGKILL and not (tmp_path / "resumed").exists()

    said = msimg(*train, tmp_path / "resumed").err
    msimg(*train, tmp_path / "whole")

    assert "fold 1/2: done in an earlier try" in said and "fold 2/2: resuming after epoch 2" in said
    assert contents(tmp_path / "resumed") == contents(tmp_path / "whole")


def test_a_fit_stopped_after_every_epoch_equals_one_that_never_was(tmp_path, monkeypatch):
    """Through augmentation, dropout, a cut in the rate, the early stop and the closing epochs."""
    dataset, stacks = spectra(tmp_path / "d"), [random_stack((3, 20, 20), seed) for seed in range(24)]

    def fit(name):
        torch.manual_seed(0)
        trunk = nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.Flatten(), nn.Dropout())
        recipe = Recipe(1e-2, epochs=24, slow_after=2, stop_after=3, min_steps=0)
        network = Network(trunk, nn.Linear(4 * 18 * 18, 2), recipe)
        (tmp_path / name).mkdir(exist_ok=True)
        task = Task(dataset, sorted(set(dataset.labels)), 0, "fit", tmp_path / name)
        return train_network(network, lambda _: stacks, task, CPU), network.state_dict()

    expected, weights = fit("whole")
    monkeypatch.setattr(checkpoint, "INTERVAL_S", 0)
    monkeypatch.setattr(checkpoint, "_WORK_PER_SAVE", 0)
    write = checkpoint.write_arrays

    def write_and_stop(*arguments):
        write(*arguments)
        raise InterruptedError

    monkeypatch.setattr(checkpoint, "write_arrays", write_and_stop)
    for _ in expected["history"]:
        with pytest.raises(InterruptedError):
            fit("stopped")
    details, resumed = fit("stopped")

    assert details == expected and 5 < len(details["history"]) < 24
    assert_close(resumed, weights, atol=0, rtol=0)
