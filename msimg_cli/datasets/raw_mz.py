"""The m/z of the raw points, which a dataset keeps to far less than a bin so that markers can be looked up.

A run keeps, for each cell, where in its bin the intensity-weighted m/z lies. Spectra keep two sums for each
bin, over all the spectra of a shard: a file, an imaging section, or up to a hundred small files. A profile
that is no finer than its bins keeps none.
"""

import numpy as np

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.dataset import Dataset
from msimg_cli.system.arrays import Arrays

IN_BIN, SUMS = "mz_in_bin", "mz_sums"


def in_bin_type(binning: Binning) -> type[np.unsignedinteger]:
    """Its values cut a bin into equal steps. Those of 0.01 Da are 0.4 ppm at m/z 100."""
    return np.uint8 if binning.bin_size_da <= 0.01 else np.uint16


def mz_of_cells(shard: Arrays, cells: np.ndarray | slice, stored: Binning) -> np.ndarray:
    """Of some cells of a run. A shard of format 1 knows only the middles of their bins."""
    within = (shard[IN_BIN][cells] + 0.5) / 256 ** shard[IN_BIN].itemsize if IN_BIN in shard else 0.5
    return stored.mz_min + (shard["columns"][cells] + within) * stored.bin_size_da


def mz_of_bins(sums: np.ndarray, stored: Binning) -> np.ndarray:
    """`sums` holds each bin's intensity, and its intensity times the distance from the bin's middle."""
    return stored.mz_centers + np.divide(sums[1], sums[0], out=np.zeros(stored.n_bins), where=sums[0] > 0)


def weighted_mz(dataset: Dataset, index: int, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The intensity-weighted m/z of one sample's raw points in each box, and their summed intensity.

    `boxes` is (n, 4): first row, stop row, first column and stop column on `dataset.binning`; spectra have
    no rows. The m/z is NaN where there is no signal, or where the dataset has not kept it.
    """
    binning, stored, boxes = dataset.binning, dataset.stored_binning, np.reshape(boxes, (-1, 4))
    columns = np.clip(boxes[:, 2:], 0, binning.n_bins) + binning.first_column_in(stored)
    points = [(np.zeros(0), np.zeros(0))] * len(boxes)
    if dataset.kind == "runs" and IN_BIN in (shard := dataset.shard(dataset.entries[index].shard)):
        rows = np.floor((shard["rt_seconds"] - binning.rt_min_s) / binning.row_period_s + 0.5)
        rows = rows if binning.rows == "time" else np.arange(len(rows))
        for number, ((top, bottom), (left, right)) in enumerate(zip(boxes[:, :2], columns, strict=True)):
            cells = _cells(shard, np.flatnonzero((rows >= top) & (rows < bottom)), left, right)
            points[number] = mz_of_cells(shard, cells, stored), shard["values"][cells]
    elif dataset.kind == "spectra" and (sums := dataset.shard(dataset.entries[index].shard, SUMS)):
        mz = mz_of_bins(sums[SUMS], stored)
        points = [(mz[left:right], sums[SUMS][0, left:right]) for left, right in columns]
    totals = np.array([intensity.sum(dtype=float) for _, intensity in points])
    products = np.array([mz @ intensity for mz, intensity in points])
    return np.divide(products, totals, out=np.full(len(boxes), np.nan), where=totals > 0), totals


def _cells(shard: Arrays, scans: np.ndarray, left: int, right: int) -> np.ndarray:
    starts, stops = shard["offsets"][scans], shard["offsets"][scans + 1]
    bounds = np.array([left, right], np.int32)
    spans = (a + shard["columns"][a:b].searchsorted(bounds) for a, b in zip(starts, stops, strict=True))
    return np.concatenate([np.zeros(0, np.int64), *(np.arange(*span) for span in spans)])
