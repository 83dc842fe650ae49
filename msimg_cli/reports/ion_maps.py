"""A run as a picture of time × m/z."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.image import AxesImage

from msimg_cli.datasets.binning import Binning
from msimg_cli.markers.points import Grid, Points

MAP_PIXELS = 320, 700  # fewer than the picture gives it, or the resampling would drop single ions
Extent = tuple[float, float, float, float]  # m/z from and to, then seconds from and to


def ink(image: np.ndarray, darkest: float = 99.8) -> np.ndarray:
    """From 0 to 1, on a root scale that shows weak ions beside strong ones. `darkest` is a percentile."""
    top = np.percentile(image[image > 0], darkest) if (image > 0).any() else 1
    return np.clip(image / top, 0, 1) ** 0.45


def draw_image(axes: Axes, image: np.ndarray, extent: Extent, **style: Any) -> AxesImage:
    """`image` is time × m/z."""
    axes.set(xlabel="m/z", ylabel="retention time (s)")
    return axes.imshow(image, aspect="auto", interpolation="nearest", origin="lower", extent=extent, **style)


def grid_extent(grid: Grid, binning: Binning) -> Extent:
    start = binning.rt_min_s - binning.row_period_s / 2
    end = start + grid.shape[0] * grid.row_step * binning.row_period_s
    return binning.mz_min, binning.mz_min + grid.shape[1] * grid.column_step * binning.bin_size_da, start, end


def summed_image(grid: Grid, points: Points, weights: np.ndarray) -> np.ndarray:
    return grid.summed(points, weights)
