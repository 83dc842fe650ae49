"""Places where the classes differ, anywhere in the run. It reads labels: only training runs come here."""

import math

import numpy as np

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.patches.settings import PatchSettings
from msimg_cli.steps.runs.pooling import log_pooled
from msimg_cli.system.errors import MsimgError

_CELL_SECONDS = 15.0  # about a chromatographic peak
_MOST_CELLS = 2_000_000


def _contrast(training: Dataset, row_step: int, column_step: int) -> np.ndarray:
    """The F statistic of each pooled cell, with a floor under its variance so that rare blips do not lead."""
    classes = sorted(set(training.labels))
    if len(classes) < 2 or "" in classes:
        raise MsimgError(
            f"{training.path}: --rank-by contrast needs every run labelled, in two or more classes"
        )
    targets = training.targets(classes)
    sums: dict[int, np.ndarray] = {}
    squares = np.zeros(())
    pooled = training.each(
        log_pooled, row_step, column_step, training.binning.n_rows, title="comparing classes"
    )
    for target, cells in zip(targets.tolist(), pooled, strict=True):
        sums[target] = sums.get(target, np.zeros(())) + cells
        squares = squares + np.square(cells)
    sizes, total = np.bincount(targets), np.sum(list(sums.values()), axis=0)
    explained = np.sum([sums[target] ** 2 / size for target, size in enumerate(sizes)], axis=0)
    between = np.maximum(explained - total**2 / len(targets), 0) / (len(classes) - 1)
    within = np.maximum(squares - explained, 0) / max(1, len(targets) - len(classes))
    return between / (within + np.median(within[total > 0]) + 1e-6)


def contrast_places(training: Dataset, settings: PatchSettings) -> tuple[np.ndarray, np.ndarray]:
    """The centres and scores of the best cells, none of them inside a better one's patch."""
    binning, size = training.binning, settings.patch_size
    row_step = max(1, min(round(_CELL_SECONDS / binning.row_period_s), size // 2))
    column_step = math.ceil(math.ceil(binning.n_rows / row_step) * binning.n_bins / _MOST_CELLS)
    scores = _contrast(training, row_step, column_step)
    steps, last = np.array([row_step, column_step]), np.array([binning.n_rows, binning.n_bins]) - 1
    row_reach, column_reach = size // 2 // steps
    centers: list[np.ndarray] = []
    best = []
    while len(centers) < settings.patches and scores.max() > 0:
        row, column = divmod(int(scores.argmax()), scores.shape[1])
        centers.append(np.minimum(steps * [row, column] + steps // 2, last))
        best.append(scores[row, column])
        scores[
            max(row - row_reach, 0) : row + row_reach + 1,
            max(column - column_reach, 0) : column + column_reach + 1,
        ] = 0
    return np.array(centers, np.int64).reshape(-1, 2), np.array(best)
