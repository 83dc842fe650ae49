"""Short vectors that say which samples are alike. No label goes into them."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from msimg_cli.patches.stack import Stack
from msimg_cli.runs.run import Run

_LENGTH = 4096
_TIME_CELLS = 8


def _pooled(sample: Any) -> np.ndarray:
    if isinstance(sample, Run):
        width = min(sample.n_bins, _LENGTH // _TIME_CELLS)
        borders = sample.offsets[np.linspace(0, sample.shape[0], _TIME_CELLS + 1).astype(int)]
        cells = sample.columns // -(-sample.n_bins // width)
        cells += np.repeat(np.arange(_TIME_CELLS, dtype=np.int32) * width, np.diff(borders))
        return np.bincount(cells, sample.values, _TIME_CELLS * width)
    if isinstance(sample, Stack):
        patches, height, width = sample.shape
        patch = np.repeat(np.arange(patches * height) // height, sample.counts)
        step = -(-patches * width // _LENGTH)
        return np.bincount((patch * width + sample.columns) // step, sample.values, _LENGTH)
    flat = np.asarray(sample, np.float64).reshape(-1)
    return np.add.reduceat(flat, np.arange(0, len(flat), -(-len(flat) // _LENGTH)))


def pooled(samples: Iterable[Any]) -> np.ndarray:
    """float32 (samples, at most 4096): sums over neighbouring cells of runs, stacks or arrays."""
    return np.array([_pooled(sample) for sample in samples], np.float32)


def fingerprints(samples: Iterable[Any]) -> np.ndarray:
    """Pooled raw samples as square roots at unit length, so that neither scale nor one ion rules."""
    sums = pooled(samples)
    roots = np.sign(sums) * np.sqrt(np.abs(sums))
    return roots / np.maximum(np.linalg.norm(roots, axis=1, keepdims=True), 1e-30)
