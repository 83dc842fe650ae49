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


def _blurred(values: np.ndarray) -> np.ndarray:
    padded = np.concatenate([values[:1], values, values[-1:]])
    return (padded[:-2] + 2 * values + padded[2:]) / 4


def _halved(values: np.ndarray) -> np.ndarray:
    return _blurred(values)[::2]


def _unit_roots(values: np.ndarray) -> np.ndarray:
    """Cube roots lie between the square root, right for counting noise, and the log, right for dilution."""
    roots = np.cbrt(values)
    return roots / (np.sqrt(np.mean(roots**2)) or 1)


def _running_mean(values: np.ndarray, reach: int) -> np.ndarray:
    sums = np.concatenate([values[:1].repeat(reach + 1), values, values[-1:].repeat(reach)]).cumsum()
    return (sums[2 * reach + 1 :] - sums[: len(values)]) / (2 * reach + 1)


def _bands(values: np.ndarray) -> list[np.ndarray]:
    levels = [_unit_roots(values)]
    while len(levels[-1]) >= 2 * _COARSEST_BAND:
        levels.append(_halved(levels[-1]))
    return [level - _running_mean(level, _BASELINE_REACH) for level in levels]


def _over_surroundings(band: np.ndarray) -> np.ndarray:
    sizes = np.abs(band)
    return band / (_running_mean(sizes, _SURROUNDINGS_REACH) + sizes.mean() + 1e-6)


def _log_over_median(values: np.ndarray) -> np.ndarray:
    """asinh is a logarithm far from zero, and passes through zero to negative values."""
    sizes = np.abs(values[values != 0])
    return np.arcsinh(values / np.median(sizes)) if len(sizes) else values


_VIEWS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "smooth": lambda values: _unit_roots(_blurred(values)),
    "bands": lambda values: np.concatenate(_bands(values)),
    "local": lambda values: np.concatenate([_over_surroundings(band) for band in _bands(values)]),
    "log": _log_over_median,
}


def peak_width(training: Dataset) -> int:
    """In columns, about 1.4 standard deviations of a peak of the mean spectrum, so drift widens it.

    It is the lag at which the slopes of that spectrum stop being correlated. The slopes are taken from
    two halves of the samples, which share their peaks but not their noise.
    """
    means = np.zeros((2, training.binning.n_bins))
    for count, index in enumerate(range(0, len(training), -(-len(training) // _WIDTH_FROM))):
        means[count % 2] += _unit_roots(training.load(index).astype(np.float64))
    one, other = np.diff(means)
    lags = range(1, min(_WIDEST, len(one)))
    return next((lag for lag in lags if one[lag:] @ other[:-lag] + other[lag:] @ one[:-lag] <= 0), 1)


@dataclass(frozen=True)
class Stabilised:
    """`options.extra["view"]` picks one of:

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
        return cls(view, 0 if view == "log" else max(0, peak_width(training).bit_length() - 2))

    @classmethod
    def restore(cls, state: State, binning: Binning) -> Self:
        return cls(**state.settings)

    def state(self) -> State:
        return State(asdict(self))

    def transform(self, sample: np.ndarray) -> np.ndarray:
        values = sample.astype(np.float64)
        for _ in range(self.halvings):
            values = _halved(values)
        return _VIEWS[self.view](values).astype(np.float32)
