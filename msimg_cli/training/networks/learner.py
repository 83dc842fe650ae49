"""Training a backbone from scratch, or from ImageNet's weights, inside the evaluation loop."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import torch

from msimg_cli import plugins
from msimg_cli.datasets.dataset import Dataset
from msimg_cli.evaluation.learner import Fit, Member, Task
from msimg_cli.models.hub.imagenet import imagenet_weights
from msimg_cli.plugins import RepresentationOptions
from msimg_cli.steps.chain import Preparation, check_accepts
from msimg_cli.steps.features import prepare
from msimg_cli.system.errors import MsimgError, UsageError
from msimg_cli.system.parallel import Workers
from msimg_cli.training.network import Network, Recipe
from msimg_cli.training.networks import devices
from msimg_cli.training.networks.classifier import NetworkClassifier
from msimg_cli.training.networks.settings import NetworkSettings
from msimg_cli.training.networks.size import check_fits
from msimg_cli.training.networks.training_schedule import train_network
from msimg_cli.training.networks.weights import as_tensors, load_trunk
from msimg_cli.training.transfer.freezing import FrozenFeatures, split

_WORTH_A_PROCESS = 1e7  # input cells over all epochs of a fit; a new process takes seconds to import torch
_KEEP_LENGTH = ("minmax", "root")


@dataclass(frozen=True)
class NetworkLearner:
    backbone: str
    representation: str | None = None  # None leaves it to `representation_for`
    options: RepresentationOptions = field(default_factory=RepresentationOptions)
    settings: NetworkSettings = field(default_factory=NetworkSettings)

    @property
    def name(self) -> str:
        start = " from ImageNet" if self.settings.weights else ""
        return self.backbone + start + (f" on {self.representation}" if self.representation else "")

    def representation_for(self, dataset: Dataset) -> str:
        """Seddiki's scaling goes with the published head; roots make a third fewer errors."""
        for_spectra = "minmax" if self.settings.head == "paper" else "root"
        return self.representation or (for_spectra if dataset.kind == "spectra" else "daps")

    def fold_workers(self, dataset: Dataset) -> tuple[Workers, int | None]:
        """A fold for each GPU. On the CPU small networks take a core each, and large ones share them all."""
        gpus = devices.gpu_count(self.settings.device)
        is_small = dataset.kind == "spectra" and self.settings.head != "paper"
        cells = len(dataset) * dataset.binning.n_bins * (self.settings.epochs or Recipe.epochs)
        if not gpus and is_small and cells > _WORTH_A_PROCESS:
            return "processes", None
        return "processes", max(1, gpus)

    def check(self, dataset: Dataset) -> None:
        plugins.load("backbones", self.backbone)
        if dataset.study.has_values:
            raise UsageError("networks predict classes; with --target leave --backbone out")
        devices.gpu_count(self.settings.device)
        if dataset.kind != "tensors":
            check_accepts(self.representation_for(dataset), dataset)
        if self.settings.weights and dataset.kind == "spectra":
            raise MsimgError(
                f"{dataset.path}: holds spectra, and ImageNet weights are for images and patches"
            )
        if self.settings.weights:  # downloaded now, and not by several folds at once
            imagenet_weights(plugins.canonical_name("backbones", self.backbone))
        if dataset.kind == "spectra" and self.representation_for(dataset) in _KEEP_LENGTH:
            self._builder((dataset.binning.n_bins,), len(set(dataset.labels)))

    def _builder(self, shape: tuple[int, ...], n_classes: int) -> Callable[[], Network]:
        """What makes the network, once it is known to fit in memory."""
        build = partial(plugins.load("backbones", self.backbone), shape, n_classes, self.settings.head)
        if self.settings.head == "paper":
            check_fits(build, self.backbone)
        return build

    def build(self, shape: tuple[int, ...], task: Task) -> Network:
        """The network as it is before training, with the user's changes to its recipe."""
        build = self._builder(shape, len(task.classes))
        torch.manual_seed(task.seed)
        network = build()
        given = {name: getattr(self.settings, name) for name in ("epochs", "batch_size", "learning_rate")}
        network.recipe = replace(network.recipe, **{k: v for k, v in given.items() if v is not None})
        if self.settings.weights:
            weights = imagenet_weights(plugins.canonical_name("backbones", self.backbone))
            load_trunk(network.trunk, as_tensors(weights), "ImageNet")
        return network

    def fit(self, task: Task) -> Fit:
        preparation = Preparation.fit(self.representation_for(task.training), task.training, self.options)
        shape = tuple(preparation.transform(task.training.load(0)).shape)
        with devices.claim(self.settings.device, task.folder.parent) as device:
            network = self.build(shape, task)
            learning, features_of = network, partial(prepare, preparation)
            if network.recipe.fixed_layers:
                fixed, learning = split(network, network.recipe.fixed_layers)
                features_of = partial(FrozenFeatures().of, fixed, self.backbone, preparation, device)
            details = train_network(learning, features_of, task, device)
        backbone = plugins.canonical_name("backbones", self.backbone)
        classifier = NetworkClassifier(network, backbone, self.settings.head, shape, device)
        return Fit([Member(preparation, classifier)], details)
