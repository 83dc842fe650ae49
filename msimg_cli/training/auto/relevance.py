"""How well each feature, on its own, tells the classes apart."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from msimg_cli.training.matrices import in_blocks

_MATRIX_CELLS = 1 << 25
_FEWEST_COLUMNS, _MOST_COLUMNS = 1 << 10, 1 << 16


def floored(spread: np.ndarray, part: float) -> np.ndarray:
    """Add a part of the typical spread, so that a feature that hardly varies is not magnified."""
    varying = spread[spread > spread.max() * 1e-5]
    return spread + (part * np.median(varying) if len(varying) else 1)


@dataclass(frozen=True)
class Relevance:
    ratio: np.ndarray  # the root of the analysis of variance's F, near 1 for noise
    spread: np.ndarray  # the standard deviation within classes

    @classmethod
    def of(cls, blocks: Iterable[np.ndarray], targets: np.ndarray) -> "Relevance":
        """From consecutive blocks of rows, in one pass."""
        counts = np.bincount(targets)
        membership = np.eye(len(counts), dtype=np.float32)
        start = 0
        for block in blocks:
            if start == 0:  # sums about any one sample keep their precision in float32
                origin = block[0].copy()
                sums, squares = np.zeros((len(counts), len(origin))), np.zeros(len(origin))
            shifted = block - origin
            sums += membership[targets[start : start + len(block)]].T @ shifted
            squares += np.einsum("ij,ij->j", shifted, shifted)
            start += len(block)
        explained = (1 / counts) @ sums**2
        between = (explained - sums.sum(axis=0) ** 2 / start).clip(0) / (len(counts) - 1)
        spread = floored(np.sqrt((squares - explained).clip(0) / max(1, start - len(counts))), 0.15)
        return cls(np.sqrt(between) / spread, spread)

    def best(self, count: int) -> np.ndarray:
        """The columns of the `count` highest ratios, in rising order of column."""
        return np.sort(self._ranking[:count])

    @cached_property
    def _ranking(self) -> np.ndarray:
        return np.argsort(-self.ratio, kind="stable")


def screen(features: Sequence[Any], targets: np.ndarray) -> np.ndarray:
    """All the columns of these vectors or, if that matrix would be large, the most relevant."""
    most = int(np.clip(_MATRIX_CELLS // len(features), _FEWEST_COLUMNS, _MOST_COLUMNS))
    if len(features[0]) <= most:
        return np.arange(len(features[0]))
    return Relevance.of((block for _, block in in_blocks(features)), targets).best(most)
