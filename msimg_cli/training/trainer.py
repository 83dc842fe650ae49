"""The training of one network: Adam on class-weighted cross-entropy, keeping the best epoch."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from msimg_cli.console import note
from msimg_cli.errors import MsimgError
from msimg_cli.evaluation.splits import split_off
from msimg_cli.storage import Json
from msimg_cli.training.augmentation import augment
from msimg_cli.training.batches import load_batch, outputs, shuffled
from msimg_cli.training.checkpoint import Checkpoint, Progress, TrainingState
from msimg_cli.training.devices import half_precision, place, send
from msimg_cli.training.learner import Task
from msimg_cli.training.network import Network

VALIDATION_FRACTION = 0.2
CLOSING_SHARE = 1 / 8  # of the epochs, kept for learning from the inner validation samples too
NORM_SAMPLES = 48  # batch-norm statistics are measured again on about this many
_REPORT_INTERVAL_S = 5.0


@dataclass(frozen=True)
class Examples:
    features: Sequence[Any]
    targets: np.ndarray  # of all the features
    rows: np.ndarray  # those in use


class Trainer:
    """Runs single epochs. `train_network` decides which."""

    def __init__(self, network: Network, class_weights: np.ndarray, device: torch.device, seed: int) -> None:
        self.network, self.recipe, self.device, self.seed = (
            place(network, device),
            network.recipe,
            device,
            seed,
        )
        self.class_weights = send(class_weights.astype(np.float32), device)
        self.half = half_precision(network, device)
        learnt = [parameter for parameter in network.parameters() if parameter.requires_grad]
        self.state = TrainingState(
            network,
            torch.optim.Adam(learnt, weight_decay=self.recipe.weight_decay, fused=True),
            torch.amp.GradScaler(device.type, enabled=self.half == torch.float16),
            Progress(self.recipe.learning_rate),
        )

    def _logits(self, examples: Examples, rows: np.ndarray, random: np.random.Generator) -> Tensor:
        batch = load_batch(examples.features, rows, self.device)
        if self.recipe.augment and batch.dim() == 4:
            augment(batch, random)
        with torch.autocast(self.device.type, self.half, enabled=self.half is not None):
            return self.network(batch).float()

    def run_epoch(self, examples: Examples, rates: tuple[float, float]) -> float:
        """One pass, while the learning rate moves from the first of `rates` to the second. Gives the loss."""
        state = self.state
        random = np.random.default_rng([self.seed, len(state.progress.history)])
        torch.manual_seed(int(random.integers(2**63)))
        batches = shuffled(examples.rows, self.recipe.batch_size, random)
        total = torch.zeros((), device=self.device)
        self.network.train()
        for rows, rate in zip(batches, np.linspace(*rates, len(batches), endpoint=False), strict=True):
            targets = send(examples.targets[rows], self.device)
            loss = cross_entropy(self._logits(examples, rows, random), targets, self.class_weights)
            state.scaler.scale(loss).backward()
            state.optimiser.param_groups[0]["lr"] = float(rate)
            state.scaler.step(state.optimiser)
            state.scaler.update()
            state.optimiser.zero_grad()
            total += loss.detach()
        state.progress.steps += len(batches)
        return float(total) / len(batches)

    @torch.no_grad()
    def measure_norms(self, examples: Examples, samples: int) -> None:
        """Replace batch norm's running averages, which on a small cohort lag many epochs behind."""
        kinds = nn.modules.batchnorm._BatchNorm
        norms = [layer for layer in self.network.train().modules() if isinstance(layer, kinds)]
        norms = [norm for norm in norms if norm.training]
        self.network.eval()
        random = np.random.default_rng([self.seed, len(self.state.progress.history), 1])
        batches = shuffled(examples.rows, self.recipe.batch_size, random) if norms else []
        for seen, rows in enumerate(batches[: math.ceil(samples / self.recipe.batch_size)], 1):
            for norm in norms:
                norm.train().momentum = 1 / seen
            self._logits(examples, rows, random)
        self.network.eval()

    def validate(self, examples: Examples) -> Json:
        logits = torch.cat(list(outputs(self.network.eval(), examples.features, self.device, examples.rows)))
        targets = send(examples.targets[examples.rows], self.device)
        return {
            "validation_loss": float(cross_entropy(logits, targets, self.class_weights)),
            "validation_accuracy": float((logits.argmax(dim=1) == targets).float().mean()),
        }


class _Course:
    """The epochs of one fit: a search for the best one, then closing epochs on every sample."""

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
        self.trainer.measure_norms(everything, 8 * NORM_SAMPLES)


def train_network(
    network: Network,
    features: Sequence[Any],
    validation_features: Sequence[Any] | None,
    task: Task,
    device: torch.device,
) -> Json:
    """Train `network` in place on the features of `task.training`, and return the details of the fit."""
    targets, epochs = task.training.targets(task.classes), network.recipe.epochs
    everything = Examples(features, targets, np.arange(len(targets)))
    class_weights = len(targets) / len(task.classes) / np.bincount(targets)
    course = _Course(Trainer(network, class_weights, device, task.seed), task)
    if task.validation and validation_features:
        held = task.validation.targets(task.classes)
        course.search(everything, Examples(validation_features, held, np.arange(len(held))), epochs)
    else:
        kept, held = split_off(targets, task.training.groups, VALIDATION_FRACTION, task.seed)
        closing = math.ceil(epochs * CLOSING_SHARE)
        if len(held) and len(kept) > 1 and epochs - closing > 1:
            course.search(
                Examples(features, targets, kept), Examples(features, targets, held), epochs - closing
            )
        else:
            closing = epochs
        course.close(everything, closing)
    progress = course.state.progress
    best = f", of which {progress.best_epoch} validated best" if progress.best_epoch else ""
    note(f"{task.title}: finished at epoch {len(progress.history)}{best}")
    unvalidated = {"validation_loss": None, "validation_accuracy": None}
    history = [unvalidated | epoch for epoch in progress.history]
    return {"history": history, "best_epoch": progress.best_epoch or len(history)}
