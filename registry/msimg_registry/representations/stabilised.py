"""Views of a spectrum in which the noise is about even, and the overall intensity does not matter."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, ClassVar, Literal, Self

import numpy as np

from msimg_cli.plugins import RepresentationOptions, State

if TYPE_CHECKING:
    from msimg_cli.datasets.binning import Binning
    from msimg_cli.datasets.dataset import Dataset

_WIDTH_FROM = 200  # spectra
_WIDEST = 256  # columns
_BASELINE_REACH, _SURROUNDINGS_REACH = 4, 50  # columns on each side
_COARSEST_BAND = 100  # columns
_FLAT = 1e-6  # keeps a flat spectrum from dividing by zero


# Each function below takes a (samples, columns) matrix, and works on every row by itself.


def _blurred(values: np.ndarray, step: int = 1) -> np.ndarray:
    padded = np.concatenate([values[:, :1], values, values[:, -1:]], axis=1) / 4
    return padded[:, :-2:step] + 2 * padded[:, 1:-1:step] + padded[:, 2::step]


def _unit_roots(values: np.ndarray) -> np.ndarray:
    """Cube roots lie between the square root, right for counting noise, and the log, right for dilution."""
    roots = np.cbrt(values)
    sizes = np.sqrt(np.vecdot(roots, roots) / roots.shape[1])[:, None]
    return roots / np.where(sizes > 0, sizes, 1)


def _running_mean(values: np.ndarray, reach: int) -> np.ndarray:
    """By sums of 1, 2, 4, ... neighbours, which unlike a running total are exact enough in float32."""
    n_columns, width = values.shape[1], 2 * reach + 1
    sums = np.concatenate([values[:, :1].repeat(reach, 1), values, values[:, -1:].repeat(reach, 1)], axis=1)
    total, start, size = sums[:, :n_columns].copy(), 1, 1
    while start < width:
        sums, size = sums[:, :-size] + sums[:, size:], 2 * size
        if width & size:
            total += sums[:, start : start + n_columns]
            start += size
    return total / width


def _bands(values: np.ndarray) -> list[np.ndarray]:
    levels = [_unit_roots(values)]
    while levels[-1].shape[1] >= 2 * _COARSEST_BAND:
        levels.append(_blurred(levels[-1], 2))
    return [level - _running_mean(level, _BASELINE_REACH) for level in levels]


def _over_surroundings(band: np.ndarray) -> np.ndarray:
    sizes = np.abs(band)
    return band / (_running_mean(sizes, _SURROUNDINGS_REACH) + (sizes.mean(axis=1, keepdims=True) + _FLAT))


def _log_over_median(values: np.ndarray) -> np.ndarray:
    """asinh is a logarithm far from zero, and passes through zero to negative values."""
    sizes, last = np.sort(np.abs(values)), values.shape[1] - 1
    zeros = (values == 0).sum(axis=1, keepdims=True)
    middle = np.minimum((zeros + last + np.array([0, 1])) // 2, last)
    medians = (np.take_along_axis(sizes, middle, 1) / 2).sum(axis=1, keepdims=True)
    return np.arcsinh(values / np.where(medians > 0, medians, 1))


_VIEWS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "root": lambda values: np.copysign(np.sqrt(np.abs(values)), values),
    "smooth": lambda values: _unit_roots(_blurred(values)),
    "bands": lambda values: np.hstack(_bands(values)),
    "local": lambda values: np.hstack([_over_surroundings(band) for band in _bands(values)]),
    "log": _log_over_median,
}


def peak_width(training: Dataset) -> int:
    """In columns, about 1.4 standard deviations of a peak of the mean spectrum, so drift widens it.

    It is the lag at which the slopes of that spectrum stop being correlated. The slopes are taken from
    two halves of the samples, which share their peaks but not their noise.
    """
    chosen = range(0, len(training), -(-len(training) // _WIDTH_FROM))
    means = np.zeros((2, training.binning.n_bins))
    for half, mean in enumerate(means):
        for block in training.subset(chosen[half::2]).blocks():
            mean += _unit_roots(block.samples).sum(axis=0)
    one, other = np.diff(means)
    lags = range(1, min(_WIDEST, len(one)))
    return next((lag for lag in lags if one[lag:] @ other[:-lag] + other[lag:] @ one[:-lag] <= 0), 1)


@dataclass(frozen=True)
class Stabilised:
    """`options.extra["view"]` picks one of:

    - `root`: square roots, with wide peaks thinned; the input of the pretrained learner.
    - `smooth`: cube roots, with a peak some three columns wide.
    - `bands`: cube roots above their local mean, at resolutions that halve. This removes any baseline,
      and the coarse bands tolerate a drift in m/z.
    - `local`: the bands over their size nearby. This removes a sensitivity that varies along the axis.
    - `log`: each column on its own, on a log scale about the spectrum's median.
    """

    accepts: ClassVar[Literal["runs", "spectra"]] = "spectra"

    view: str = "smooth"
    halvings: int = 0

    @classmethod
    def fit(cls, training: Dataset, options: RepresentationOptions) -> Self:
        view = options.extra.get("view", cls.view)
        if view == "log" or training.binning.has_features:
            return cls(view)
        # The pretrained learner does best on narrower peaks than the other views keep.
        return cls(view, max(0, peak_width(training).bit_length() - (1 if view == "root" else 2)))

    @classmethod
    def restore(cls, state: State, binning: Binning) -> Self:
        return cls(**state.settings)

    def state(self) -> State:
        return State(asdict(self))

    def transform_many(self, spectra: np.ndarray) -> np.ndarray:
        for _ in range(self.halvings):
            spectra = _blurred(spectra, 2)
        return _VIEWS[self.view](spectra)

    def transform(self, sample: np.ndarray) -> np.ndarray:
        return self.transform_many(sample[None])[0]

    def positions(self, binning: Binning) -> tuple[np.ndarray, None]:
        """The m/z of each column, in the views that keep one resolution."""
        return binning.mz_centers[:: 2**self.halvings], None
