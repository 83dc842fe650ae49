"""Where the patches lie, what they hold, and how much they repeat each other."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import SubFigure
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator
from scipy.sparse import csr_array

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.explanation.survey import balanced_draw
from msimg_cli.patches.stack import Stack
from msimg_cli.preparation import Preparation
from msimg_cli.reports.data_plots import dataset_extent, draw_ion_map, summed_image
from msimg_cli.reports.figures import GREY, colour, picture

_MOST_RUNS = 16
_GALLERY_ACROSS, _GALLERY_MOST, _GALLERY_PIXELS = 8, 16, 112
_VARIANCE_NEEDED = 0.95

Window = tuple[float, float, float, float]


def channel_covariance(stacks: list[Stack]) -> np.ndarray:
    """(patches, patches), with every cell of every run as one observation."""
    patches, height, width = stacks[0].shape
    products, sums = np.zeros((patches, patches)), np.zeros(patches)
    for stack in stacks:
        places = np.divmod(stack.flat_indices(), height * width)
        channels = csr_array((stack.values.astype(float), places), shape=(patches, height * width))
        products += (channels @ channels.T).toarray()
        sums += channels.sum(axis=1)
    n = len(stacks) * height * width
    return products / n - np.outer(sums, sums) / n**2


def plot_patches(training: Dataset, preparation: Preparation, target: Path) -> None:
    drawn = training.subset(balanced_draw(training, _MOST_RUNS))
    stacks: list[Any] = [preparation.transform(drawn.load(index)) for index in range(len(drawn))]
    if preparation.alignment:
        drawn = drawn.mapped(preparation.alignment.apply, preparation.key)
    density = np.sum([summed_image(drawn, index, weighted=False) for index in range(len(drawn))], axis=0)
    representation: Any = preparation.representation
    size, binning = representation.patch_size, training.binning
    windows = [
        (*binning.mz_window(left, left + size), *binning.rt_window(top, top + size))
        for top, left in np.array(representation.centers) - size // 2
    ]
    heights = [4.8, 0.3 + 1.75 * -(-min(len(windows), _GALLERY_MOST) // _GALLERY_ACROSS), 3.4]
    with picture(target, 11, sum(heights)) as figure:
        top, middle, bottom = figure.subfigures(3, height_ratios=heights)
        axes = top.add_subplot(
            title=f"Signal density of {len(drawn)} training runs, and {len(windows)} patches"
        )
        draw_ion_map(axes, density, dataset_extent(training))
        _draw_boxes(axes, windows)
        _draw_gallery(middle, stacks, windows[:_GALLERY_MOST])
        _draw_redundancy(bottom, channel_covariance(stacks))


def _draw_boxes(axes: Axes, windows: list[Window]) -> None:
    for rank, (low, high, start, end) in enumerate(windows, 1):
        axes.add_patch(Rectangle((low, start), high - low, end - start, fill=False, color=colour(1), lw=0.9))
        if rank <= _GALLERY_MOST:
            backing = {"facecolor": "white", "edgecolor": "none", "pad": 0.6, "alpha": 0.8}
            axes.text(
                (low + high) / 2, (start + end) / 2, str(rank), size=8, bbox=backing, ha="center", va="center"
            )


def _draw_gallery(figure: SubFigure, stacks: list[Stack], windows: list[Window]) -> None:
    _, size, _ = stacks[0].shape
    step = -(-size // _GALLERY_PIXELS)
    side = -(-size // step)
    images = np.zeros((len(windows), side, side))
    for stack in stacks:
        patch, row, column = np.unravel_index(stack.flat_indices(), stack.shape)
        own = patch < len(windows)
        np.add.at(images, (patch[own], row[own] // step, column[own] // step), stack.values[own])
    figure.suptitle("The best patches, averaged over the runs", size=9.5)
    for rank, (image, (low, high, start, end)) in enumerate(zip(images, windows, strict=True), 1):
        axes = figure.add_subplot(-(-len(windows) // _GALLERY_ACROSS), _GALLERY_ACROSS, rank)
        axes.imshow(
            image, "Blues", PowerNorm(0.4, 0, image.max() or 1), origin="lower", interpolation="nearest"
        )
        axes.set(xticks=[], yticks=[])
        axes.spines[:].set(visible=True, color=GREY)
        axes.set_title(f"{rank}. m/z {low:.1f}–{high:.1f}\n{start:.0f}–{end:.0f} s", size=7.5)


def _draw_redundancy(figure: SubFigure, covariance: np.ndarray) -> None:
    left, right = figure.subplots(1, 2)
    n, spread = len(covariance), np.sqrt(np.maximum(np.diag(covariance), 1e-30))
    correlation = covariance / np.outer(spread, spread)
    typical = np.abs(correlation[~np.eye(n, dtype=bool)]).sum() / max(n * n - n, 1)
    shown = left.imshow(correlation, "RdBu_r", vmin=-1, vmax=1, extent=(0.5, n + 0.5, n + 0.5, 0.5))
    figure.colorbar(shown, ax=left)
    left.set(title=f"Correlation: mean |r| {typical:.2f}", xlabel="patch", ylabel="patch")
    variances = np.maximum(np.linalg.eigvalsh(covariance)[::-1], 1e-30)
    held = np.cumsum(variances) / variances.sum()
    needed = int(np.searchsorted(held, _VARIANCE_NEEDED)) + 1
    right.plot(np.arange(n + 1), np.append(0, held), color=colour(0))
    right.plot([0, needed, needed], [held[needed - 1]] * 2 + [0], ":", color=GREY)
    right.set(title=f"{needed} of {n} principal components hold {_VARIANCE_NEEDED:.0%} of the variance")
    right.set(xlabel="components", ylabel="share of the variance", xlim=(0, n * 1.02), ylim=(0, 1.03))
    for axis in (left.xaxis, left.yaxis, right.xaxis):
        axis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
