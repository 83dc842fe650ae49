"""Where the patches lie, what they hold, and how much they repeat each other."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, ListedColormap, PowerNorm
from matplotlib.figure import SubFigure
from matplotlib.patches import Rectangle
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator
from scipy.ndimage import uniform_filter
from scipy.sparse import csr_array

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.stack import Stack
from msimg_cli.datasets.subsampling import balanced_draw
from msimg_cli.markers.points import Grid, patch_boxes, points_of
from msimg_cli.patches.candidates import signal_threshold
from msimg_cli.patches.settings import PatchSettings
from msimg_cli.reports.figures import GREY, colour, picture, stacked
from msimg_cli.reports.ion_maps import MAP_PIXELS, draw_image, grid_extent, ink, summed_image
from msimg_cli.steps.chain import Preparation

_MOST_RUNS = 16
_GALLERY_ACROSS, _GALLERY_MOST, _GALLERY_PIXELS = 8, 16, 56
_VARIANCE_NEEDED = 0.95
_NARROWEST_BOX = 0.007  # of the m/z axis; the outline of a narrower one would hide its ions
_DENSITY_COLOURS = LinearSegmentedColormap.from_list("density", ["white", "#a5cdea"])
_HEADING: dict[str, Any] = {"x": 0.004, "ha": "left", "size": 10.5, "weight": "bold"}
_LABEL_SIZE = np.array([0.022, 0.04])  # as shares of the axes
_LABEL: dict[str, Any] = {
    **{"ha": "center", "va": "center", "size": 8, "weight": "bold", "color": "#a84300"},
    "path_effects": [withStroke(linewidth=2.5, foreground="white")],
}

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


def plot_patches(training: Dataset, preparation: Preparation, target: Path, settings: PatchSettings) -> None:
    drawn = training.subset(balanced_draw(training, _MOST_RUNS))
    stacks: list[Any] = [preparation.transform(drawn.load(index)) for index in range(len(drawn))]
    if preparation.alignment:
        drawn = drawn.mapped(preparation.alignment.transform, preparation.key)
    places, binning = preparation.representation.state().settings, training.binning
    windows = [
        (*binning.mz_window(box.left, box.right), *binning.rt_window(box.top, box.bottom))
        for box in patch_boxes(places["centers"], places["patch_size"])
    ]
    heights = [4.8, 0.3 + 1.75 * -(-min(len(windows), _GALLERY_MOST) // _GALLERY_ACROSS), 3.0]
    with picture(target, 11, sum(heights)) as figure:
        top, middle, bottom = stacked(figure, heights)
        top.suptitle(f"{len(windows)} patches on the mean of {len(drawn)} training runs", **_HEADING)
        axes = top.add_subplot()
        _draw_density(axes, drawn, settings)
        _draw_boxes(axes, windows)
        _draw_gallery(middle, stacks, windows[:_GALLERY_MOST])
        _draw_redundancy(bottom, channel_covariance(stacks))


def _draw_density(axes: Axes, runs: Dataset, settings: PatchSettings) -> None:
    """The density that DAPS follows as a wash, and the ions over it in ink."""
    grid = Grid.within(MAP_PIXELS, runs)
    signal, ions = np.zeros((2, *grid.shape))
    for run in map(runs.load, range(len(runs))):
        points = points_of(run, runs)
        signal += summed_image(grid, points, run.values > signal_threshold(run, settings))
        ions += summed_image(grid, points, run.values) / (run.scale or 1)
    steps = np.array([grid.row_step, grid.column_step])
    window = np.maximum(np.rint(settings.window / steps), 1).astype(int)
    density = uniform_filter(signal, window, mode="constant") / (len(runs) * steps.prod())
    extent = grid_extent(grid, runs.binning)
    wash = draw_image(axes, density, extent, cmap=_DENSITY_COLOURS, vmin=0)
    above_noise = np.maximum(ions - 3 * np.median(ions), 0)
    draw_image(axes, ions, extent, cmap=ListedColormap(["#0b2545"]), alpha=ink(above_noise, 98.5))
    bar = axes.figure.colorbar(
        wash, ax=axes, pad=0.01, aspect=35, format=lambda share, _: f"{100 * share:.3g}%"
    )
    bar.set_label(f"density: cells with signal in {settings.window} × {settings.window}")
    bar.outline.set_visible(False)


def _draw_boxes(axes: Axes, windows: list[Window]) -> None:
    extent = np.ptp([axes.get_xlim(), axes.get_ylim()], axis=1)
    least, label = _NARROWEST_BOX * extent[0], _LABEL_SIZE * extent
    # Labels keep clear of each other, and of the middle lines of the best boxes.
    taken = np.array(
        [((w[0] + w[1]) / 2, at) for w in windows[:_GALLERY_MOST] for at in np.linspace(*w[2:], 9)]
    )
    clearance = np.tile(label / 2, (len(taken), 1))
    for rank, (low, high, start, end) in enumerate(windows, 1):
        width, is_best = max(high - low, least), rank <= _GALLERY_MOST
        left = (low + high - width) / 2
        line = 1.2 if is_best else 0.6
        axes.add_patch(Rectangle((left, start), width, end - start, fill=False, color=colour(1), lw=line))
        if is_best:
            # A number stands in a corner of a wide box and beside a narrow one.
            aside = label * (-0.5 if width > 5 * least else 0.5, 0.5)
            places = [(left - aside[0], end - aside[1]), (left + width + aside[0], end - aside[1])]
            places += [(across, start + aside[1]) for across, _ in places]
            clear = (p for p in places if (np.abs(taken - p) > clearance).any(axis=1).all())
            place = next(clear, places[0])
            taken, clearance = np.vstack([taken, place]), np.vstack([clearance, label])
            axes.text(*place, str(rank), **_LABEL)


def _draw_gallery(figure: SubFigure, stacks: list[Stack], windows: list[Window]) -> None:
    _, size, _ = stacks[0].shape
    step = -(-size // _GALLERY_PIXELS)
    side = -(-size // step)
    images = np.zeros((len(windows), side, side))
    for stack in stacks:
        patch, row, column = np.unravel_index(stack.flat_indices(), stack.shape)
        own = patch < len(windows)
        np.add.at(images, (patch[own], row[own] // step, column[own] // step), stack.values[own])
    figure.suptitle(f"The best {len(windows)}, averaged over the runs", **_HEADING)
    for rank, (image, (low, high, start, end)) in enumerate(zip(images, windows, strict=True), 1):
        axes = figure.add_subplot(-(-len(windows) // _GALLERY_ACROSS), _GALLERY_ACROSS, rank)
        axes.imshow(
            image, "Blues", PowerNorm(0.4, 0, image.max() or 1), origin="lower", interpolation="nearest"
        )
        axes.set(xticks=[], yticks=[])
        axes.spines[:].set(visible=True, color=GREY)
        axes.set_title(f"{rank}. m/z {low:.1f}–{high:.1f}\n{start:.0f}–{end:.0f} s", size=7.5)


def _draw_redundancy(figure: SubFigure, covariance: np.ndarray) -> None:
    figure.suptitle("How much the patches repeat each other", **_HEADING)
    left, right = figure.subplots(1, 2, width_ratios=[1, 2])
    n, spread = len(covariance), np.sqrt(np.maximum(np.diag(covariance), 1e-30))
    correlation = covariance / np.outer(spread, spread)
    typical = np.abs(correlation[~np.eye(n, dtype=bool)]).sum() / max(n * n - n, 1)
    shown = left.imshow(correlation, "RdBu_r", vmin=-1, vmax=1, extent=(0.5, n + 0.5, n + 0.5, 0.5))
    figure.colorbar(shown, ax=left, ticks=[-1, 0, 1]).outline.set_visible(False)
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
