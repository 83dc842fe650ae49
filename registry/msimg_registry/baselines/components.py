"""Changes of coordinates that the linear baselines share."""

from dataclasses import dataclass

import numpy as np

from msimg_cli.training.ridge import components


def standardise(features: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """float64 columns of mean 0 and variance 1, with the centre and scale that made them."""
    center = features.mean(axis=0, dtype=np.float64)
    centred = features - center
    scale = np.where(np.ptp(features, axis=0) > 0, centred.std(axis=0), 1)
    centred /= scale
    return centred, center, scale


@dataclass(frozen=True)
class Principal:
    """All principal components of centred rows, the largest first: `scores == rows @ axes`."""

    scores: np.ndarray  # (samples, components)
    axes: np.ndarray  # (features, components), orthonormal

    @classmethod
    def of(cls, rows: np.ndarray, most: int | None = None) -> "Principal":
        vectors, squares = components(rows)
        if len(squares) == 0:  # identical rows
            return cls(np.zeros((len(rows), 1)), np.zeros((rows.shape[1], 1)))
        vectors, lengths = vectors[:, ::-1][:, :most], np.sqrt(squares[::-1][:most])
        return cls(vectors * lengths, rows.T @ (vectors / lengths))


def per_class(weights: np.ndarray, bias: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """scikit-learn's `coef_` and `intercept_`, which hold one row for two classes, as a column a class."""
    if len(weights) == 1:
        weights, bias = np.vstack([-weights, weights]) / 2, np.hstack([-bias, bias]) / 2
    return weights.T, bias
