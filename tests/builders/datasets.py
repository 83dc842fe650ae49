"""Datasets written straight from arrays, with no raw files."""

import numpy as np
from scipy.sparse import csr_array

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.building.binned import Digest
from msimg_cli.datasets.dataset import open_dataset
from msimg_cli.datasets.layout import SHARDS, Entry, shard_path, write_description, write_entries
from msimg_cli.datasets.run import Run
from msimg_cli.datasets.samples import Sample
from msimg_cli.system.arrays import write_arrays


def run_from_dense(dense):
    sparse = csr_array(np.asarray(dense, np.float32))
    return Run(sparse.indptr.astype(np.int64), sparse.indices.astype(np.int32), sparse.data, sparse.shape[1])


def _finish(folder, kind, binning, contents, places, labels, groups, columns):
    """`columns` hold a value for each sample: batch, split, acquired_at, instrument or any other."""
    entries = []
    for index, (content, label) in enumerate(zip(contents, labels, strict=True)):
        own = {name: str(values[index]) for name, values in columns.items()}
        batch, split, acquired_at, instrument = (
            own.pop(name, "") for name in ("batch", "split", "acquired_at", "instrument")
        )
        group = "" if groups is None else str(groups[index])
        sample = Sample(f"s{index:05}", str(label), group, batch, split, "", own)
        digest = Digest().add(np.empty(0), content.ravel()).text()
        entries.append(Entry(sample, *places[index], digest, acquired_at, instrument))
    write_description(folder, kind, binning)
    write_entries(folder, entries)
    return open_dataset(folder)


def spectra_dataset(folder, matrix, labels, groups=None, **columns):
    """Bins of 1 Da from m/z 100."""
    matrix = np.asarray(matrix, np.float32)
    (folder / SHARDS).mkdir(parents=True)
    write_arrays(shard_path(folder, "table"), {"spectra": matrix})
    binning = Binning("spectra", 100.0, 100.0 + matrix.shape[1], 1.0, matrix.shape[1])
    places = [("table", row) for row in range(len(matrix))]
    return _finish(folder, "spectra", binning, matrix, places, labels, groups, columns)


def runs_dataset(folder, dense_runs, labels, groups=None, **columns):
    """Bins of 0.01 Da from m/z 100, and rows of 1 s from 0."""
    (folder / SHARDS).mkdir(parents=True)
    n_rows, n_bins = dense_runs[0].shape
    for index, run in enumerate(map(run_from_dense, dense_runs)):
        arrays = {"offsets": run.offsets, "columns": run.columns, "values": run.values}
        write_arrays(shard_path(folder, f"run{index}"), arrays | {"rt_seconds": np.arange(float(n_rows))})
    binning = Binning("runs", 100.0, 100.0 + n_bins / 100, 0.01, n_bins, n_rows=n_rows)
    places = [(f"run{index}", 0) for index in range(len(dense_runs))]
    return _finish(folder, "runs", binning, dense_runs, places, labels, groups, columns)
