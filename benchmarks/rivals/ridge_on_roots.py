"""Ridge on standardised square roots, the strongest simple rival, as a learner of the evaluation loop."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax
from sklearn.linear_model import RidgeClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from msimg_cli.evaluation.learner import Fit, Member
from msimg_cli.plugins import RepresentationOptions
from msimg_cli.steps.chain import Preparation
from msimg_cli.steps.features import prepare
from msimg_cli.training.matrices import as_matrix


@dataclass(frozen=True)
class _Fitted:
    pipeline: object

    def probabilities(self, features):
        scores = self.pipeline.decision_function(as_matrix(features))
        return softmax(scores if scores.ndim == 2 else np.c_[-scores, scores], axis=1)


@dataclass(frozen=True)
class RidgeOnRoots:
    name = "ridge on square roots"

    def fold_workers(self, dataset):
        return "none", None

    def check(self, dataset):
        """It takes any spectra or table."""

    def fit(self, task):
        preparation = Preparation.fit("root", task.training, RepresentationOptions())
        matrix, targets = as_matrix(prepare(preparation, task.training)), task.training.targets(task.classes)
        ridge = RidgeClassifierCV(np.logspace(0, 5, 11), class_weight="balanced")
        pipeline = make_pipeline(StandardScaler(), ridge).fit(matrix.astype(np.float64), targets)
        return Fit([Member(preparation, _Fitted(pipeline))])
