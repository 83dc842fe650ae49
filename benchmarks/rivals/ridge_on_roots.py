"""Ridge on standardised square roots, the strongest simple rival, as a learner of the evaluation loop."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax
from sklearn.linear_model import RidgeClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from msimg_cli.training.matrices import as_matrix
from rivals.on_roots import OnRoots


@dataclass(frozen=True)
class _Fitted:
    pipeline: object

    def probabilities(self, features):
        scores = self.pipeline.decision_function(as_matrix(features))
        return softmax(scores if scores.ndim == 2 else np.c_[-scores, scores], axis=1)


@dataclass(frozen=True)
class RidgeOnRoots(OnRoots):
    name = "ridge on square roots"

    def fitted(self, matrix, targets, seed):
        ridge = RidgeClassifierCV(np.logspace(0, 5, 11), class_weight="balanced")
        return _Fitted(make_pipeline(StandardScaler(), ridge).fit(matrix.astype(np.float64), targets))
