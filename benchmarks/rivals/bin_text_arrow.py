"""A folder of two-column spectra to one matrix, with Arrow's CSV reader: FOLDER OUTPUT LOW HIGH BINS."""

import sys
from pathlib import Path

import numpy as np
from pyarrow import csv, float64

folder, output, low, high, n_bins = sys.argv[1], sys.argv[2], *map(int, sys.argv[3:])
files = sorted(Path(folder).glob("*/*.csv"))
reading = csv.ReadOptions(use_threads=False)
types = csv.ConvertOptions(column_types={"mz": float64(), "intensity": float64()})
matrix = np.empty((len(files), n_bins), np.float32)
for row, file in enumerate(files):
    mz, intensity = (column.to_numpy() for column in csv.read_csv(file, reading, convert_options=types))
    inside = (mz >= low) & (mz < high)
    columns = ((mz[inside] - low) * (n_bins / (high - low))).astype(np.intp)
    matrix[row] = np.bincount(columns, intensity[inside], n_bins)
np.savez(output, matrix=matrix, labels=[file.parent.name for file in files])
