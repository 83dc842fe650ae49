"""Which epochs a network is trained for: the papers' search for the best, then a few on every sample."""

import math
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.evaluation.learner import Task
from msimg_cli.evaluation.splits import split_off
from msimg_cli.system.console import note
from msimg_cli.system.errors import MsimgError
from msimg_cli.system.json_files import Json
from msimg_cli.training.losses import class_weights
from msimg_cli.training.network import Network
from msimg_cli.training.networks.checkpoint import Checkpoint
from msimg_cli.training.networks.trainer import Examples, Trainer

VALIDATION_FRACTION = 0.2
CLOSING_SHARE = 1 / 8  # of the epochs, kept for learning from the inner validation samples too
NORM_SAMPLES, FINAL_NORM_SAMPLES = 16, 256  # batch-norm statistics are measured again on this many
_REPORT_INTERVAL_S = 5.0


class _Schedule:
    def __init__(self, trainer: Trainer, task: Task) -> None:
        self.trainer, self.state, self.recipe, self.title = trainer, trainer.state, trainer.recipe, task.title
        self.checkpoint = Checkpoint(task.folder / "checkpoint.safetensors", self.state)
        if self.checkpoint.restore():
            note(f"{self.title}: resuming after epoch {len(self.state.progress.history)}")
        self.reported_at = time.monotonic()

    def _record(self, figures: Json) -> None:
        history = self.state.progress.history
        if not all(map(math.isfinite, figures.values())):
            raise MsimgError(
                f"{self.title}: training diverged in epoch {len(history) + 1}; lower --learning-rate"
            )
        history.append({"epoch": len(history) + 1, **figures})
        if len(history) == 1 or time.monotonic() > self.reported_at + _REPORT_INTERVAL_S:
            listed = ", ".join(f"{name.replace('_', ' ')} {value:.3f}" for name, value in figures.items())
            note(f"{self.title}: epoch {len(history)}/{self.recipe.epochs}, {listed}")
            self.reported_at = time.monotonic()

    def _rank(self, epoch: Json) -> tuple[float, float]:
        by_accuracy = self.recipe.keep_best == "accuracy"
        return -epoch["validation_accuracy"] if by_accuracy else 0, epoch["validation_loss"]

    def search(self, training: Examples, validation: Examples, epochs: int) -> None:
        """The papers' schedule. It ends with the best epoch's weights in the network."""
        state, progress, recipe = self.state, self.state.progress, self.recipe
        while progress.search_ended is None:
            loss = self.trainer.run_epoch(training, (progress.learning_rate,) * 2)
            self.trainer.measure_norms(training, NORM_SAMPLES)
            self._record({"loss": loss, **self.trainer.validate(validation)})
            latest = progress.history[-1]
            if min(progress.history, key=self._rank) is latest:
                progress.best_epoch = latest["epoch"]
                state.best = {name: tensor.clone() for name, tensor in state.network.state_dict().items()}
            improved = min(progress.history, key=lambda epoch: epoch["validation_loss"]) is latest
            is_early = progress.steps < recipe.min_steps
            progress.flat_epochs = 0 if improved or is_early else progress.flat_epochs + 1
            if progress.flat_epochs >= recipe.stop_after or latest["epoch"] == epochs:
                progress.search_ended = latest["epoch"]
                state.network.load_state_dict(state.best)
                state.best = {}
            elif progress.flat_epochs and progress.flat_epochs % recipe.slow_after == 0:
                progress.learning_rate /= 10
            self.checkpoint.save_if_due()

    def close(self, everything: Examples, epochs: int) -> None:
        """Nothing is left to validate on, so the rate falls to zero and the last weights are settled ones."""
        progress = self.state.progress
        rates = np.linspace(progress.learning_rate, 0, epochs + 1)
        for epoch in range(len(progress.history) - (progress.search_ended or 0), epochs):
            self._record({"loss": self.trainer.run_epoch(everything, (rates[epoch], rates[epoch + 1]))})
            self.checkpoint.save_if_due()


def train_network(
    network: Network, features_of: Callable[[Dataset], Sequence[Any]], task: Task, device: torch.device
) -> Json:
    """Train `network` in place on the features of `task.training`, and return the details of the fit."""
    features = features_of(task.training)
    targets, epochs = task.training.targets(task.classes), network.recipe.epochs
    everything = Examples(features, targets, np.arange(len(targets)))
    schedule = _Schedule(Trainer(network, class_weights(targets), device, task.seed), task)
    if task.validation:
        held = task.validation.targets(task.classes)
        schedule.search(
            everything, Examples(features_of(task.validation), held, np.arange(len(held))), epochs
        )
    else:
        kept, held = split_off(targets, task.training.study.groups, VALIDATION_FRACTION, task.seed)
        closing = math.ceil(epochs * CLOSING_SHARE)
        if len(held) and len(kept) > 1 and epochs - closing > 1:
            schedule.search(
                Examples(features, targets, kept), Examples(features, targets, held), epochs - closing
            )
        else:
            closing = epochs
        schedule.close(everything, closing)
    schedule.trainer.measure_norms(everything, FINAL_NORM_SAMPLES)
    progress = schedule.state.progress
    best = f", of which {progress.best_epoch} validated best" if progress.best_epoch else ""
    note(f"{task.title}: finished at epoch {len(progress.history)}{best}")
    unvalidated = {"validation_loss": None, "validation_accuracy": None}
    history = [unvalidated | epoch for epoch in progress.history]
    return {"history": history, "best_epoch": progress.best_epoch or len(history)}
