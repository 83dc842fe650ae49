"""Standardised features, turned onto as few axes as hold them.

Neither PLS nor an L2 penalty notices a rotation, so their answers stay the same. A spectrum has far more
points than a study has samples, and on as many axes as samples a fit is many times quicker.
"""

from dataclasses import dataclass

import numpy as np
from sklearn.preprocessing import StandardScaler

from msimg_cli.system.algebra import principal_axes
from msimg_registry.baselines.search import precise_type, row_blocks


@dataclass(frozen=True)
class Standardised:
    center: np.ndarray  # (features,)
    axes: np.ndarray  # (features, axes), which also divide each feature by its standard deviation

    @classmethod
    def fit(cls, features: np.ndarray) -> "Standardised":
        scaler = StandardScaler(copy=False)
        for block in row_blocks(features):
            scaler.partial_fit(block.astype(np.float64))
        axes = principal_axes(scaler.transform(features.astype(precise_type(features))))[1]
        if not axes.size:  # every sample is the same
            axes = np.zeros((features.shape[1], 1), axes.dtype)
        return cls(scaler.mean_, (axes / scaler.scale_[:, None]).astype(axes.dtype))

    def transform(self, features: np.ndarray) -> np.ndarray:
        """(samples, axes)."""
        rows = np.empty((len(features), self.axes.shape[1]), self.axes.dtype)
        for block, result in zip(row_blocks(features), row_blocks(rows), strict=True):
            result[:] = (block - self.center).astype(rows.dtype) @ self.axes
        return rows


def as_logits(coefficients: np.ndarray, intercepts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Weights (columns, classes) and bias from scikit-learn's, which for two classes are their difference."""
    sides = np.array([[-0.5, 0.5]]) if len(intercepts) == 1 else np.eye(len(intercepts))
    return coefficients.T @ sides, intercepts @ sides
