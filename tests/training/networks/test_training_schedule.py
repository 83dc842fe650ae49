"""The schedule, under validation figures that the test dictates."""

import numpy as np
import pytest
import torch
from torch import nn

from builders.networks import spectra
from msimg_cli.evaluation.learner import Task
from msimg_cli.system.errors import MsimgError
from msimg_cli.training.network import Network, Recipe
from msimg_cli.training.networks.devices import CPU
from msimg_cli.training.networks.trainer import Trainer
from msimg_cli.training.networks.training_schedule import train_network


@pytest.fixture
def schedule(tmp_path, monkeypatch):
    """Gives the details, the epoch whose weights are kept, each epoch's rates and rows, and the held rows."""
    dataset = spectra(tmp_path / "d", range(20), groups=np.arange(20) // 4 * 2 + np.arange(20) % 2)

    def run(losses, accuracies=None, own_validation=True, **recipe):
        network, epochs, held = Network(nn.Flatten(), nn.Linear(1, 1), Recipe(**recipe)), [], set()

        def run_epoch(trainer, examples, rates):
            epochs.append((rates, set(examples.rows)))
            nn.init.constant_(network.head.bias, len(epochs))
            trainer.state.progress.steps += 10
            return 1.0

        def validate(trainer, examples):
            held.update(examples.rows)
            accuracy = accuracies[len(epochs) - 1] if accuracies else 0.5
            return {"validation_loss": losses[len(epochs) - 1], "validation_accuracy": accuracy}

        monkeypatch.setattr(Trainer, "run_epoch", run_epoch)
        monkeypatch.setattr(Trainer, "validate", validate)
        validation = dataset if own_validation else None
        task = Task(dataset, sorted(set(dataset.labels)), 0, "fit", tmp_path, validation)
        details = train_network(network, list, task, CPU)
        return details, int(torch.round(network.head.bias)), epochs, held

    run.groups = dataset.groups
    return run


def test_msimg_slows_after_5_flat_epochs_and_stops_after_10(schedule):
    details, kept, epochs, _ = schedule([0.7, 0.6, 0.3, *[0.5] * 61], min_steps=0)
    assert [rates[0] for rates, _ in epochs] == pytest.approx([1e-4] * 8 + [1e-5] * 5)
    assert kept == details["best_epoch"] == 3


def test_patience_is_counted_only_after_enough_steps(schedule):
    details, kept, *_ = schedule([0.7, *[0.9] * 16, 0.2, *[0.9] * 46])
    assert (kept, len(details["history"])) == (18, 28)


def test_seddiki_keeps_the_best_accuracy(schedule):
    assert schedule([0.1, 0.5, 0.4, 0.3], [0.6, 0.9, 0.9, 0.8], keep_best="accuracy", epochs=4)[1] == 3


def test_an_inner_split_keeps_groups_whole_and_is_learnt_from_at_the_end(schedule):
    _, kept, epochs, held = schedule(np.linspace(1, 0, 14), own_validation=False, epochs=16)
    searched = {row for _, rows in epochs[:14] for row in rows}
    assert len(held) == 4 and not set(schedule.groups[list(held)]) & set(schedule.groups[list(searched)])
    assert epochs[14:] == [((1e-4, 5e-5), set(range(20))), ((5e-5, 0), set(range(20)))]
    assert kept == 16


def test_divergence_is_named(schedule):
    with pytest.raises(MsimgError, match="diverged in epoch 2; lower --learning-rate"):
        schedule([0.7, float("nan")])
