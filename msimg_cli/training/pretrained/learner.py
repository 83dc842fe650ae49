"""The few-shot learner inside the evaluation loop: `transfer --from cumulative`, and a member of `auto`."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.evaluation.learner import Fit, Learner, Member, Task
from msimg_cli.models.hub.catalogue import BUILT_IN, read_catalogue
from msimg_cli.plugins import PICTURES, RepresentationOptions
from msimg_cli.steps.chain import Preparation, check_accepts
from msimg_cli.steps.features import prepare
from msimg_cli.system.arrays import Arrays
from msimg_cli.system.errors import MsimgError
from msimg_cli.system.parallel import Workers
from msimg_cli.training.networks.settings import NetworkSettings
from msimg_cli.training.pretrained.classifier import Encoder, FewShotClassifier
from msimg_cli.training.pretrained.memory import Memory
from msimg_cli.training.transfer.trunks import DEFAULT_BACKBONE, Trunk, read_trunk

_FEWEST_POINTS = 100  # of a spectrum; fewer are a table of peaks, whatever their columns are called


@cache
def bundled_trunk() -> Trunk:
    """The package's own `cumulative`, whatever a lab's catalogue gives that name to."""
    return read_trunk(read_catalogue(BUILT_IN)["cumulative"].folder, "cumulative")


def kind_of(dataset: Dataset) -> str:
    """The weights that suit it: "spectra" if the columns are in order of m/z, as in a peak list too."""
    binning = dataset.binning
    is_table = dataset.kind != "spectra" or binning.feature_names or binning.n_bins < _FEWEST_POINTS
    return "tables" if is_table else "spectra"


def weights_for(dataset: Dataset, trunk: Trunk | None = None) -> Arrays:
    """Those of the `trunk`, by default the bundled one, that suit the dataset."""
    prefix, weights = f"{kind_of(dataset)}.", (trunk or bundled_trunk()).weights
    return {key.removeprefix(prefix): own for key, own in weights.items() if key.startswith(prefix)}


@dataclass(frozen=True)
class FewShotLearner:
    trunk: Trunk = field(default_factory=bundled_trunk)
    representation: str | None = None
    options: RepresentationOptions = field(default_factory=RepresentationOptions)
    settings: NetworkSettings = field(default_factory=lambda: NetworkSettings("ridge"))  # of `from_scratch`

    @property
    def name(self) -> str:
        return f"few-shot learner from {self.trunk.name}"

    def fold_workers(self, dataset: Dataset) -> tuple[Workers, int | None]:
        return "none", None

    def _representation(self, dataset: Dataset) -> str:
        return self.representation or ("peaks" if dataset.kind == "runs" else "stabilised")

    def check(self, dataset: Dataset) -> None:
        if dataset.kind == "tensors" or self.representation in PICTURES:
            raise MsimgError(
                f"{dataset.path}: gives patches or images, and the trunk of {self.trunk.name} learnt from "
                "spectra or peak lists; start from a model of the same kind"
            )
        check_accepts(self._representation(dataset), dataset)

    def _preparation(self, training: Dataset) -> Preparation:
        options = replace(self.options, extra={"view": "root", **self.options.extra})
        return Preparation.fit(self._representation(training), training, options)

    def _fit(self, task: Task) -> tuple[Preparation, FewShotClassifier, Callable[[], Trunk]]:
        """The trunk with a memory of `task` is made on demand, since only a model that is kept needs it."""
        training = task.training
        preparation = self._preparation(training)
        vectors, targets = prepare(preparation, training), training.targets(task.classes)
        encoder, memory = Encoder.fit(weights_for(training, self.trunk), vectors), None
        if training.kind == "spectra" and not self.representation:  # or the columns' m/z is not known
            kind, weights = kind_of(training), self.trunk.weights
            memory = Memory.of(weights, kind, training.binning, encoder.length, encoder.columns)
        earlier = memory.recalled() if memory else None
        classifier = FewShotClassifier.fit(encoder, vectors, targets, training.groups, earlier)

        def learnt() -> Trunk:
            trunk = replace(self.trunk, shape=(encoder.length,), representation=preparation.name)
            if not memory:
                return trunk
            variation = classifier.variation(vectors, targets)
            return replace(trunk, weights=memory.with_dataset(classifier.coefficients, variation))

        return preparation, classifier, learnt

    def fit(self, task: Task) -> Fit:
        preparation, classifier, learnt = self._fit(task)
        return Fit([Member(preparation, replace(classifier, stored=lambda: learnt().state()))])

    def fine_tuned(self, task: Task) -> Trunk:
        """The trunk with a memory of `task`."""
        return self._fit(task)[2]()

    def frozen(self, dataset: Dataset) -> "FewShotLearner":
        """Itself, since a fit changes none of its weights."""
        return self

    probe = frozen

    def from_scratch(self, dataset: Dataset) -> Learner:
        """What Seddiki compares with: a network that starts from nothing."""
        from msimg_cli.training.networks.learner import NetworkLearner

        representation = self.representation or ("peaks" if dataset.kind == "runs" else None)
        return NetworkLearner(
            DEFAULT_BACKBONE, representation, self.options, replace(self.settings, head="compact")
        )
