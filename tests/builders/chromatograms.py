"""Dense runs with Gaussian peaks at known places."""

import numpy as np


def add_peak(dense, row, column, height, sd_rows=3):
    trace = height * np.exp(-((np.arange(len(dense)) - row) ** 2) / (2 * sd_rows**2))
    dense[:, column] += np.where(trace > height / 100, trace, 0)
