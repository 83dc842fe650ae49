"""A folder of two-column spectra to one matrix: numpy|pyarrow FOLDER OUTPUT LOW HIGH BINS."""

import sys
from pathlib import Path

import numpy as np

library, folder, output, low, high, n_bins = *sys.argv[1:4], *map(int, sys.argv[4:])

if library == "pyarrow":
    from pyarrow import csv, float64

    reading = csv.ReadOptions(use_threads=False)
    types = csv.ConvertOptions(column_types={"mz": float64(), "intensity": float64()})

    def read(file):
        return (column.to_numpy() for column in csv.read_csv(file, reading, convert_options=types))
else:

    def read(file):
        return np.loadtxt(file.read_text("ascii").splitlines()[1:], delimiter=",", unpack=True)


files = sorted(Path(folder).glob("*/*.csv"))
matrix = np.empty((len(files), n_bins), np.float32)
for row, file in enumerate(files):
    mz, intensity = read(file)
    inside = (mz >= low) & (mz < high)
    columns = ((mz[inside] - low) * (n_bins / (high - low))).astype(np.intp)
    matrix[row] = np.bincount(columns, intensity[inside], n_bins)
np.savez(output, matrix=matrix, labels=[file.parent.name for file in files])
