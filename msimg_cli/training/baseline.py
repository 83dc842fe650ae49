"""A classical model on a representation's vectors."""

from dataclasses import dataclass, field

import numpy as np

from msimg_cli import plugins
from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.stack import Stack
from msimg_cli.evaluation.learner import Fit, Member, Task
from msimg_cli.plugins import Problem, RepresentationOptions
from msimg_cli.steps.chain import Preparation, check_accepts
from msimg_cli.steps.features import prepared_blocks
from msimg_cli.system.console import note
from msimg_cli.system.errors import MsimgError, UsageError
from msimg_cli.system.parallel import Workers, on_cluster

DEFAULT_REPRESENTATIONS = {"spectra": "minmax", "runs": "peaks"}
_NOT_SETTINGS = {"name", "holds_samples", "inner_balanced_accuracy", "inner_rmse"}
_SHARED_CELLS = 1 << 27  # what folds that run at once may hold between them


def fits_at_once(n_samples: int, n_features: int) -> int:
    """A fit holds a few copies of its features, or of a matrix with a cell for each pair of samples."""
    return max(1, _SHARED_CELLS // (n_samples * max(n_samples, n_features)))


def default_representation(dataset: Dataset) -> str:
    if dataset.kind not in DEFAULT_REPRESENTATIONS:
        raise MsimgError(
            f"{dataset.path}: holds stacks of patches, and baselines take vectors; "
            "give the dataset of runs, or use `msimg train`"
        )
    return DEFAULT_REPRESENTATIONS[dataset.kind]


@dataclass(frozen=True)
class BaselineLearner:
    model: str
    representation: str
    tune: bool = False
    options: RepresentationOptions = field(default_factory=RepresentationOptions)

    @property
    def name(self) -> str:
        tuned, aligned = "tuned " * self.tune, "aligned " * self.options.align
        return f"{tuned}{self.model} on {aligned}{self.representation}"

    def fold_workers(self, dataset: Dataset) -> tuple[Workers, int | None]:
        """Threads share what a representation remembers of each sample, and import nothing again."""
        if on_cluster():
            return "processes", None
        if dataset.kind == "runs":  # their time goes into the runs, which are spread already
            return "none", None
        return "threads", fits_at_once(len(dataset), dataset.binning.n_bins)

    def check(self, dataset: Dataset) -> None:
        fit = plugins.load("baselines", self.model)
        if dataset.study.has_values and not getattr(fit, "predicts_numbers", False):
            raise UsageError(f"--model {self.model} predicts classes; with --target use --model pls")
        default_representation(dataset)
        check_accepts(self.representation, dataset)

    def fit(self, task: Task) -> Fit:
        training = task.training
        preparation = Preparation.fit(self.representation, training, self.options)
        features, filled = np.empty((len(training), 0), np.float32), 0
        for block in prepared_blocks(preparation, training):
            if isinstance(block[0], Stack) or block[0].ndim != 1:
                raise MsimgError(
                    f"{training.path}: representation {self.representation!r} gives images, and baselines "
                    "take vectors; leave --representation out, or use `msimg train`"
                )
            if not filled:
                features = np.empty((len(training), len(block[0])), np.float32)
            features[filled : (filled := filled + len(block))] = block
        targets = training.targets(task.classes) if task.classes else training.study.values
        problem = Problem(features, targets, training.study.groups, len(task.classes), task.seed)
        classifier = plugins.load("baselines", self.model)(problem, self.tune)
        settings = classifier.state().settings
        if self.tune:
            chosen = [f"{name} {value}" for name, value in settings.items() if name not in _NOT_SETTINGS]
            note(f"{task.title}: {self.model} with {', '.join(chosen) or 'its defaults'}")
        return Fit([Member(preparation, classifier)], {"n_features": features.shape[1], "settings": settings})
