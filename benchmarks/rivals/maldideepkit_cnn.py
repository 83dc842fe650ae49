"""MaldiDeepKit's CNN, with its own defaults, as a learner of the evaluation loop."""

from dataclasses import dataclass

from msimg_cli.training.matrices import as_matrix
from rivals.on_roots import OnRoots


@dataclass(frozen=True)
class _Fitted:
    estimator: object

    def probabilities(self, features):
        return self.estimator.predict_proba(as_matrix(features))


@dataclass(frozen=True)
class MaldiDeepKitCnn(OnRoots):
    """It expects normalised spectra, and gets the square roots that our own networks get."""

    name = "MaldiDeepKit's CNN"

    def fitted(self, matrix, targets, seed):
        from maldideepkit import MaldiCNNClassifier

        return _Fitted(MaldiCNNClassifier(random_state=seed).fit(matrix, targets))
