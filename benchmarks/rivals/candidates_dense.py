"""One run's candidates on a dense matrix, with SciPy's uniform_filter and an argmax loop: DATASET."""

import sys

import numpy as np
from scipy.ndimage import uniform_filter

from msimg_cli import open_dataset

run = open_dataset(sys.argv[1])[0]
density = uniform_filter(
    (run.toarray() > np.percentile(run.data, 10)).astype(np.float32), 100, mode="constant"
)
for _ in range(256):
    row, column = np.unravel_index(density.argmax(), density.shape)
    density[max(row - 112, 0) : row + 112, max(column - 112, 0) : column + 112] = 0
    print(row, column)
