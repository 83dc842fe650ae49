"""The sparse steps of a marker search, against the same steps on dense arrays."""

from types import SimpleNamespace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from builders.datasets import run_from_dense
from msimg_cli.markers.editing import Splice
from msimg_cli.markers.ions import find_ions
from msimg_cli.markers.points import Box, Grid, points_of
from msimg_cli.patches.cutting import cut

CENTERS, SIZE = [[2, 3], [6, 9], [8, 10]], 6
DATASET = SimpleNamespace(
    kind="runs",
    binning=SimpleNamespace(n_rows=10, n_bins=14),
    patches={"preparation": {"settings": {"centers": CENTERS}}},
)
seeds = st.integers(0, 1000)
boxes = st.builds(
    lambda top, height, left, width: Box(top, top + height, left, left + width), *[st.integers(0, 9)] * 4
)


def dense_run(seed):
    rng = np.random.default_rng(seed)
    return (rng.integers(1, 99, (10, 14)) * (rng.random((10, 14)) < 0.4)).astype(np.float32)


def mask_of(box):
    mask = np.zeros((10, 14), bool)
    mask[box.top : box.bottom, box.left : box.right] = True
    return mask


@given(seeds, boxes)
def test_a_box_holds_the_same_cells_of_a_run_and_of_its_patches(seed, box):
    dense = dense_run(seed)
    run = run_from_dense(dense)
    covered = sum(mask_of(Box(max(r - 3, 0), r + 3, c - 3, c + 3)).astype(int) for r, c in CENTERS)
    for sample, copies in ((run, 1), (cut(run, np.array(CENTERS), SIZE), covered)):
        points, found = points_of(sample, DATASET), np.zeros(dense.shape, int)
        inside = points.within(box)
        np.add.at(found, (points.rows_at(inside), points.columns[inside]), 1)
        assert (found == (dense > 0) * mask_of(box) * copies).all()


@given(seeds, boxes)
def test_splicing_takes_the_box_from_the_donor(seed, box):
    own, lent = dense_run(seed), dense_run(seed + 1)
    run, donor = run_from_dense(own), run_from_dense(lent)
    splice = Splice.taking(points_of(run, DATASET).within(box), donor, points_of(donor, DATASET).within(box))
    edited = splice.applied_to(run)
    assert (splice.change_to(run).to_scipy().toarray() == (lent - own) * mask_of(box)).all()
    assert (edited.to_scipy().toarray() == np.where(mask_of(box), lent, own)).all()
    assert edited.to_scipy().has_sorted_indices and edited.scale == run.scale


@given(seeds, st.integers(1, 12), st.integers(1, 16))
def test_a_grid_sums_whole_blocks(seed, down, across):
    dense, grid = dense_run(seed), Grid.within((down, across), DATASET)
    blocks = np.add.reduceat(dense, range(0, 10, grid.row_step))
    blocks = np.add.reduceat(blocks, range(0, 14, grid.column_step), axis=1)
    assert blocks.shape == grid.shape and grid.shape[0] <= down and grid.shape[1] <= across
    assert (grid.image(run_from_dense(dense), DATASET) == blocks).all()


def ions_in(line, linked):
    links = np.append(np.full(len(line) - 1, linked), False)
    image = np.array([line], float)
    return list(map(tuple, find_ions(image, Grid(image.shape, 1, 1), links).bounds[:, 2:].tolist()))


def test_peaks_end_at_their_feet_and_valleys_above_any_baseline():
    line = np.zeros(60)
    line[10:19] = 1, 30, 100, 30, 10, 20, 50, 20, 1
    assert ions_in(line, linked=True) == ions_in(line + 40, linked=True) == [(11, 15), (14, 18)]


def test_the_columns_of_a_peak_table_stay_apart():
    assert ions_in([0, 3, 9, 4, 0], linked=False) == [(2, 3), (3, 4), (1, 2)]
