"""The spectra of a wide table or an image. They are cached as they come, and fetched some at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from msimg_cli.system.array_cache import ArrayCache

_TILE_BYTES = 8 << 20  # with samples in columns every tile is visited for any sample, so they are not small


@dataclass(frozen=True)
class TiledMatrix:
    """float32 (samples, features). Indexing chooses samples and reads nothing; `numpy.asarray` reads them."""

    tiles: ArrayCache
    spans: np.ndarray  # of each tile: its first sample, stop sample, first feature and stop feature
    rows: np.ndarray  # the samples in use, rising
    order: np.ndarray | None = None  # of the features, unless they are in order already
    dtype = np.dtype(np.float32)

    @classmethod
    def of(cls, matrix: np.ndarray) -> "TiledMatrix":
        gathering = Gathering()
        gathering.add(matrix)
        return gathering.finish()

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), int(self.spans[-1, 3])

    def blocks(self) -> Iterator[np.ndarray]:
        step = max(1, _TILE_BYTES // (4 * self.shape[1]))
        return (np.asarray(self[start : start + step]) for start in range(0, len(self), step))

    def __iter__(self) -> Iterator[np.ndarray]:
        return (row for block in self.blocks() for row in block)

    def __getitem__(self, chosen: slice | list[int]) -> "TiledMatrix":
        return replace(self, rows=self.rows[chosen])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        matrix = np.empty(self.shape, np.float32)
        firsts, stops = self.rows.searchsorted(self.spans[:, :2].T)
        for tile in np.flatnonzero(firsts < stops).tolist():
            top, _, left, right = self.spans[tile].tolist()
            wanted = self.rows[firsts[tile] : stops[tile]] - top
            part = self.tiles.rows(tile, int(wanted[0]), int(wanted[-1]) + 1)
            matrix[firsts[tile] : stops[tile], left:right] = (
                part if len(part) == len(wanted) else part[wanted - wanted[0]]
            )
        return matrix if self.order is None else matrix.take(self.order, axis=1)


class Gathering:
    """Takes a table's lines in batches. They are its samples or, if those are `in_columns`, its features."""

    def __init__(self, in_columns: bool = False) -> None:
        self._in_columns, self._tiles = in_columns, ArrayCache()
        self._spans: list[tuple[int, int, int, int]] = []
        self._waiting: list[np.ndarray] = []
        self._lines = 0

    def add(self, lines: np.ndarray) -> None:
        self._waiting.append(lines)
        if not self._in_columns or sum(batch.nbytes for batch in self._waiting) >= _TILE_BYTES:
            self._put_aside()

    def _put_aside(self) -> None:
        lines = np.concatenate(self._waiting) if len(self._waiting) > 1 else self._waiting[0]
        along, across = (self._lines, self._lines + len(lines)), (0, lines.shape[1])
        self._spans.append((*across, *along) if self._in_columns else (*along, *across))
        self._tiles.append(lines.T if self._in_columns else lines)
        self._waiting, self._lines = [], along[1]

    def finish(self, order: np.ndarray | None = None) -> TiledMatrix:
        if self._waiting:
            self._put_aside()
        return TiledMatrix(self._tiles, np.array(self._spans), np.arange(self._spans[-1][1]), order)
