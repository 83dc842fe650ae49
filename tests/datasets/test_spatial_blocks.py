from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from builders.datasets import spectra_dataset
from msimg_cli.datasets.spatial_blocks import spatial_blocks


def section(folder, labels, groups="one"):
    places, matrix = np.argwhere(labels != "") + 1, np.arange(labels.size)[:, None] + np.ones(2)
    dataset = spectra_dataset(folder, matrix, labels.ravel(), np.resize(groups, labels.size))
    return replace(
        dataset, entries=[replace(e, pixel=tuple(at)) for e, at in zip(dataset.entries, places, strict=True)]
    )


@pytest.mark.parametrize("side", [12, 40])
def test_blocks_never_touch_and_each_class_has_several(tmp_path, side):
    labels = np.full((side, side), "a")
    labels[: side // 2, : side // 2] = "b"
    blocks = spatial_blocks(section(tmp_path, labels))
    places, groups = np.array([entry.pixel for entry in blocks.entries]), blocks.groups
    assert cdist(places, places, "chebyshev")[groups[:, None] != groups].min() >= 2
    assert len(set(groups[np.array(blocks.labels) == "b"])) >= 4 and len(blocks) > 0.4 * side**2


def test_two_sections_or_a_class_in_one_spot_make_no_blocks(tmp_path):
    labels = np.full((12, 12), "a")
    assert spatial_blocks(section(tmp_path / "two", labels, ["one", "two"])) is None
    labels[:2, :2] = "b"
    assert spatial_blocks(section(tmp_path / "spot", labels)) is None
