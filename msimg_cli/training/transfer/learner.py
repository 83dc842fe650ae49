"""A new head on a trained trunk."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import torch
from torch import nn

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.evaluation.learner import Fit, Member, Task
from msimg_cli.plugins import RepresentationOptions
from msimg_cli.steps.chain import Preparation
from msimg_cli.steps.features import prepare
from msimg_cli.system.console import note
from msimg_cli.system.errors import MsimgError
from msimg_cli.system.json_files import Json
from msimg_cli.system.parallel import Workers
from msimg_cli.training.network import Network
from msimg_cli.training.networks import devices
from msimg_cli.training.networks.batches import outputs
from msimg_cli.training.networks.classifier import NetworkClassifier
from msimg_cli.training.networks.learner import NetworkLearner
from msimg_cli.training.networks.settings import Freeze, NetworkSettings
from msimg_cli.training.networks.training_schedule import train_network
from msimg_cli.training.networks.weights import as_tensors, load_trunk
from msimg_cli.training.transfer import ridge_head
from msimg_cli.training.transfer.freezing import FrozenFeatures, freeze
from msimg_cli.training.transfer.trunks import Trunk, descends, trunk_weights

_MOST_KEPT_BYTES = 8 << 30  # of frozen features; past it they are computed in each epoch
_LAYERS_THAT_LEARN = {"all": "frozen", "all-but-last": "last convolution free", "none": "fine-tuned"}


@dataclass(frozen=True)
class TransferLearner:
    """The head is "ridge", "compact" or "paper". Before ridge, free layers learn under a compact one."""

    trunk: Trunk
    freeze: Freeze = "all"
    representation: str | None = None
    options: RepresentationOptions = field(default_factory=RepresentationOptions)
    settings: NetworkSettings = field(default_factory=lambda: NetworkSettings("ridge"))
    _frozen: FrozenFeatures = field(default_factory=FrozenFeatures, init=False, repr=False, compare=False)

    @property
    def name(self) -> str:
        start = f"{self.trunk.backbone} from {self.trunk.name}"
        return f"{start} ({_LAYERS_THAT_LEARN[self.freeze]}, {self.settings.head} head)"

    def from_scratch(self, dataset: Dataset) -> NetworkLearner:
        """The same network on the same input, with no trunk to start from."""
        head = "paper" if self.settings.head == "paper" else "compact"
        representation = self.representation
        if not representation and dataset.kind == "runs" and self.trunk.shape:
            representation = self.trunk.representation if len(self.trunk.shape) == 3 else "peaks"
        settings = replace(self.settings, head=head)
        return NetworkLearner(self.trunk.backbone, representation, self.options, settings)

    def suited_to(self, dataset: Dataset) -> "TransferLearner":
        """With the head that all fits on `dataset` get, so that the one scored is the one shipped."""
        if self.settings.head == "ridge" and len(dataset) > ridge_head.MOST_SAMPLES:
            note(f"over {ridge_head.MOST_SAMPLES:,} samples: training a compact head, not solving for ridge")
            return replace(self, settings=replace(self.settings, head="compact"))
        return self

    def frozen(self, dataset: Dataset) -> "TransferLearner":
        """With only a head to learn, on the input that this one would give `dataset`."""
        return replace(
            self, freeze="all", representation=self.from_scratch(dataset).representation_for(dataset)
        )

    def probe(self, dataset: Dataset) -> "TransferLearner":
        """The quickest learner that shows what the trunk knows."""
        return replace(self.frozen(dataset), settings=replace(self.settings, head="ridge"))

    def fine_tuned(self, task: Task) -> Trunk:
        """The trunk after all its layers have learnt `task` under a new head."""
        settings = self.from_scratch(task.training).settings
        [member] = replace(self, freeze="none", settings=settings).fit(task).members
        state = member.classifier.state()
        weights, shape = trunk_weights(state.arrays), tuple(state.settings["shape"])
        return replace(self.trunk, weights=weights, shape=shape, representation=member.preparation.name)

    @property
    def _descends(self) -> bool:
        return descends(self.freeze, self.settings)

    def fold_workers(self, dataset: Dataset) -> tuple[Workers, int | None]:
        """Folds that only solve stay in this process, where they share the frozen features."""
        return self.from_scratch(dataset).fold_workers(dataset) if self._descends else ("none", None)

    def _check_input(self, dataset: Dataset, dimensions: int) -> None:
        if self.trunk.shape and len(self.trunk.shape) != dimensions:
            kinds = {1: "spectra or peak lists", 3: "patches or images"}
            raise MsimgError(
                f"{dataset.path}: gives {kinds.get(dimensions)}, and the trunk of {self.trunk.name} "
                f"learnt from {kinds.get(len(self.trunk.shape))}; start from a model of the same kind"
            )

    def check(self, dataset: Dataset) -> None:
        if dataset.kind != "runs":
            self._check_input(dataset, 1 if dataset.kind == "spectra" else 3)
        self.from_scratch(dataset).check(dataset)

    def _build(self, shape: tuple[int, ...], task: Task) -> Network:
        learner = self.from_scratch(task.training)
        if self.trunk.weights:
            network = learner.build(shape, task)
            load_trunk(network.trunk, as_tensors(self.trunk.weights), self.trunk.name)
            return network
        return learner.build(shape, task if self.freeze == "none" else replace(task, seed=self.trunk.seed))

    def _descend(self, network: Network, preparation: Preparation, task: Task, device: torch.device) -> Json:
        """Train by gradient descent whatever is not frozen."""
        if self.freeze != "none":
            frozen, rest = freeze(network, self.freeze)
            size = 4 * np.prod(_output_shape(frozen, preparation, task.training, device))
            if size * len(task.training) <= _MOST_KEPT_BYTES:
                kept = partial(self._frozen.of, frozen, self.freeze, preparation, device)
                return train_network(rest, kept, task, device)
        return train_network(network, partial(prepare, preparation), task, device)

    def _solve(
        self, network: Network, preparation: Preparation, task: Task, device: torch.device
    ) -> nn.Module:
        shape = _output_shape(Network(network.trunk, nn.Identity()), preparation, task.training, device)
        pooling = ridge_head.pooling_for(shape, len(task.training))
        kept = self._frozen if self.freeze == "all" else FrozenFeatures()
        features = kept.of(Network(network.trunk, pooling), repr(pooling), preparation, device, task.training)
        return nn.Sequential(pooling, ridge_head.solve_head(features, task))

    def fit(self, task: Task) -> Fit:
        representation = self.from_scratch(task.training).representation_for(task.training)
        preparation = Preparation.fit(representation, task.training, self.options)
        shape = tuple(preparation.transform(task.training.load(0)).shape)
        self._check_input(task.training, len(shape))
        details: Json = {}
        with devices.claim(self.settings.device, task.folder.parent) as device:
            network = devices.place(self._build(shape, task), device).eval()
            if self._descends:
                details = self._descend(network, preparation, task, device)
            if self.settings.head == "ridge":
                network.head = self._solve(network.eval(), preparation, task, device)
        classifier = NetworkClassifier(network, self.trunk.backbone, self.settings.head, shape, device)
        return Fit([Member(preparation, classifier)], details)


def _output_shape(
    layers: Network, preparation: Preparation, dataset: Dataset, device: torch.device
) -> tuple[int, ...]:
    return tuple(next(outputs(layers, prepare(preparation, dataset.subset([0])), device)).shape[1:])
