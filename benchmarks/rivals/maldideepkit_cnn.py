"""MaldiDeepKit's CNN, with its own defaults, as a learner of the evaluation loop."""

from dataclasses import dataclass

from msimg_cli.evaluation.learner import Fit, Member
from msimg_cli.plugins import RepresentationOptions
from msimg_cli.steps.chain import Preparation
from msimg_cli.steps.features import prepare
from msimg_cli.training.matrices import as_matrix


@dataclass(frozen=True)
class _Fitted:
    estimator: object

    def probabilities(self, features):
        return self.estimator.predict_proba(as_matrix(features))


@dataclass(frozen=True)
class MaldiDeepKitCnn:
    """It expects normalised spectra, and gets the square roots that our own networks get."""

    name = "MaldiDeepKit's CNN"

    def fold_workers(self, dataset):
        return "none", None

    def check(self, dataset):
        """It takes any spectra."""

    def fit(self, task):
        from maldideepkit import MaldiCNNClassifier

        preparation = Preparation.fit("root", task.training, RepresentationOptions())
        matrix, targets = as_matrix(prepare(preparation, task.training)), task.training.targets(task.classes)
        estimator = MaldiCNNClassifier(random_state=task.seed).fit(matrix, targets)
        return Fit([Member(preparation, _Fitted(estimator))])
