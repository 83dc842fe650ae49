"""Single epochs of Adam on class-weighted cross-entropy."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from msimg_cli.system.json_files import Json
from msimg_cli.training.network import Network, parameter_count
from msimg_cli.training.networks.augmentation import augment
from msimg_cli.training.networks.batches import load_batch, shuffled
from msimg_cli.training.networks.checkpoint import Progress, TrainingState
from msimg_cli.training.networks.devices import half_precision, place, send

# Parameters. Smaller layers wait for memory, not for multiplications, and gain nothing from 16 bits.
_LARGE_TRUNK, _LARGE_HEAD = 100_000, 1_000_000
_MOST_IN_FORWARD_BATCH = 32


@dataclass(frozen=True)
class Examples:
    features: Sequence[Any]
    targets: np.ndarray  # of all the features
    rows: np.ndarray  # those in use


class Trainer:
    def __init__(self, network: Network, class_weights: np.ndarray, device: torch.device, seed: int) -> None:
        self.network, self.recipe = place(network, device), network.recipe
        self.device, self.seed = device, seed
        self.class_weights = send(class_weights.astype(np.float32), device)
        half = half_precision(device)
        self.trunk_half = half if parameter_count(network.trunk) > _LARGE_TRUNK else None
        self.head_half = half if parameter_count(network.head) > _LARGE_HEAD else self.trunk_half
        self.forward_batch = min(self.recipe.batch_size, _MOST_IN_FORWARD_BATCH)
        learnt = [parameter for parameter in network.parameters() if parameter.requires_grad]
        self.state = TrainingState(
            network,
            torch.optim.Adam(learnt, weight_decay=self.recipe.weight_decay, fused=True),
            torch.amp.GradScaler(device.type, enabled=self.head_half == torch.float16),
            Progress(self.recipe.learning_rate),
        )

    def _seeded(self, *stream: int) -> np.random.Generator:
        """Seed torch too, by the epoch's number, so that a resumed training draws the same numbers."""
        random = np.random.default_rng([self.seed, len(self.state.progress.history), *stream])
        torch.manual_seed(int(random.integers(2**63)))
        return random

    def _logits(
        self, examples: Examples, rows: np.ndarray, random: np.random.Generator | None = None
    ) -> Tensor:
        """With `random`, images are augmented."""
        batch = load_batch(examples.features, rows, self.device, self.trunk_half or torch.float32)
        if random and self.recipe.augment and batch.dim() == 4:
            augment(batch, random)
        with torch.autocast(self.device.type, self.trunk_half, enabled=self.trunk_half is not None):
            features = self.network.features(batch)
        with torch.autocast(self.device.type, self.head_half, enabled=self.head_half is not None):
            return self.network.head(features).float()

    def step(self, examples: Examples, rows: np.ndarray, rate: float, random: np.random.Generator) -> Tensor:
        """Gives the loss as a tensor: nothing here waits for the device."""
        optimiser, scaler = self.state.optimiser, self.state.scaler
        targets = send(examples.targets[rows], self.device)
        loss = cross_entropy(self._logits(examples, rows, random), targets, self.class_weights)
        scaler.scale(loss).backward()
        optimiser.param_groups[0]["lr"] = rate
        scaler.step(optimiser)
        scaler.update()
        optimiser.zero_grad()
        return loss.detach()

    def run_epoch(self, examples: Examples, rates: tuple[float, float]) -> float:
        """One pass, while the learning rate moves from the first of `rates` to the second. Gives the loss."""
        random = self._seeded()
        batches = shuffled(examples.rows, self.recipe.batch_size, random)
        steps = zip(batches, np.linspace(*rates, len(batches), endpoint=False).tolist(), strict=True)
        self.network.train()
        losses = [self.step(examples, rows, rate, random) for rows, rate in steps]
        self.state.progress.steps += len(batches)
        return float(torch.stack(losses).mean())

    @torch.inference_mode()
    def measure_norms(self, examples: Examples, samples: int) -> None:
        """Replace batch norm's running averages, which on a small cohort lag many epochs behind."""
        kinds = nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d
        norms = [m for m in self.network.train().modules() if isinstance(m, kinds) and m.training]
        self.network.eval()
        random = self._seeded(1)
        batches = shuffled(examples.rows, self.forward_batch, random) if norms else []
        for seen, rows in enumerate(batches[: math.ceil(samples / self.forward_batch)], 1):
            for norm in norms:
                norm.train().momentum = 1 / seen
            self._logits(examples, rows, random)
        self.network.eval()

    @torch.inference_mode()
    def validate(self, examples: Examples) -> Json:
        self.network.eval()
        batches = np.array_split(examples.rows, math.ceil(len(examples.rows) / self.forward_batch))
        logits = torch.cat([self._logits(examples, rows) for rows in batches])
        targets = send(examples.targets[examples.rows], self.device)
        return {
            "validation_loss": float(cross_entropy(logits, targets, self.class_weights)),
            "validation_accuracy": float((logits.argmax(dim=1) == targets).float().mean()),
        }
