"""Standardised features, turned onto as few axes as hold them.

Neither PLS nor an L2 penalty notices a rotation, so their answers stay the same. A spectrum has far more
points than a study has samples, and on as many axes as samples a fit is many times quicker.
"""

from dataclasses import dataclass

import numpy as np
from sklearn.preprocessing import StandardScaler

from msimg_cli.system.algebra import principal_axes
from msimg_registry.baselines.search import precise_type

_ROWS_AT_ONCE = 4096  # the scaler makes a float64 copy of what it is given


@dataclass(frozen=True)
class Standardised:
    rows: np.ndarray  # (samples, axes): `(features - center) @ axes`
    center: np.ndarray  # (features,)
    axes: np.ndarray  # (features, axes), which also divide each feature by its standard deviation

    @classmethod
    def of(cls, features: np.ndarray) -> "Standardised":
        scaler, scaled = StandardScaler(copy=False), features.astype(precise_type(features))
        for start in range(0, len(scaled), _ROWS_AT_ONCE):
            scaler.partial_fit(scaled[start : start + _ROWS_AT_ONCE])
        scaled = scaler.transform(scaled)
        axes = principal_axes(scaled)[1]
        if not axes.size:  # every sample is the same
            axes = np.zeros((features.shape[1], 1), scaled.dtype)
        return cls(scaled @ axes, scaler.mean_, axes / scaler.scale_[:, None])

    def transform(self, features: np.ndarray) -> np.ndarray:
        return (features - self.center) @ self.axes


def as_logits(coefficients: np.ndarray, intercepts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Weights (columns, classes) and bias from scikit-learn's, which for two classes are their difference."""
    sides = np.array([[-0.5, 0.5]]) if len(intercepts) == 1 else np.eye(len(intercepts))
    return coefficients.T @ sides, intercepts @ sides
