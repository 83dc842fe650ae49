"""A sample of any kind as a short vector, for telling whether it is like the training samples."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from msimg_cli.datasets.run import Run
from msimg_cli.datasets.stack import Stack
from msimg_cli.steps.spectra.peak_detection import above_baseline

MOST_POINTS = 2048
_RUN_TIMES, _RUN_COLUMNS, _BANDS_A_TIME = 6, 512, 8
_REACH = 32  # points to either side whose mean is taken for the baseline
_FLAT_BELOW = 1e-4  # rounding leaves less than this of a flat line
_LINEAR_BELOW = 0.1  # of a feature's usual intensity: the logarithm would make too much of less
_MOST_DEVIATIONS = 5  # so that a few wild features do not make an outlier


def shortened(values: np.ndarray) -> np.ndarray:
    """Neighbours along the last axis summed, to leave at most `MOST_POINTS`."""
    step = -(-values.shape[-1] // MOST_POINTS)
    sums = values[..., ::step].copy()
    for first in range(1, step):  # several times as fast as `numpy.add.reduceat`
        sums[..., : (values.shape[-1] - first - 1) // step + 1] += values[..., first::step]
    return sums


def _of_run(run: Run) -> np.ndarray:
    from msimg_cli.steps.runs.pooling import pool  # it needs numba, which spectra never import

    bands = pool(run, max(1, run.shape[0] / (_RUN_TIMES * _BANDS_A_TIME)), -(-run.n_bins // _RUN_COLUMNS))
    # A band is shared between the two nearest times, so that a little drift changes little.
    places = (np.arange(len(bands)) + 0.5) / len(bands) * (_RUN_TIMES - 1)
    shares = np.maximum(1 - np.abs(places - np.arange(_RUN_TIMES)[:, None]), 0)
    return np.maximum(shares @ bands, 0).reshape(-1)


def summarise(sample: Run | Stack | np.ndarray) -> np.ndarray:
    """The sample's intensities, summed into a few thousand cells. Spectra may come as a matrix."""
    if isinstance(sample, Run):
        return _of_run(sample)
    if isinstance(sample, Stack):
        patches, height, width = sample.shape
        starts = np.repeat(
            np.arange(patches) * width, sample.counts.reshape(patches, height).sum(1, np.int64)
        )
        return shortened(np.bincount(starts + sample.columns, sample.values, patches * width)) * sample.scale
    return shortened(np.fmax(sample, 0))


def summarise_all(samples: Any, columns: np.ndarray | None = None) -> np.ndarray:
    """(samples, cells). The features of a table have no neighbours: those `columns` are taken."""
    if columns is not None:
        return np.asarray(samples)[:, columns].astype(np.float64)
    return summarise(samples) if isinstance(samples, np.ndarray) else np.stack(list(map(summarise, samples)))


def along_mz(summary: np.ndarray, kind: str) -> np.ndarray:
    """A summary as a float32 spectrum. That of a run is summed over time."""
    return np.nan_to_num(
        summary.reshape(_RUN_TIMES if kind == "runs" else 1, -1).sum(axis=0, dtype=np.float32)
    )


class Patterns(NamedTuple):
    """Samples in the form in which they are compared."""

    vectors: np.ndarray  # (samples, cells), of length about 1 at any strength
    heights: np.ndarray  # (samples, cells): intensities above the baseline, over the sample's strength
    signals: np.ndarray  # each sample's strength


def peak_patterns(summaries: np.ndarray) -> Patterns:
    """Of spectra and runs. The vector of a flat one is 0."""
    level = np.maximum(summaries.mean(axis=1), 1e-30)
    relative = (summaries / level[:, None]).astype(np.float32, copy=False)
    vectors, heights = above_baseline(np.log(relative + 1), _REACH), above_baseline(relative, _REACH)
    vectors /= np.maximum(np.sqrt(np.vecdot(vectors, vectors)), _FLAT_BELOW)[:, None]
    strengths = np.abs(heights).mean(axis=1)
    heights /= np.maximum(strengths, 1e-30)[:, None]
    return Patterns(vectors, heights, strengths * level.astype(np.float64))


@dataclass(frozen=True)
class FeatureScale:
    """Puts the features of a table on one scale, so that weak ones count as much as strong ones."""

    log_center: np.ndarray  # of a table of logarithms, which are undone first; else empty
    log_unit: np.ndarray
    usual: np.ndarray  # each feature's typical intensity where it is present
    is_common: np.ndarray  # whether most samples have it; these tell a sample's dilution
    center: np.ndarray
    spread: np.ndarray

    @classmethod
    def fit(cls, summaries: np.ndarray) -> FeatureScale:
        none, n_features = np.empty(0), summaries.shape[1]
        log_center, log_unit = none, none
        if np.mean(summaries < 0) > 0.1:
            log_center = _column_means(summaries, ~np.isnan(summaries))
            squares = _column_means((summaries - log_center) ** 2, ~np.isnan(summaries))
            log_unit = np.array([max(1.0, np.sqrt(np.median(squares)))])
        intensities = cls(log_center, log_unit, none, none, none, none)._intensities(summaries)
        present = intensities > 0
        usual = np.exp(_column_means(np.log(intensities + ~present), present))
        usual[~present.any(axis=0)] = np.median(usual[present.any(axis=0)]) if present.any() else 1
        is_common = present.mean(axis=0) >= min(0.8, np.quantile(present.mean(axis=0), 0.9))
        logs = cls(log_center, log_unit, usual, is_common, none, none)._logs(summaries)[0]
        variance = logs.var(axis=0)
        # With few samples a feature's own variance is uncertain, so the mean variance has a say.
        spread = np.sqrt(variance + variance.mean() * (0.05 + 3 / len(logs)) + 1e-4)
        return cls(log_center, log_unit, usual, is_common, logs.mean(axis=0), spread * np.sqrt(n_features))

    def _intensities(self, summaries: np.ndarray) -> np.ndarray:
        if len(self.log_center):
            summaries = np.exp(np.clip((summaries - self.log_center) / self.log_unit, -30, 30))
        return np.fmax(summaries, 0)

    def _logs(self, summaries: np.ndarray, found: Any = True) -> tuple[np.ndarray, np.ndarray]:
        ratios = self._intensities(summaries) / self.usual
        # The median of the common features that were detected. The extra 0 is that of a sample with none.
        telling = np.sort(np.pad(ratios[:, (self.is_common > 0) & found], ((0, 0), (1, 0))), axis=1)
        signals = telling[np.arange(len(ratios)), -1 - np.count_nonzero(telling, axis=1) // 2]
        return np.log(_LINEAR_BELOW + ratios / np.maximum(signals, 1e-30)[:, None]), signals

    def patterns(self, summaries: np.ndarray, found: Any = True) -> Patterns:
        """Standard scores after dilution is taken out. A feature that is not `found` counts as typical."""
        logs, signals = self._logs(summaries, found)
        most = _MOST_DEVIATIONS / np.sqrt(len(self.center))
        vectors = np.clip((logs - self.center) / self.spread, -most, most) * found
        return Patterns(vectors, self._intensities(summaries) / np.maximum(signals, 1e-30)[:, None], signals)


def _column_means(values: np.ndarray, counted: np.ndarray) -> np.ndarray:
    return np.where(counted, values, 0).sum(axis=0) / np.maximum(counted.sum(axis=0), 1)
