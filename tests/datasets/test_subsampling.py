from collections import Counter

import numpy as np

from builders.datasets import spectra_dataset
from msimg_cli.datasets.subsampling import balanced_draw, thinned


def test_small_classes_and_small_groups_are_kept_first(tmp_path):
    labels, groups = ["common"] * 200 + ["rare"] * 4, ["huge"] * 190 + [f"g{n}" for n in range(14)]
    dataset = spectra_dataset(tmp_path, np.arange(204)[:, None] + [0, 1], labels, groups)
    part = thinned(dataset, 24)
    assert Counter(part.labels) == {"common": 20, "rare": 4}
    assert {entry.sample.group for entry in part.entries} == set(groups)
    assert part.ids == sorted(part.ids)
    assert thinned(dataset, 204) is dataset
    drawn = dataset.subset(balanced_draw(dataset, 24))
    assert Counter(drawn.labels) == {"common": 12, "rare": 4}
    assert {entry.sample.group for entry in drawn.entries} == set(groups)
