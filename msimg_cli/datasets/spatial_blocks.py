"""Groups for scoring on a single imaging section, where neighbouring pixels are near copies of each other."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from msimg_cli.datasets.dataset import Dataset

D = TypeVar("D", bound=Dataset)

_BLOCKS, _BLOCKS_OF_A_CLASS = 25, 5  # as few as allow five folds, since larger blocks are more independent
_SMALLEST_SIDE = 3  # pixels, with the gap
_GAP_SHARE = 0.2  # of a block's side


def spatial_blocks(dataset: D) -> D | None:
    """The pixels of one section, grouped into square blocks, without those in the gaps between blocks.

    None if the samples are anything else, or if a class lies in one spot too small to be divided.
    """
    entries = dataset.entries
    if (
        not all(entry.pixel for entry in entries)
        or len({(e.sample.file, e.sample.group) for e in entries}) != 1
    ):
        return None
    places = np.array([entry.pixel for entry in entries])
    places -= places.min(axis=0)
    classes = np.unique(dataset.labels, return_inverse=True)[1]
    side = max(_SMALLEST_SIDE, int(np.sqrt(len(entries) / _BLOCKS)))
    while True:
        kept = np.flatnonzero((places % side < side - max(1, round(side * _GAP_SHARE))).all(axis=1))
        blocks = places[kept] // side + 1
        class_in_block = np.unique(np.column_stack([classes[kept], blocks]), axis=0)[:, 0]
        fewest = np.bincount(class_in_block, minlength=classes.max() + 1).min()
        if fewest >= _BLOCKS_OF_A_CLASS or side == _SMALLEST_SIDE:
            break
        side = max(_SMALLEST_SIDE, side * 4 // 5)
    if fewest < 2:
        return None
    grouped = [
        replace(entries[index], sample=replace(entries[index].sample, group=f"block {x}_{y}"))
        for index, (x, y) in zip(kept.tolist(), blocks.tolist(), strict=True)
    ]
    return replace(dataset, entries=grouped)
